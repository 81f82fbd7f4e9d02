"""Short words as integers, which hash and compare several times faster than strings do.

    text       .  .  .  .  .  .  t  h | e  .  .  .  .  .  .  .        two aligned int64
    packed     0  0  0  0  0  t  h  e                                 the last byte is the highest

Zeros fill the rest, so in a batch that holds a NUL no word counts as short.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, take
from keras_tokenize.ops.text import Text

_MAX_BYTES = 8
_SLOT_BITS = 16  # The table stays in the processor's cache.
_SLOTS = 1 << _SLOT_BITS
_NO_ID = _SLOTS - 1
_ODD_NUMBER = 0x5851F42D4C957F2D


def _pack(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Each span as an int64, and whether that is all of it. None may be empty.

    Like TensorFlow's wheels, this is little-endian.
    """
    padded = tf.concat([text.data, tf.zeros([16 - (text.size & 7)], tf.uint8)], 0)
    blocks = tf.bitcast(tf.reshape(padded, [-1, 8]), tf.uint64)
    block, skipped = tf.bitwise.right_shift(starts, 3), tf.cast((starts & 7) * 8, tf.uint64)
    head = tf.bitwise.right_shift(take(blocks, block), skipped)
    # A shift stops at 63 bits, so this one takes two steps.
    tail = tf.bitwise.left_shift(take(tf.bitwise.left_shift(blocks[1:], 8), block), skipped ^ 56)
    lengths = ends - starts
    spare = tf.cast(64 - 8 * tf.minimum(lengths, _MAX_BYTES), tf.int64)
    longest = _MAX_BYTES * tf.cast(tf.reduce_min(text.data, 0) > 0, tf.int32)
    return tf.bitwise.left_shift(tf.bitcast(head | tail, tf.int64), spare), lengths <= longest


def group_repeats(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """One span of each group, and each span's group. Equal short words mostly share a group."""
    words, is_short = _pack(text, starts, ends)
    count, slots = tf.size(starts), _hash(words)[0]
    # One word owns each slot. A long word may own one too, but as 0, which equals no word.
    owned = arrays.place(words * tf.cast(is_short, tf.int64), slots, _SLOTS)
    alone = arrays.positions(tf.not_equal(words, take(owned, slots)) | ~is_short)
    shared = arrays.positions(tf.not_equal(owned, 0))
    owners = take(arrays.place(tf.range(count), slots, _SLOTS), shared)
    groups = take(arrays.place(tf.range(tf.size(shared)), shared, _SLOTS), slots)
    own_groups = arrays.place(tf.size(shared) + tf.range(tf.size(alone)), alone, count)
    return tf.concat([owners, alone], 0), tf.maximum(groups, own_groups)


def _hash(words: Tensor) -> tuple[Tensor, Tensor]:
    """A slot, and the rest of the word's bits above 16 free ones. An odd factor loses nothing."""
    products = words * _ODD_NUMBER
    top = tf.cast(tf.bitwise.right_shift(products, 64 - _SLOT_BITS), tf.int32)
    return top & (_SLOTS - 1), tf.bitwise.left_shift(products, _SLOT_BITS)


class CommonWords(tf.Module):
    """One word per slot: that with the lowest id, since vocabularies list common words first.

    A slot holds the rest of its word together with the id, so one read has it all.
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
        # The id is what is left if the words are equal, and otherwise this is far larger.
        ids = take(self._table, slots) ^ rests
        return (tf.bitcast(ids, tf.uint64) < _NO_ID) & is_short, tf.cast(ids, tf.int32)
