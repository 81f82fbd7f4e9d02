"""From code points to UTF-8.

In older releases of TensorFlow and TF Serving, `UnicodeEncode` writes U+FFFD for the 66
noncharacters, such as U+FDD0, which the references keep.
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime.kernels import substrings

# By the number of continuation bytes: the bits that mark each byte, aligned to the right.
_MARKS = [[0, 0, 0, 0], [0, 0, 0xC0, 0x80], [0, 0xE0, 0x80, 0x80], [0xF0, 0x80, 0x80, 0x80]]
_PAYLOADS = [[0, 0, 0, 0x7F]] + [[0x3F] * 4] * 3


def as_strings(code_points: Tensor) -> Tensor:
    """One string for each entry of an int32 vector."""
    column = tf.expand_dims(code_points, 1)
    continuations = tf.reduce_sum(tf.cast(column >= [0x80, 0x800, 0x10000], tf.int32), 1)
    bits = tf.bitwise.right_shift(column, [18, 12, 6, 0])
    rows = bits & tf.gather(_PAYLOADS, continuations) | tf.gather(_MARKS, continuations)
    ends = 4 * tf.range(1, tf.size(code_points) + 1)
    return substrings(tf.cast(tf.reshape(rows, [-1]), tf.uint8), ends - continuations - 1, ends)
