"""Finds where SentencePiece's rules apply. Masks first pick the few places that the trie reads.

text            a   ﬁ   e   ◌́   FF
whole key       0   1   0   0   0
second in key   0   0   0   1   0
may_start_key   0   1   1   0   0
edits               fi  é       �
"""

from collections.abc import Collection

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, chains, count_below, positions, take
from keras_tokenize.runtime.flow import branch, only_if
from keras_tokenize.stages.normalizers.sentencepiece_rules import SECOND_IN_KEY, WHOLE_KEY, Rules
from keras_tokenize.text import Text, within
from keras_tokenize.text.edits import Edits
from keras_tokenize.text.trie import Trie
from keras_tokenize.text.utf8 import ill_formed


class RuleMatcher(tf.Module):
    """Finds the edits for the rules that apply and for ill-formed bytes, which no key holds."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        strings = dict.fromkeys(rules.replacements.values())
        number_of = {string: number for number, string in enumerate(strings, 1)}
        self._strings = tf.constant(["\ufffd".encode(), *strings], tf.string)
        self._trie = None
        if rules.replacements:
            self._trie = Trie({key: number_of[new] for key, new in rules.replacements.items()})
        self._blanks = _byte_ranges(rules.blanks)
        self._whole_ascii = _byte_ranges(rules.whole_ascii)
        self._second_ascii = _byte_ranges(rules.second_ascii)
        self._before_second_ascii = _byte_ranges(rules.before_second_ascii)
        self._wide_flags = tf.constant(rules.wide_flags)

    def __call__(self, text: Text) -> Edits:
        def for_ascii() -> Tensor:
            return self._may_start_key(text, is_wide=False), tf.zeros_like(text.data, tf.bool)

        def for_wide() -> Tensor:
            return self._may_start_key(text, is_wide=True), ill_formed(text)

        may_start_key, invalid = branch(text.is_ascii, for_ascii, for_wide)
        starts = positions(may_start_key | invalid)
        ends, numbers = starts + 1, tf.zeros_like(starts)
        if (trie := self._trie) is not None:
            starts, ends, numbers = only_if(
                tf.size(starts) > 0,
                lambda: self._match(trie, text, starts, take(invalid, starts)),
                (starts, starts, starts),
            )
        return Edits(starts, ends, take(self._strings, numbers))

    def with_blanks(self, text: Text) -> Text:
        """Turns tabs and the like into spaces. These rules move no byte, so they need no edits."""
        if not self._blanks:
            return text
        data = tf.where(within(text.data, self._blanks), np.uint8(ord(" ")), text.data)
        return Text(data, text.bounds, text.origin)

    def _may_start_key(self, text: Text, is_wide: bool) -> Tensor:
        """A mask of the characters that are a key, or that precede the second character of one."""
        data = text.data
        whole = within(data, self._whole_ascii)
        if self._trie is None:
            return whole
        second = within(data, self._second_ascii)
        second &= before(within(data, self._before_second_ascii))
        if not is_wide:
            return whole | after(second)
        chars = text.wide_chars
        last = tf.size(self._wide_flags) - 1
        flags = take(self._wide_flags, tf.minimum(chars.code_points, last))
        flags = arrays.place(flags, chars.at, text.size)
        first = after(second | ((flags & SECOND_IN_KEY) > 0))
        for _ in range(3):
            first |= after(first & text.inside_char)
        return whole | ((flags & WHOLE_KEY) > 0) | (first & ~text.inside_char)

    @staticmethod
    def _match(trie: Trie, text: Text, starts: Tensor, invalid: Tensor) -> tuple[Tensor, ...]:
        ends, numbers = trie.longest(text, starts)
        found = positions((numbers >= 0) | invalid)
        ends, numbers = tf.maximum(ends, starts + 1), tf.maximum(numbers, 0)
        starts, ends, numbers = (take(column, found) for column in (starts, ends, numbers))

        def leftmost() -> tuple[Tensor, ...]:
            kept = positions(chains.follow(count_below(starts, ends), tf.constant([0])))
            return take(starts, kept), take(ends, kept), take(numbers, kept)

        overlap = tf.reduce_any(ends[:-1] > starts[1:])
        return only_if(overlap, leftmost, (starts, ends, numbers))


def _byte_ranges(values: Collection[int]) -> tuple[tuple[int, int], ...]:
    """The first and last of each stretch of consecutive values."""
    ordered = np.array(sorted(values), int)
    stretches = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return tuple((int(stretch[0]), int(stretch[-1])) for stretch in stretches if len(stretch))
