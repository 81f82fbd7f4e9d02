"""Short words as integers, which hash and compare several times faster than strings do.

    window     t  h  e  .  .  .  .  .
    packed     0  0  0  0  0  t  h  e        the last byte is the highest

Zeros fill the rest, so in a batch that holds a NUL no word counts as short.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.text import Text

_MAX_BYTES = 8
_SLOT_BITS = 16  # The table stays in the processor's cache.
_SLOTS = 1 << _SLOT_BITS
_NO_ID = _SLOTS - 1
_PER_CACHE_LINE = 8
_ODD_NUMBER = 0x5851F42D4C957F2D


def _pack(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Each span as an int64, and whether that is all of it. None may be empty."""
    lengths = ends - starts
    spare = tf.cast(tf.maximum(64 - 8 * lengths, 0), tf.int64)
    longest = _MAX_BYTES * tf.cast(tf.reduce_min(text.data, 0) > 0, tf.int32)
    return tf.bitwise.left_shift(text.windows(starts, tf.int64), spare), lengths <= longest


def group_repeats(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Numbers the short words by kind. Some of them, and all long ones, are left alone.

    Returns one span of each group, the spans left alone, and each other span's group.
    """
    words, is_short = _pack(text, starts, ends)
    slots, rests = _hash(words)
    # The last span to reach a slot owns it, unless it is a long one.
    owners = arrays.place(
        tf.range(1, tf.size(starts) + 1) * tf.cast(is_short, tf.int32), slots, _SLOTS
    )
    used = arrays.positions(owners[:_NO_ID])  # With the last slot, a group could be `_NO_ID`.
    owners = take(owners, used) - 1
    entries = take(rests, owners) + tf.range(tf.size(used, tf.int64))
    is_grouped, groups = _find(arrays.place(entries, used, _SLOTS, _NO_ID), slots, rests)
    return owners, arrays.positions(~(is_grouped & is_short)), groups


def _find(table: Tensor, slots: Tensor, rests: Tensor) -> tuple[Tensor, Tensor]:
    """A slot holds the rest of its word together with a number, so one read has it all."""
    # The number is what is left if the words are equal, and otherwise this is far larger.
    numbers = take(table, slots) ^ rests
    return tf.bitcast(numbers, tf.uint64) < _NO_ID, tf.cast(numbers, tf.int32)


def _hash(words: Tensor) -> tuple[Tensor, Tensor]:
    """A slot, and the rest of the word's bits above 16 free ones. An odd factor loses nothing."""
    products = words * _ODD_NUMBER
    slots = tf.bitwise.right_shift(tf.bitcast(products, tf.uint64), 64 - _SLOT_BITS)
    return tf.bitcast(slots, tf.int64), tf.bitwise.left_shift(products, _SLOT_BITS)


class CommonWords(tf.Module):
    """One word per slot: that with the lowest id, since vocabularies list common words first."""

    def __init__(self, ids: Mapping[bytes, int]) -> None:
        super().__init__()
        short = [w for w, i in ids.items() if i < _NO_ID and len(w) <= _MAX_BYTES and 0 not in w]
        short.sort(key=ids.__getitem__)
        text = Text.from_strings(tf.constant(short, tf.string))
        slots, rests = _hash(_pack(text, text.bounds[:-1], text.bounds[1:])[0])
        slots, winners = np.unique(slots, return_index=True)
        entries = rests.numpy() + np.array([ids[word] for word in short], np.int64)
        table = np.full(_SLOTS, _NO_ID, np.int64)
        table[slots] = entries[winners]
        self._table = tf.constant(table)

    def __call__(self, text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """Whether each span is one of the words, and if so its id."""
        words, is_short = _pack(text, starts, ends)
        slots, rests = _hash(words)
        is_found, ids = _find(_in_cache(self._table, slots), slots, rests)
        return is_found & is_short, ids


def _in_cache(table: Tensor, slots: Tensor) -> Tensor:
    """`table`, read straight through once `slots` are known. That is faster than missing each."""
    with tf.control_dependencies([slots]):
        highest = tf.reduce_max(table[::_PER_CACHE_LINE])
    # The optimizer would drop a result that nothing uses.
    return tf.reshape(table, tf.cast(highest < highest, tf.int32) + table.shape.as_list())
