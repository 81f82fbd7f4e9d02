"""Rows of tokens, as flat columns."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor


class Tokens(NamedTuple):
    """Rows of tokens, as int32 vectors. A column that nobody asked for is `None`.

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
        """The splits and the columns, without the `None`s that `tf.cond` cannot return."""
        return {"splits": self.splits, **self.columns()}

    def take_rows(self, rows: Tensor) -> "Tokens":
        taken = {
            name: arrays.take_rows(old, self.splits, rows) for name, old in self.columns().items()
        }
        return Tokens(taken["ids"][1], **{name: values for name, (values, _) in taken.items()})

    def with_rows(self, rows: Tensor, new: "Tokens") -> "Tokens":
        """These ids, with the rows of `new` in place of `rows`."""
        count = tf.size(self.splits) - 1
        both = Tokens(
            tf.concat([self.splits[:-1], new.splits + self.splits[-1]], 0),
            tf.concat([self.ids, new.ids], 0),
        )
        return both.take_rows(
            arrays.overwrite(tf.range(count), rows, count + tf.range(tf.size(rows)))
        )

    def among_singles(self, ids: Tensor, rows: Tensor) -> "Tokens":
        """Makes a row of one token for each of `ids`, and puts this object's rows in place of some.

        `rows` says which rows are replaced, in ascending order. The rows that stay have 0 in every
        column but `ids`.
        """
        # From one replaced row to the next, all rows move by the same number of tokens.
        moves = self.splits - tf.range(tf.size(self.splits))
        edges = tf.concat([[-1], rows, [tf.size(ids)]], 0) + 1
        splits, _ = arrays.ranges(edges[:-1] + moves, edges[1:] + moves)
        targets, _ = arrays.ranges(rows + moves[:-1], rows + 1 + moves[1:])
        size = splits[-1]
        # The old id of a row that is now empty is overwritten, or lands in the spare last place.
        all_ids = tf.concat([ids, self.ids], 0), tf.concat([splits[:-1], targets], 0)
        others = self.map(splits, lambda column: arrays.place(column, targets, size))
        return others._replace(ids=arrays.place(*all_ids, size + 1)[:-1])
