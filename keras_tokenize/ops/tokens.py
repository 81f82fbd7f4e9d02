"""Rows of tokens, as flat columns."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.ops.arrays import Tensor


class Tokens(NamedTuple):
    """All int32. A column that nobody asked for is `None`, and is never computed.

    Attributes:
        splits: Where each row's tokens start, and then the number of tokens.
        ids: The tokens of all rows.
        starts: Where each token starts.
        ends: Where each token stops.
        word_ids: The number of each token's word within its row.
        leading_spaces: How many characters `trim_offsets` takes off each token's front.
        trailing_spaces: The same for its back.
    """

    splits: Tensor
    ids: Tensor
    starts: Tensor | None = None
    ends: Tensor | None = None
    word_ids: Tensor | None = None
    leading_spaces: Tensor | None = None
    trailing_spaces: Tensor | None = None

    def columns(self) -> dict[str, Tensor]:
        """The vectors that have an entry per token."""
        named = zip(self._fields[1:], self[1:], strict=True)
        return {name: column for name, column in named if column is not None}

    def map(self, splits: Tensor, change: Callable[[Tensor], Tensor]) -> "Tokens":
        """These tokens with new `splits`, and with `change` applied to each column."""
        return Tokens(splits, **{name: change(old) for name, old in self.columns().items()})

    def tensors(self) -> dict[str, Tensor]:
        """The arguments that rebuild these tokens, to carry them out of a branch."""
        return {"splits": self.splits, **self.columns()}

    def take_rows(self, rows: Tensor) -> "Tokens":
        gathered = {
            name: tf.raw_ops.RaggedGather(
                params_nested_splits=[self.splits],
                params_dense_values=column,
                indices=rows,
                OUTPUT_RAGGED_RANK=1,
            )
            for name, column in self.columns().items()
        }
        (splits,), _ = gathered["ids"]
        return Tokens(splits, **{name: values for name, (_, values) in gathered.items()})
