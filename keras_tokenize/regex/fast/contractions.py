"""The English endings `'s 't 'm 'd 're 've 'll`.

text     I  '  l  l     x  '  s
first    0  0  1  0  0  0  0  1
last     0  0  0  1  0  0  0  1
"""

import itertools
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor, before, few_positions, mask_at, take
from keras_tokenize.arrays.filters import keep
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text.char_masks import View

APOSTROPHE = ord("'")


class Endings(NamedTuple):
    """Masks of the first and the last byte of each ending. The apostrophe is not part of it."""

    first: Tensor
    last: Tensor


def find_endings(view: View, apostrophes: Tensor, starts: Tensor, any_case: bool) -> Endings:
    at, size = few_positions(apostrophes) + 1, view.text.size
    # An ending may not reach into the next piece, so a byte that starts a piece is read as 0.
    # Positions past the end are sent to position 0, which starts a piece too.
    following = tf.expand_dims(at, 1) + [0, 1]
    following *= tf.cast(following < size, tf.int32)
    pairs = tf.where(
        take(starts, following), tf.constant(0, tf.uint8), take(view.text.data, following)
    )
    pairs = tf.cast(tf.bitcast(pairs, tf.uint16), tf.int32)
    is_short, is_long = (
        tf.reduce_any(tf.equal(tf.expand_dims(read, 1), _spellings(length, any_case)), 1)
        for length, read in ((1, pairs & 0xFF), (2, pairs))
    )
    firsts, lasts = keep(is_short | is_long, at, at + tf.cast(is_long, tf.int32))
    return Endings(mask_at(firsts, size), mask_at(lasts, size))


def _spellings(length: int, any_case: bool) -> list[int]:
    """The endings of this many bytes, as little-endian numbers."""
    endings = ["s", "t", "m", "d", "re", "ve", "ll"]
    if any_case:
        cases = (itertools.product(*zip(ending, ending.upper(), strict=True)) for ending in endings)
        endings = [*map("".join, itertools.chain(*cases)), "ſ"]
    return [int.from_bytes(e.encode(), "little") for e in endings if len(e.encode()) == length]


def cut_contractions(view: View, cuts: Tensor, starts: Tensor, any_case: bool = False) -> Tensor:
    """Changes `cuts` so that each contraction whose apostrophe starts a match is a whole match."""
    apostrophes = cuts & tf.equal(view.text.data, APOSTROPHE)

    def mend() -> Tensor:
        first, last = find_endings(view, apostrophes, starts, any_case)
        return (cuts & ~first) | before(last)

    return only_if(tf.reduce_any(apostrophes), mend, cuts)
