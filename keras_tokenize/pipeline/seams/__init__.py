"""Finds *seams*: places where a text can be cut before any stage has run.

The tokens before a seam are those of the text up to it. To *resume* after a seam, the text is
tokenized from the character before it, the *lead*, and the lead's own tokens are dropped. The lead
takes whatever a stage does to the start of a text, such as a prefix space.

text      "to be or"       ▁to ▁be ▁or
up to     "to be"          ▁to ▁be
resumed       "e or"           ▁e  ▁or
lead          "e"              ▁e

A lead that normalizes to several words, such as U+FDFA, has the seam inside itself. Only the tokens
that it shares with the resumed text are then dropped, and its others come off the text before.
"""

import functools
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.pipeline.seams import models
from keras_tokenize.pipeline.seams.normalizing import NONE
from keras_tokenize.pipeline.seams.rules import (
    AddedTokens,
    Rules,
    derive_rules,
    slot_of,
)
from keras_tokenize.runtime.flow import loop
from keras_tokenize.runtime.functions import SerialFunction
from keras_tokenize.spelling import Spelling

_FIRST_WINDOW = 16
# Windows overlap by this much, so that each pair of characters is whole in one of them.
_OVERLAP = 7
MAX_SEARCH_BYTES = 2048


class Found(NamedTuple):
    """For each search, where the lead starts and where the seam is. Both are 0 if there is none."""

    leads: Tensor
    seams: Tensor


class Seams:
    """The seams of a tokenizer. `raw` and `late` are matched before and after the normalizers.

    The tables are constants of the search's own graph. As captured tensors, they would be passed
    along in every call, even a short one.
    """

    def __init__(
        self, tokenizer: spec.TokenizerSpec, spelling: Spelling, raw: AddedTokens, late: AddedTokens
    ) -> None:
        self._derive = functools.partial(derive_rules, tokenizer, spelling, raw, late)
        self._drops_units = functools.partial(models.drops_units, tokenizer.model, spelling)
        scalar = tf.TensorSpec([], tf.bool)
        self._search = SerialFunction(self._trace_search, tf.int32, tf.int32, tf.string, scalar)

    @functools.cached_property
    def _rules(self) -> Rules | None:
        return self._derive()

    @property
    def exist(self) -> bool:
        return self._rules is not None

    def can_resume(self, word_ids: bool) -> bool:
        """Word ids resume from the last token's, so each word must have a token."""
        rules = self._rules
        if rules is None or not (rules.levels[:-1] >= rules.resuming_level).any():
            return False
        return not (word_ids and self._drops_units())

    def keep_offsets(self, texts: Tensor) -> Tensor:
        """For each text, whether its offsets are sure to be right after resuming."""
        assert self._rules is not None
        if not self._rules.shifting:
            return tf.ones_like(texts, tf.bool)
        members = "".join(f"\\x{{{ord(char):x}}}" for char in self._rules.shifting)
        return ~tf.strings.regex_full_match(texts, rf"\C*[{members}]\C*")

    def find(self, texts: Tensor, starts: Tensor, ends: Tensor, resumes: bool) -> Found:
        """The first seam in each span, within `MAX_SEARCH_BYTES` of its start.

        `texts` has a text for each span, or one for all.
        """
        return self._search(starts, ends, texts, tf.constant(resumes))

    def _trace_search(self, starts: Tensor, ends: Tensor, texts: Tensor, resumes: Tensor) -> Found:
        def look(width: Tensor, at: Tensor, ends: Tensor, found: Found) -> tuple:
            windows = tf.strings.substr(texts, at, tf.clip_by_value(ends - at, 0, width))
            leads, seams = self._first_seams(windows, resumes)
            is_new = seams > 0
            shifts = at * tf.cast(is_new, tf.int32)
            found = Found(found.leads + leads + shifts, found.seams + seams + shifts)
            ends = tf.where(is_new | (at + width >= ends), 0, ends)
            return 4 * width, tf.minimum(at + width - _OVERLAP, ends), ends, found

        ends = tf.minimum(ends, starts + MAX_SEARCH_BYTES)
        state = (_FIRST_WINDOW, starts, ends, Found(*[tf.zeros_like(starts)] * 2))
        found = loop(lambda _, at, ends, __: tf.reduce_any(at < ends), look, state)[-1]
        assert self._rules is not None
        if self._rules.closer is None:
            return found
        rests = tf.strings.substr(texts, found.leads, tf.fill(tf.shape(starts), -1))
        is_inside = tf.strings.regex_full_match(rests, rf"\C*{self._rules.closer}\C*")
        return Found(*(tf.where(is_inside, 0, column) for column in found))

    def _first_seams(self, windows: Tensor, resumes: Tensor) -> Found:
        # Invalid bytes, and the characters that a window's edges cut, are no side of a seam.
        splits, points, at = tf.raw_ops.UnicodeDecodeWithOffsets(
            input=windows, input_encoding="UTF-8", replacement_char=NONE
        )
        # Asked for int32 splits, this op aborts the process on older runtimes.
        splits = tf.cast(splits, tf.int32)
        lefts = tf.concat([positions(self._is_seam(points, resumes)), [tf.size(points)]], 0)
        lefts = take(lefts, arrays.count_below(lefts, splits[:-1]))
        at = tf.concat([tf.cast(at, tf.int32), [0, 0]], 0)
        lefts = tf.where(lefts + 1 < splits[1:], lefts, tf.size(points))
        return Found(take(at, lefts), take(at, lefts + 1))

    def _is_seam(self, points: Tensor, resumes: Tensor) -> Tensor:
        """Whether there is a seam after each character."""
        rules = self._rules
        assert rules is not None
        # Stored as distances from the code point, the columns change seldom.
        shifts = np.where(rules.keys == NONE, 0, rules.keys - np.arange(NONE + 1))
        columns = np.vstack([rules.kinds, shifts]).astype(np.int32)
        changes = np.flatnonzero(np.diff(columns).any(0)).astype(np.int32)
        entries = take(columns.T[np.append(0, changes + 1)], arrays.count_below(changes, points))
        rows, kinds, left_shifts, right_shifts = tf.unstack(entries, axis=1)
        cells = rows * rules.levels.shape[1] + arrays.after(kinds)
        levels = take(arrays.constant(rules.levels.ravel(), np.int32), cells)
        points = tf.minimum(points, NONE)
        keys = points + left_shifts, arrays.after(points + right_shifts)
        obstacles = take(rules.obstacles, slot_of(*keys, len(rules.obstacles)))
        serves = tf.where(resumes, levels >= rules.resuming_level, rows < len(rules.levels) - 1)
        return serves & (levels > tf.cast(obstacles, tf.int32))
