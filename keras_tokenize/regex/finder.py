"""The interface that every way of finding a pattern shares.

text      a  ,  ,  b  c        pattern ","
cuts      1  1  1  1  0
matched   0  1  1  0  0
"""

import functools
import operator
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor, before, place, positions, take
from keras_tokenize.runtime.flow import branch
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import MaskReader
from keras_tokenize.text.char_sets import REPLACEMENT_CHARACTER, CharSet


class Segments(NamedTuple):
    """A text cut into matches and the gaps between them.

    Attributes:
        cuts: A mask of the first byte of each match and each gap. It includes each piece's start.
        matched: A mask of the bytes of the matches, or `None` if the pattern leaves no gaps.
    """

    cuts: Tensor
    matched: Tensor | None = None

    def matched_mask(self) -> Tensor:
        return tf.ones_like(self.cuts) if self.matched is None else self.matched


class Finder(tf.Module):
    """Finds a pattern in each piece of a text. A match never sees beyond its own piece."""

    def sets(self) -> tuple[CharSet, ...]:
        """The character sets that this finder will ask the `MaskReader` for."""
        return ()

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        """`starts` is the mask of each piece's first byte."""
        raise NotImplementedError


def changes(*masks: Tensor) -> Tensor:
    """A mask of the bytes where any of `masks` differs from the byte before."""
    # `not_equal` is slow on booleans.
    edges = [tf.not_equal(m, before(m)) for mask in masks for m in [tf.cast(mask, tf.uint8)]]
    return functools.reduce(operator.or_, edges)


def run_starts(mask: Tensor) -> Tensor:
    return mask & ~before(mask)


def classes_of_chars(text: Text, table: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where each character starts, its entry in a `dense_table`, and `text.inside_char`."""
    at, code_points, inside = branch(
        text.is_ascii,
        lambda: (tf.range(text.size), tf.cast(text.data, tf.int32), tf.zeros([text.size], tf.bool)),
        lambda: (*_decode(text), text.inside_char),
    )
    return at, take(table, tf.minimum(code_points, table.shape[0] - 1)), inside


def _decode(text: Text) -> tuple[Tensor, Tensor]:
    """Where each character starts, and its code point."""
    at, wide = positions(~text.inside_char), text.wide_chars
    narrow = tf.where(text.data < 0x80, tf.cast(text.data, tf.int32), REPLACEMENT_CHARACTER)
    decoded = tf.where(text.leads.two, place(wide.code_points, wide.at, text.size), narrow)
    return at, take(decoded, at)
