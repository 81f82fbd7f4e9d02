"""Rows of tokens, as flat columns."""

from collections.abc import Callable
from typing import NamedTuple

from keras_tokenize.ops.arrays import Tensor


class Tokens(NamedTuple):
    """All int32. A column that nobody asked for is `None`, and is never computed.

    Attributes:
        splits: Where each row's tokens start, and then the number of tokens.
        ids: The tokens of all rows.
        starts: Where each token starts.
        ends: Where each token stops.
        word_ids: The number of each token's word within its row.
    """

    splits: Tensor
    ids: Tensor
    starts: Tensor | None = None
    ends: Tensor | None = None
    word_ids: Tensor | None = None

    def columns(self) -> dict[str, Tensor]:
        """The vectors that have an entry per token."""
        named = zip(self._fields[1:], self[1:], strict=True)
        return {name: column for name, column in named if column is not None}

    def map(self, splits: Tensor, change: Callable[[Tensor], Tensor]) -> "Tokens":
        """These tokens with new `splits`, and with `change` applied to each column."""
        return Tokens(splits, **{name: change(old) for name, old in self.columns().items()})
