"""Rows of different lengths as one matrix.

column   7 8 9      splits  0 2 3
right    7 8 .      left    . 7 8
         9 . .              . . 9
"""

import math
from typing import Any, NamedTuple

import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.spec import Side

_SEND_APART = "Send long and short texts in separate batches, or use a shorter sequence_length."


def in_proportion(cells: Tensor, content: Tensor, remedy: str) -> Any:
    """A context whose ops run only if `cells` is small, or not far more than `content` needs.

    Without this, one long text among many short ones would take memory that grows with the square
    of a request's size.
    """
    allowed = tf.cast(content, tf.int64) * limits.PADDED_CELLS_PER_TOKEN + limits.FREE_PADDED_CELLS
    return requiring(
        cells <= tf.minimum(allowed, limits.MAX_POSITION),
        f"The padded result would be too large, or out of all proportion to its tokens. {remedy}",
    )


def to_dense(rows: tf.RaggedTensor, value: Any = None) -> Tensor:
    """`rows.to_tensor(value)` with at least one column, unless that is out of proportion."""
    content = tf.size(rows.flat_values, tf.int64) + rows.nrows(tf.int64)
    least = [0] + [1] * rows.ragged_rank + [0] * (rows.flat_values.shape.rank - 1)
    shape = tf.maximum(rows.bounding_shape(out_type=tf.int64), least)
    with in_proportion(tf.reduce_prod(shape), content, _SEND_APART):
        dense = rows.to_tensor(value, shape=tf.identity(shape))
    dense.set_shape(rows.shape)
    return dense


class Width(NamedTuple):
    """How rows are padded.

    Attributes:
        length: The width, which no row may exceed. `None` takes the longest row's, and at least
            1, since a model cannot average over no columns.
        side: The side that the padding goes on.
        multiple: Without a `length`, the width is rounded up to a multiple of this.
    """

    length: int | None
    side: Side
    multiple: int = 1


class Padding:
    """Where each value goes in the matrix. One instance serves every column of the same rows.

    Args:
        splits: Where each row starts, and then the number of values.
        width: The width of the matrix, and the side that the padding goes on.
    """

    def __init__(self, splits: Tensor, width: Width) -> None:
        length, side, multiple = width
        lengths = arrays.lengths_of(splits)
        rows = tf.size(lengths)
        content = tf.cast(splits[-1], tf.int64)
        self._width = length or tf.maximum(tf.reduce_max(lengths), 1)
        if length is None and multiple > 1:
            self._width += -self._width % multiple
        # Whoever chose the length asked for that much in each row.
        asked = min(length or multiple, limits.FREE_ROW_LENGTH)
        row_weight = math.ceil(asked / limits.PADDED_CELLS_PER_TOKEN)
        count = tf.cast(rows, tf.int64)
        cells = count * tf.cast(self._width, tf.int64)
        with in_proportion(cells, content + count * row_weight, _SEND_APART):
            self._rows = tf.identity(rows)
        starts = tf.range(self._rows) * self._width
        if side == "left":
            starts += self._width - lengths
        self._cells, _ = arrays.ranges(starts, starts + lengths)

    def pad(self, column: Tensor, value: Any) -> Tensor:
        """`column`, or one scalar for all its values, as a matrix filled up with `value`."""
        flat = arrays.place(column, self._cells, self._rows * self._width, value)
        return tf.reshape(flat, [self._rows, self._width])

    def mask(self) -> Tensor:
        """True where the matrix holds a value."""
        return self.pad(True, False)
