"""What every way of finding a pattern returns.

text      a  ,  ,  b  c        pattern ","
cuts      1  1  1  1  0
matched   0  1  1  0  0
"""

import functools
import operator
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor, before
from keras_tokenize.text.char_masks import MaskReader
from keras_tokenize.text.char_sets import CharSet


class Segments(NamedTuple):
    """A text cut into matches and the gaps between them.

    Attributes:
        cuts: The first byte of each match and of each gap, and so of each piece.
        matched: The bytes of the matches. `None` if the pattern leaves no gaps.
    """

    cuts: Tensor
    matched: Tensor | None = None

    def matched_mask(self) -> Tensor:
        return tf.ones_like(self.cuts) if self.matched is None else self.matched


class Finder(tf.Module):
    """Finds a pattern in each piece of a text, as if the piece were all there is."""

    def sets(self) -> tuple[CharSet, ...]:
        """The sets that the reader must know."""
        return ()

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        """`starts` is the mask of each piece's first byte."""
        raise NotImplementedError


def changes(*masks: Tensor) -> Tensor:
    """Where a run of any of the masks starts, and the byte after each run."""
    # `not_equal` is slow on booleans.
    edges = [tf.not_equal(m, before(m)) for mask in masks for m in [tf.cast(mask, tf.uint8)]]
    return functools.reduce(operator.or_, edges)


def run_starts(mask: Tensor) -> Tensor:
    return mask & ~before(mask)
