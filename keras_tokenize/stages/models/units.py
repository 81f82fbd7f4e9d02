"""Words as sequences of units.

A *unit* is the smallest thing that a model can make a token of: a byte for a byte-level model, and
otherwise a character.

words     "aé"       "b"
data      61  C3 A9  62
symbols   61  A9C3   62
at        0   1      3   4
bounds    0          2   3
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.text import Text, between
from keras_tokenize.text.tokens import Tokens
from keras_tokenize.text.trie_table import flatten


class Units(NamedTuple):
    """The units of some words. `at`, `starts_word` and `bounds` have an extra entry for the end.

    Attributes:
        words: The words as a text.
        symbols: Each unit's bytes as one int64, which is cheaper to get than its code point.
        at: Where each unit starts, in bytes.
        starts_word: A mask of the first unit of each word.
        bounds: Where each word starts, in units.
    """

    words: Text
    symbols: Tensor
    at: Tensor
    starts_word: Tensor
    bounds: Tensor

    def splits(self, firsts: Tensor) -> Tensor:
        """Groups tokens by word. The tokens start at the units `firsts`, and cover all words."""
        return positions(tf.concat([take(self.starts_word, firsts), [True]], 0))

    def tokens(self, splits: Tensor, ids: Tensor, firsts: Tensor, spans: bool) -> Tokens:
        if not spans:
            return Tokens(splits, ids)
        bounds = tf.concat([take(self.at, firsts), self.at[-1:]], 0)
        return Tokens(splits, ids, bounds[:-1], bounds[1:])


def split_units(words: Text, byte_level: bool, skipped: Tensor | None = None) -> Units:
    """No word may be empty. A character that starts at `skipped` joins the unit before it."""
    starts_word = arrays.mask_at(words.bounds, words.size + 1)
    if byte_level:
        at = tf.range(words.size + 1)
        return Units(words, tf.cast(words.data, tf.int64), at, starts_word, words.bounds)
    joins = between(words.data, 0x80, 0xBF)
    at = positions(tf.concat([~(joins if skipped is None else joins | skipped), [True]], 0))
    symbols = char_symbols(words, at[:-1], tf.minimum(arrays.lengths_of(at), 4))
    starts_word = take(starts_word, at)
    return Units(words, symbols, at, starts_word, positions(starts_word))


def char_symbols(text: Text, at: Tensor, lengths: Tensor) -> Tensor:
    """The bytes of the characters at `at`, each as one little-endian int64."""
    kept = tf.bitwise.invert(tf.bitwise.left_shift(-0x100, 8 * lengths - 8))
    return tf.cast(tf.bitcast(text.windows(at, tf.int32) & kept, tf.uint32), tf.int64)


def text_of(words: Collection[bytes]) -> Text:
    data, lengths = flatten(words)
    return Text(tf.constant(data), arrays.splits_of(tf.constant(lengths)))


def spell_in_units(keys: Collection[bytes], byte_level: bool) -> tuple[np.ndarray, np.ndarray]:
    """The unit symbols of all keys end to end, and the number of units in each key."""
    units = split_units(text_of(keys), byte_level)
    return units.symbols.numpy(), np.diff(units.bounds.numpy())
