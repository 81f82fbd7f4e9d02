"""Shortens runs of characters from a script that the vocabulary lacks.

Such a run fuses into one unknown token anyway, so Viterbi need not step through all of it.

word       a  中 文 字 体 库 b         no piece holds a character that starts with E4, E5 or E6
skipped    0  0  0  0  1  1  0         these count as part of the character before them

Skipping characters raises all later sums by the same amount. Enough of them are kept that those
sums still round as they would have.
"""

import functools
import math
import operator
from collections.abc import Collection

import tensorflow as tf

from keras_tokenize.arrays import Tensor, before
from keras_tokenize.text import Text

_THREE_BYTE_LEADS = range(0xE0, 0xF0)
_MOST_KEPT = 4


class ForeignRuns:
    """`score_error` is how far any score is from a value that float64 would add up exactly."""

    def __init__(self, pieces: Collection[bytes], unknown_score: float, score_error: float) -> None:
        held = b"".join(pieces)
        self._leads = [lead for lead in _THREE_BYTE_LEADS if lead not in held]
        # The error is rounded away in any float64 sum that is 2⁵⁵ times as large.
        needed = score_error * 2.0**55 / -unknown_score if unknown_score < 0 else math.inf
        self._kept = max(math.ceil(needed), 1) if needed <= _MOST_KEPT else 0

    def __call__(self, words: Text) -> Tensor | None:
        """The first bytes of the characters to skip."""
        if not (self._leads and self._kept):
            return None
        masks = (tf.equal(words.data, lead) for lead in self._leads)
        skipped = functools.reduce(operator.or_, masks)
        may_follow = skipped & ~words.starts_row
        for _ in range(self._kept):
            skipped = may_follow & before(skipped, 3)
        return skipped
