"""Short words as integers, which hash and compare several times faster than strings do.

    window     t  h  e  .  .  .  .  .
    packed     0  0  0  0  0  t  h  e        the last byte is the highest

Zeros fill the unused bytes, so a NUL would be ambiguous. In a batch that holds a NUL, no word
counts as short.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.text import Text

_MAX_BYTES = 8
_SLOT_BITS = 16  # A table of this size stays in the processor's cache.
_SLOTS = 1 << _SLOT_BITS
_NO_ID = _SLOTS - 1
_ODD_NUMBER = 0x5851F42D4C957F2D


def _pack(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Each non-empty span as an int64, and whether the span is short enough to fit in it."""
    lengths = ends - starts
    spare = tf.cast(tf.maximum(64 - 8 * lengths, 0), tf.int64)
    longest = _MAX_BYTES * tf.cast(tf.reduce_min(text.data, 0) > 0, tf.int32)
    return tf.bitwise.left_shift(text.windows(starts, tf.int64), spare), lengths <= longest


def group_repeats(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Groups equal short words. Long words, and short ones that lose their hash slot, stay alone.

    Returns the index of one word of each group, the indices of the words that stay alone, and for
    every other word the number of its group.
    """
    words, is_short = _pack(text, starts, ends)
    slots, rests = _hash(words)
    # The last word that hashes to a slot owns it. If that word is long, the slot stays empty.
    owners = arrays.place(
        tf.range(1, tf.size(starts) + 1) * tf.cast(is_short, tf.int32), slots, _SLOTS
    )
    # The last slot is left out, so that no group can get the number `_NO_ID`.
    used = arrays.positions(owners[:_NO_ID])
    owners = take(owners, used) - 1
    entries = take(rests, owners) + tf.range(tf.size(used, tf.int64))
    is_grouped, groups = _find(arrays.place(entries, used, _SLOTS, _NO_ID), slots, rests)
    return owners, arrays.positions(~(is_grouped & is_short)), groups


def _find(table: Tensor, slots: Tensor, rests: Tensor) -> tuple[Tensor, Tensor]:
    """Whether each word is in its slot, and the number that is stored with it.

    A slot holds the rest of its word's hash and the number in one int64, so one read gets both.
    """
    # If the words are equal, their rests cancel and leave the number. If not, high bits remain.
    numbers = take(table, slots) ^ rests
    return tf.bitcast(numbers, tf.uint64) < _NO_ID, tf.cast(numbers, tf.int32)


def _hash(words: Tensor) -> tuple[Tensor, Tensor]:
    """Splits a hash into a slot and a rest, whose low 16 bits are 0.

    Multiplying by an odd number is reversible, so the slot and the rest together identify the word.
    """
    products = words * _ODD_NUMBER
    slots = tf.bitwise.right_shift(tf.bitcast(products, tf.uint64), 64 - _SLOT_BITS)
    return tf.bitcast(slots, tf.int64), tf.bitwise.left_shift(products, _SLOT_BITS)


class CommonWords(tf.Module):
    """A hash table of short whole words, with one word in each slot.

    Where words collide, the lowest id wins, since vocabularies list common words first.
    """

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
        is_found, ids = _find(self._table, slots, rests)
        return is_found & is_short, ids
