"""Neighbouring bytes. Where no token holds a pair side by side, no token crosses it."""

import functools
import operator
import string
from collections.abc import Collection, Iterable

import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor, before
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import ascii_mask
from keras_tokenize.text.char_sets import ASCII, CharSet
from keras_tokenize.text.trie_table import flatten, inner_positions

_LETTERS, _DIGITS, _SPACE = (
    CharSet.of(string.ascii_letters),
    CharSet.of(string.digits),
    CharSet.of(" "),
)
_KINDS = (_LETTERS, _DIGITS, _SPACE, ASCII & ~(_LETTERS | _DIGITS | _SPACE))


def held_pairs(tokens: Collection[bytes]) -> np.ndarray:
    """By first and second byte, whether some token holds the two side by side."""
    data, lengths = flatten(tokens)
    seconds = inner_positions(lengths)
    held = np.zeros((256, 256), bool)
    held[data[seconds - 1], data[seconds]] = True
    return held


def pair_numbers(text: Text) -> Tensor:
    """For each byte, the place in such a table, flattened, of the pair that ends with it."""
    return tf.cast(before(text.data), tf.int32) * 256 + tf.cast(text.data, tf.int32)


class KindCuts:
    """Cuts between kinds of bytes that never join, which takes masks instead of a lookup.

    `joins` says of each first and second byte whether a token may cross between them.
    """

    def __init__(self, joins: np.ndarray) -> None:
        members = [kind.holds(range(256)) for kind in _KINDS]
        members.append(np.arange(256) >= 0x80)
        self._apart = tuple(
            tuple(number for number, left in enumerate(members) if not joins[left][:, right].any())
            for right in members
        )

    def __call__(self, text: Text) -> Tensor:
        masks = [ascii_mask(text.data, kind) for kind in _KINDS[:-1]]
        is_wide = text.data >= 0x80
        masks += [~_any([*masks, is_wide]), is_wide]
        return _any(
            mask & before(_any(masks[number] for number in lefts))
            for mask, lefts in zip(masks, self._apart, strict=True)
            if lefts
        )


def _any(masks: Iterable[Tensor]) -> Tensor:
    return functools.reduce(operator.or_, masks)
