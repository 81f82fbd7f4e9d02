"""Rows of different lengths as one matrix.

column   7 8 9      splits  0 2 3
right    7 8 .      left    . 7 8
         9 . .              . . 9
"""

from typing import Any, Literal

import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime.checks import requiring

Side = Literal["left", "right"]


class Padding:
    """Where each value goes in the matrix. One instance serves every column of the same rows.

    Args:
        splits: Where each row starts, and then the number of values.
        length: The width, which no row may exceed. `None` takes the longest row's.
        side: The side that the padding goes on.
    """

    def __init__(self, splits: Tensor, length: int | None, side: Side) -> None:
        lengths = arrays.lengths_of(splits)
        rows = tf.size(lengths)
        self._width = tf.maximum(tf.reduce_max(lengths), 0) if length is None else length
        fits = rows <= limits.MAX_POSITION // tf.maximum(self._width, 1)
        with requiring(fits, "A batch of ", rows, " rows is too large at this padded length."):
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
