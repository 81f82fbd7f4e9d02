"""Short words as integers, which hash and compare several times faster than strings do.

    text       .  .  .  .  .  .  t  h | e  .  .  .  .  .  .  .        two aligned int64
    packed     .  .  .  .  .  t  h  e                                 and the length, 3

Multiplying by an odd number loses nothing, so equal products and lengths mean equal words. The
product's top bits pick a slot, and a clash there only costs time.
"""

from collections.abc import Mapping
from typing import NamedTuple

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


class _Packed(NamedTuple):
    products: Tensor
    lengths: Tensor
    slots: Tensor


def _pack(text: Text, starts: Tensor, ends: Tensor) -> _Packed:
    """The spans must not be empty. Like TensorFlow's wheels, this is little-endian."""
    padded = tf.concat([text.data, tf.zeros([16 - (text.size & 7)], tf.uint8)], 0)
    blocks = tf.bitcast(tf.reshape(padded, [-1, 8]), tf.uint64)
    block, skipped = tf.bitwise.right_shift(starts, 3), tf.cast((starts & 7) * 8, tf.uint64)
    head = tf.bitwise.right_shift(take(blocks, block), skipped)
    # A shift stops at 63 bits, so this one takes two steps.
    tail = tf.bitwise.left_shift(take(tf.bitwise.left_shift(blocks[1:], 8), block), skipped ^ 56)
    lengths = ends - starts
    spare = tf.cast(64 - 8 * tf.minimum(lengths, _MAX_BYTES), tf.int64)
    products = tf.bitwise.left_shift(tf.bitcast(head | tail, tf.int64), spare) * _ODD_NUMBER
    top = tf.cast(tf.bitwise.right_shift(products, 64 - _SLOT_BITS), tf.int32)
    return _Packed(products, lengths, top & (_SLOTS - 1))


def representatives(text: Text, starts: Tensor, ends: Tensor) -> Tensor:
    """For each span, one with the same bytes: mostly one for all repeats, and else itself."""
    products, lengths, slots = _pack(text, starts, ends)
    numbers = tf.range(tf.size(starts))
    owners = take(arrays.place(numbers, slots, _SLOTS), slots)
    is_repeat = tf.equal(products, take(products, owners)) & (lengths <= _MAX_BYTES)
    is_repeat &= tf.equal(lengths, take(lengths, owners))
    return numbers + (owners - numbers) * tf.cast(is_repeat, tf.int32)


class CommonWords(tf.Module):
    """One word per slot: that with the lowest id, since vocabularies list common words first.

    A slot implies the top bits of the product. That leaves room for the id in the same int64, so
    one read has it all. The length is implied too, unless the text holds a NUL.
    """

    def __init__(self, ids: Mapping[bytes, int]) -> None:
        super().__init__()
        short = [w for w, i in ids.items() if i < _NO_ID and len(w) <= _MAX_BYTES and 0 not in w]
        short.sort(key=ids.__getitem__)
        text = Text.from_strings(tf.constant(short, tf.string))
        words = _pack(text, text.bounds[:-1], text.bounds[1:])
        slots, winners = np.unique(words.slots, return_index=True)
        entries = words.products.numpy() * _SLOTS + np.array([ids[w] for w in short], np.int64)
        table = np.full(_SLOTS, _NO_ID, np.int64)
        table[slots] = entries[winners]
        self._table = tf.constant(table)

    def __call__(self, text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """Whether each span is one of the words, and if so its id."""
        products, lengths, slots = _pack(text, starts, ends)
        # The id is what is left if the products are equal, and otherwise this is far larger.
        rest = take(self._table, slots) ^ (products * _SLOTS)
        longest = _MAX_BYTES * tf.cast(tf.reduce_min(text.data, 0) > 0, tf.int32)
        is_known = (tf.bitcast(rest, tf.uint64) < _NO_ID) & (lengths <= longest)
        return is_known, tf.cast(rest, tf.int32)
