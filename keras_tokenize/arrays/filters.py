"""Keeping the values that a mask picks.

mask      0  1  1  0  0  1  0
targets   0  0  1  2  2  2  3      how many are kept before each; of equal ones the last wins

`keep_many` writes every value to its target. A dropped value is overwritten by the next kept one.
"""

from collections.abc import Callable

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import branch

_EACH_BYTE = 0x0101010101010101

Keep = Callable[..., list[Tensor]]


def keep(mask: Tensor, *columns: Tensor) -> list[Tensor]:
    """The rows of each column where `mask` is true."""
    at = tf.where(mask)
    return [tf.gather_nd(column, at) for column in columns]


def keep_many(mask: Tensor, *columns: Tensor) -> list[Tensor]:
    """Like `keep`, for long vectors, where `tf.where` is slowed by mispredicted branches."""
    targets, count = _counts_before(mask)
    return [arrays.place(column, targets, count + 1)[:-1] for column in columns]


def keep_any(mask: Tensor, *columns: Tensor) -> list[Tensor]:
    """`keep` or `keep_many`, whichever is faster at this size."""
    return branch(
        routes.counted_filter(tf.size(mask)),
        lambda: keep_many(mask, *columns),
        lambda: keep(mask, *columns),
    )


def _counts_before(mask: Tensor) -> tuple[Tensor, Tensor]:
    """How many true entries precede each entry, and how many there are in all.

    `Cumsum` is slow. Multiplying an int64 by 0x0101010101010101 gives the running sums of its eight
    bytes instead. Doing that twice leaves `Cumsum` with only one number for every 64 entries.
    """
    size = tf.size(mask)
    padded = tf.concat([mask, tf.zeros([64 - (size & 63)], tf.bool)], 0)
    octets = tf.bitcast(tf.reshape(tf.cast(padded, tf.uint8), [-1, 8, 8]), tf.int64)
    sums = octets * _EACH_BYTE
    blocks = tf.bitcast(tf.cast(_last_byte(sums), tf.uint8), tf.int64) * _EACH_BYTE
    within = sums - octets + tf.cast(tf.bitcast(blocks * 0x100, tf.uint8), tf.int64) * _EACH_BYTE
    within = tf.cast(tf.reshape(tf.bitcast(within, tf.uint8), [-1, 64]), tf.int64)
    earlier = tf.cumsum(_last_byte(blocks), exclusive=True)
    counts = tf.reshape(within + tf.expand_dims(earlier, 1), [-1])
    return counts[:size], counts[-1]


def _last_byte(numbers: Tensor) -> Tensor:
    return tf.bitwise.right_shift(numbers, 56)
