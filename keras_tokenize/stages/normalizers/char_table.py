"""Finds the characters that have an entry in a table, without decoding all the others.

text        a  É      中        table: É is 7
data        61 C3 89  E4 B8 AD
may_start   0  1  0   0  0  0   nothing in the table starts with 61 or E4
find        at 1, U+00C9, 2 bytes, value 7
"""

from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, before, positions, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Chars, Text, between, within

_BLOCK_BITS = 6
_SPACE = ord(" ")


class CharTable(tf.Module):
    """An int32 for each code point. Equal blocks of code points are stored once."""

    def __init__(self, values: np.ndarray) -> None:
        super().__init__()
        blocks = values.astype(np.int32).reshape(-1, 1 << _BLOCK_BITS)
        used = np.flatnonzero(blocks.any(axis=1))
        places = {np.zeros_like(blocks[0]).tobytes(): 0}
        starts = np.zeros(len(blocks), np.int32)
        starts[used] = [places.setdefault(blocks[index].tobytes(), len(places)) for index in used]
        self._block_starts = tf.constant(starts << _BLOCK_BITS)
        self._values = tf.constant(np.frombuffer(b"".join(places), np.int32))

        points = [*np.flatnonzero(values[:0x80]), *(used[used > 1] << _BLOCK_BITS)]
        first_bytes = {chr(point).encode()[0] for point in points}
        self._first_bytes = _runs(dict.fromkeys(first_bytes, 0))
        self._has_ascii = bool(values[:0x80].any())

    def __call__(self, code_points: Tensor) -> Tensor:
        starts = take(self._block_starts, tf.bitwise.right_shift(code_points, _BLOCK_BITS))
        return take(self._values, starts + (code_points & (1 << _BLOCK_BITS) - 1))

    def may_start(self, text: Text) -> Tensor:
        """A mask that includes the first byte of each character whose value is not 0."""
        return _in_runs(text.data, self._first_bytes)

    def find(self, text: Text, may_start: Tensor) -> tuple[Chars, Tensor]:
        """The characters whose value is not 0, and their values."""
        if self._has_ascii:
            chars = chars_at(text, positions(may_start & starts_char(text)))
        else:
            chars = text.wide_chars_at(positions(may_start & text.leads.two))
        values = self(chars.code_points)
        found = positions(tf.not_equal(values, 0))
        return select(chars, found), take(values, found)

    def rewrite(self, text: Text, change: Callable[[Chars, Tensor], Text], otherwise: Text) -> Text:
        """Returns `change(*find(text))`, or `otherwise` if no character of `text` has a value."""
        may_start = self.may_start(text)

        def search() -> Text:
            chars, values = self.find(text, may_start)
            return only_if(tf.size(values) > 0, lambda: change(chars, values), otherwise)

        return only_if(tf.reduce_any(may_start), search, otherwise)


class AsciiRules(tf.Module):
    """Maps ASCII characters to other ASCII characters by arithmetic, which beats a lookup."""

    def __init__(self, rules: Mapping[int, int]) -> None:
        super().__init__()
        changes = {old: new for old, new in rules.items() if new != old}
        # Many characters become a space, and the rest move by the same few steps, as cases do.
        self._blanks = _runs({old: 0 for old, new in changes.items() if new == _SPACE})
        self._shifts = _runs(
            {old: (new - old) % 256 for old, new in changes.items() if new != _SPACE}
        )

    def __call__(self, text: Text) -> Text:
        data = text.data
        for low, high, shift in self._shifts:
            data += tf.cast(between(text.data, low, high), tf.uint8) * shift
        if self._blanks:
            data = tf.where(_in_runs(text.data, self._blanks), tf.constant(_SPACE, tf.uint8), data)
        return Text(data, text.bounds, text.origin)


def starts_char(text: Text) -> Tensor:
    """A mask of the first byte of each well-formed character."""
    return text.leads.two | (text.data < 0x80)


def chars_at(text: Text, at: Tensor) -> Chars:
    """Decodes the characters at `at`, where `starts_char` must be true."""
    wide, first = text.wide_chars_at(at), tf.cast(take(text.data, at), tf.int32)
    narrow = first < 0x80
    return Chars(at, tf.where(narrow, first, wide.code_points), tf.where(narrow, 1, wide.lengths))


def select(chars: Chars, indices: Tensor) -> Chars:
    return Chars(*(take(column, indices) for column in chars))


def previous_starts(text: Text, at: Tensor) -> Tensor:
    """Where the character before each of `at` starts. None of `at` may start a row."""
    starts = at - 1
    for _ in range(3):
        starts -= tf.cast(take(text.inside_char, starts), tf.int32)
    return starts


def touches_previous(text: Text, starts: Tensor, ends: Tensor) -> Tensor:
    """Whether each span, none empty, starts where the span before it ends, in the same row."""
    return tf.equal(starts, before(ends)) & ~take(text.starts_row, starts)


def latest(mask: Tensor) -> Tensor:
    """For each position, the last one up to it where `mask` is true. `mask[0]` must be true."""
    at = positions(mask)
    return arrays.repeat(at, tf.concat([at[1:], [tf.size(mask)]], 0) - at)


def _in_runs(data: Tensor, runs: tuple[tuple[int, int, int], ...]) -> Tensor:
    return within(data, ((low, high) for low, high, _ in runs))


def _runs(values: Mapping[int, int]) -> tuple[tuple[int, int, int], ...]:
    """The first key, the last key and the value of each run of consecutive keys with one value."""
    lows = sorted(key for key, value in values.items() if values.get(key - 1) != value)
    highs = sorted(key for key, value in values.items() if values.get(key + 1) != value)
    return tuple((low, high, values[low]) for low, high in zip(lows, highs, strict=True))
