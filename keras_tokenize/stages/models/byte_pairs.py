"""Pairs of neighbouring bytes. If no token holds a pair, no token can cross between its bytes."""

import string
from collections.abc import Collection

import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor, before
from keras_tokenize.text import Text
from keras_tokenize.text.trie_table import flatten, inner_positions


def held_pairs(tokens: Collection[bytes]) -> np.ndarray:
    """A 256 × 256 table that says whether some token holds one byte directly before another."""
    data, lengths = flatten(tokens)
    seconds = inner_positions(lengths)
    held = np.zeros((256, 256), bool)
    held[data[seconds - 1], data[seconds]] = True
    return held


def marks_after_letters(separable: np.ndarray) -> str:
    """The punctuation marks that such a table of separable pairs parts from every ASCII letter."""
    letters = list(string.ascii_letters.encode())
    return "".join(mark for mark in ".,;:!?" if separable[letters, ord(mark)].all())


def pair_numbers(text: Text) -> Tensor:
    """For each byte, the index of the pair that ends with it in such a table, once flattened."""
    return tf.cast(before(text.data), tf.int32) * 256 + tf.cast(text.data, tf.int32)
