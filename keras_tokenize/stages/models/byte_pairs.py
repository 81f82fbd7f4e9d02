"""Neighbouring bytes. Where no token holds a pair side by side, no token crosses it."""

from collections.abc import Collection

import numpy as np
import tensorflow as tf

from keras_tokenize.ops.arrays import Tensor, before
from keras_tokenize.ops.text import Text
from keras_tokenize.tables.trie import flatten, inner_positions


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
