"""A piece's number, packed into one int32 with how narrowly its bid won.

The high bits hold the *doubt*, which counts down from the closest call to 0 for a clear win. So
most pieces keep their plain number, which is small enough for the table of common words.
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor

_PIECE_BITS = 22
_MAX_DOUBT = (1 << (31 - _PIECE_BITS)) - 1
_STEP = 2.0**-10


def graded(pieces: Tensor, margins: Tensor) -> Tensor:
    return pieces + _doubt_bits(margins)


def piece_of(graded: Tensor) -> Tensor:
    return graded & ((1 << _PIECE_BITS) - 1)


def margin_of(graded: Tensor) -> Tensor:
    """At most the true margin."""
    return tf.cast(_MAX_DOUBT - tf.bitwise.right_shift(graded, _PIECE_BITS), tf.float32) * _STEP


def may_be_within(graded: Tensor, margin: Tensor) -> Tensor:
    """Whether each piece may have won by no more than `margin`."""
    return graded >= _doubt_bits(margin)


def _doubt_bits(margins: Tensor) -> Tensor:
    steps = tf.cast(tf.minimum(margins * (1 / _STEP), _MAX_DOUBT), tf.int32)
    return (_MAX_DOUBT - steps) * (1 << _PIECE_BITS)
