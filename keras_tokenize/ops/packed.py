"""Words as pairs of integers, which hash and compare several times faster than strings do.

    word     t  h  e
    low      .  .  .  .  .  t  h  e        the first 8 bytes, pushed to the top
    high     3  .  .  .  .  .  .  .        the length, and the next 7 bytes

A hash only picks a slot. Both integers are compared, so a collision costs time and never an id.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, take
from keras_tokenize.ops.text import Text

_MAX_BYTES = 15
_SLOT_BITS = 16  # The tables stay in the processor's cache.
_SLOTS = 1 << _SLOT_BITS
_MIXERS = (0x5851F42D4C957F2D, 0x2545F4914F6CDD1D)  # Any large odd numbers would do.


class Packed(NamedTuple):
    low: Tensor
    high: Tensor
    fits: Tensor

    def slots(self) -> Tensor:
        # Multiplying carries bits upwards only, and the bytes are at the top.
        folded = self.low + self.high * _MIXERS[0]
        mixed = (folded ^ tf.bitwise.right_shift(folded, 32)) * _MIXERS[1]
        return tf.cast(tf.bitwise.right_shift(mixed, 64 - _SLOT_BITS), tf.int32) & (_SLOTS - 1)

    def equals(self, low: Tensor, high: Tensor, at: Tensor) -> Tensor:
        return tf.equal(self.low, take(low, at)) & tf.equal(self.high, take(high, at)) & self.fits


def pack(text: Text, starts: Tensor, ends: Tensor) -> Packed:
    """The spans must not be empty. Like TensorFlow's wheels, this is little-endian."""
    # Copy k holds the text from byte k on, so every 8 bytes in a row are an int64 in one copy.
    width = text.size // 8 + 2
    padded = tf.concat([text.data, tf.zeros([24], tf.uint8)], 0)
    copies = tf.concat([tf.slice(padded, [k], [width * 8]) for k in range(8)], 0)
    windows = tf.bitcast(tf.reshape(copies, [-1, 8]), tf.int64)
    at = (starts & 7) * width + tf.bitwise.right_shift(starts, 3)

    lengths = ends - starts
    bits = tf.minimum(lengths, _MAX_BYTES + 1) * 8
    low = tf.bitwise.left_shift(take(windows, at), tf.cast(tf.maximum(64 - bits, 0), tf.int64))
    spare = tf.cast(tf.maximum(120 - tf.maximum(bits, 64), 0), tf.int64)
    high = tf.bitwise.left_shift(take(windows, at + 1) * 256, spare) | tf.cast(bits, tf.int64)
    return Packed(low, high, lengths <= _MAX_BYTES)


def representatives(words: Packed) -> Tensor:
    """For each word, one that equals it: mostly the same for all repeats, and else itself."""
    slots, numbers = words.slots(), tf.range(tf.size(words.fits))
    owners = take(arrays.place(numbers, slots, _SLOTS), slots)
    return tf.where(words.equals(words.low, words.high, owners), owners, numbers)


class CommonWords(tf.Module):
    """One word per slot: that with the lowest id, since vocabularies list common words first."""

    def __init__(self, ids: Mapping[bytes, int]) -> None:
        super().__init__()
        short = sorted((word for word in ids if len(word) <= _MAX_BYTES), key=ids.__getitem__)
        short = short[:_SLOTS][::-1]
        text = Text.from_strings(tf.constant(short, tf.string))
        words = pack(text, text.bounds[:-1], text.bounds[1:])
        values = np.array([ids[word] for word in short], np.int32)
        self._low, self._high, self._ids = (
            arrays.place(column, words.slots(), _SLOTS)
            for column in (words.low, words.high, values)
        )

    def __call__(self, words: Packed) -> tuple[Tensor, Tensor]:
        """Whether each word is here, and if so its id."""
        slots = words.slots()
        return words.equals(self._low, self._high, slots), take(self._ids, slots)
