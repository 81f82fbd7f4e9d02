"""Finders for the simplest patterns: a literal string, and a run of one character class.

text        '  '  '  a  '  '        literal "''"
candidates  1  1  0  0  1  0
matches     1  0  0  0  1  0
"""

import functools
import operator

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, chains, mask_at, positions, take
from keras_tokenize.regex.finder import Finder, Segments, changes
from keras_tokenize.regex.runs import every_nth
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import AsciiView, MaskReader, View
from keras_tokenize.text.char_sets import CharSet

MAX_LITERAL_BYTES = 64
MAX_LEAST = 8


class Literal(Finder):
    """Finds a string of 1 to `MAX_LITERAL_BYTES` bytes. Each byte costs a few ops on masks."""

    def __init__(self, literal: bytes) -> None:
        super().__init__()
        self._literal = literal
        self.length = len(literal)

    def first_bytes(self, text: Text, starts: Tensor) -> Tensor:
        """The first byte of each match."""
        literal = self._literal
        found = tf.equal(text.data, literal[-1])
        joined = ~starts
        for byte in reversed(literal[:-1]):
            found = tf.equal(text.data, byte) & after(found & joined)
        overlaps = [
            before(found, shift)
            for shift in range(1, len(literal))
            if literal.startswith(literal[shift:])
        ]
        if not overlaps:
            return found
        return only_if(
            tf.reduce_any(found & functools.reduce(operator.or_, overlaps)),
            lambda: self._leftmost(found),
            found,
        )

    def _leftmost(self, found: Tensor) -> Tensor:
        """Where candidates overlap, keeps those that a search from the left would take."""
        at = positions(found)
        chosen = chains.follow(arrays.count_below(at, at + self.length), tf.constant([0]))
        return mask_at(take(at, positions(chosen)), tf.size(found))

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        matched = firsts = self.first_bytes(reader.text, starts)
        for _ in self._literal[1:]:
            matched = firsts | before(matched)
        return Segments(starts | firsts | before(firsts, self.length), matched)


class ClassRun(Finder):
    """Finds `[chars]{least,}` or `[chars]{1,most}`."""

    def __init__(self, chars: CharSet, least: int = 1, most: int | None = None) -> None:
        super().__init__()
        self._chars, self._least, self._most = chars, least, most

    def sets(self) -> tuple[CharSet, ...]:
        return () if self._chars.is_ascii else (self._chars,)

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        def rule(view: View) -> Segments:
            members = view.mask(self._chars)
            if self._least > 1:
                members = self._in_long_run(view, members, starts)
            return Segments(cut_runs(view, members, starts | changes(members), self._most), members)

        # An ASCII member is always one byte, so an ASCII class can ignore wide characters.
        return rule(AsciiView(reader.text)) if self._chars.is_ascii else reader.run(rule)

    def _in_long_run(self, view: View, members: Tensor, starts: Tensor) -> Tensor:
        joined = ~starts
        firsts = members
        for _ in range(self._least - 1):
            firsts = members & view.from_next(firsts & joined)
        covered = firsts
        for _ in range(self._least - 1):
            covered = firsts | view.from_previous(covered)
        return view.whole_chars(covered)


def cut_runs(view: View, members: Tensor, cuts: Tensor, most: int | None) -> Tensor:
    """Adds a cut after every `most` characters of a run. `cuts` holds each run's first byte."""
    if most is None:
        return cuts
    chars = view.first_bytes(members)
    return cuts | (chars if most == 1 else every_nth(chars, cuts, most))
