"""The English endings `'s 't 'm 'd 're 've 'll`.

text     I  '  l  l     x  '  s
first    0  0  1  0  0  0  0  1
last     0  0  0  1  0  0  0  1
"""

from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.ops.arrays import Tensor, after, before
from keras_tokenize.ops.classes import View
from keras_tokenize.ops.flow import only_if
from keras_tokenize.ops.text import between

APOSTROPHE = ord("'")
_LONG_S = "ſ".encode()


class Endings(NamedTuple):
    """The first and the last byte of what follows each contraction's apostrophe."""

    first: Tensor
    last: Tensor


def find_endings(view: View, apostrophes: Tensor, starts: Tensor, any_case: bool) -> Endings:
    data = view.text.data
    letter = data | 0x20 if any_case else data
    following, joined = after(letter), ~starts
    is_short = between(letter, ord("s"), ord("t"))
    is_short |= tf.equal(letter, ord("m")) | tf.equal(letter, ord("d"))
    is_r_or_v = tf.equal(letter | 4, ord("v"))
    is_long = is_r_or_v & tf.equal(following, ord("e"))
    is_long |= tf.equal(letter, ord("l")) & tf.equal(following, ord("l"))
    if any_case and view.is_wide:
        is_long |= tf.equal(data, _LONG_S[0]) & tf.equal(after(data), _LONG_S[1])
    candidates = before(apostrophes) & joined
    short, long = candidates & is_short, candidates & is_long & after(joined)
    return Endings(short | long, short | before(long))


def cut_contractions(view: View, cuts: Tensor, starts: Tensor, any_case: bool = False) -> Tensor:
    """Makes a match of each contraction whose apostrophe has a cut before it."""
    apostrophes = cuts & tf.equal(view.text.data, APOSTROPHE)

    def mend() -> Tensor:
        first, last = find_endings(view, apostrophes, starts, any_case)
        return (cuts & ~first) | before(last)

    return only_if(tf.reduce_any(apostrophes), mend, cuts)
