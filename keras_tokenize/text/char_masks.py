"""Masks of the characters that belong to a set. A mask is true on every byte of a member.

text      a  é     1  、
data      61 C3 A9 31 E3 80 81
letters   1  1  1  0  0  0  0      ASCII by comparisons, the rest by one table lookup each
inside    0  0  1  0  0  1  1
"""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, before, place, positions, take
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import branch, only_if, per_graph
from keras_tokenize.text import Chars, Text, between, char_sets
from keras_tokenize.text.char_sets import ASCII, REPLACEMENT_CHARACTER, CharSet

T = TypeVar("T")
_ASCII_LETTERS = CharSet((0x41, 0x5B, 0x61, 0x7B))
_SETS_PER_TABLE = 8


class AsciiView:
    """Makes and shifts masks for a text that is known to be ASCII, where a byte is a character.

    A rule that is written against these methods runs on a `WideView` as well.
    """

    is_wide = False

    def __init__(self, text: Text) -> None:
        self.text = text

    def mask(self, chars: CharSet) -> Tensor:
        if chars.holds(REPLACEMENT_CHARACTER):
            return ~self.mask(~chars)
        return self._mask(chars)

    def _mask(self, chars: CharSet) -> Tensor:
        return ascii_mask(self.text.data, chars)

    def first_bytes(self, mask: Tensor) -> Tensor:
        """Keeps `mask` only on the first byte of each character."""
        return mask

    def whole_chars(self, mask: Tensor) -> Tensor:
        """Spreads a mask of first bytes over all bytes of those characters."""
        return mask

    def from_next(self, mask: Tensor) -> Tensor:
        """Gives each character's first byte the value that `mask` has at the next character."""
        return after(mask)

    def from_last_bytes(self, mask: Tensor) -> Tensor:
        """Moves a mask from the last byte of each character to its first."""
        return mask

    def from_previous(self, mask: Tensor) -> Tensor:
        """Like `from_next`, with the value at the previous character."""
        return before(mask)


class WideView(AsciiView):
    """The same methods for a text that may hold wide characters and invalid bytes."""

    is_wide = True

    def __init__(self, text: Text, sets: "SetTables", inside: Tensor, flags: list[Tensor]) -> None:
        super().__init__(text)
        self._sets, self._inside, self._flags = sets, inside, flags

    def _mask(self, chars: CharSet) -> Tensor:
        narrow = super()._mask(chars)
        if chars.is_ascii:
            return narrow
        return narrow | self._sets.holds(chars, self._flags)

    @per_graph
    def _starts_char(self) -> Tensor:
        return ~self._inside

    def first_bytes(self, mask: Tensor) -> Tensor:
        return mask & self._starts_char

    def whole_chars(self, mask: Tensor) -> Tensor:
        return whole_chars(mask, self._inside)

    def from_next(self, mask: Tensor) -> Tensor:
        return self.from_last_bytes(after(self.first_bytes(mask)))

    def from_last_bytes(self, mask: Tensor) -> Tensor:
        def move() -> Tensor:
            moved = mask
            for _ in range(3):
                moved |= after(moved & self._inside)
            return moved & ~self._inside

        return only_if(tf.reduce_any(mask & self._inside, 0), move, mask)

    def from_previous(self, mask: Tensor) -> Tensor:
        return self.first_bytes(before(self.whole_chars(self.first_bytes(mask))))


View = AsciiView


class SetTables(tf.Module):
    """Tables that give each code point a byte of flags, with one bit for each character set.

    Sets that hold only ASCII need no table.
    """

    def __init__(self, sets: Iterable[CharSet]) -> None:
        super().__init__()
        plain = (~chars if chars.holds(REPLACEMENT_CHARACTER) else chars for chars in sets)
        wide = list(dict.fromkeys(chars for chars in plain if not chars.is_ascii))
        self._leads = _few_leads(wide)
        self._tables: list[Tensor] = []
        # For each set: its table, its bit, and whether it is disjoint from that table's other sets.
        self._places: dict[CharSet, tuple[int, int, bool]] = {}
        for start in range(0, len(wide), _SETS_PER_TABLE):
            group = wide[start : start + _SETS_PER_TABLE]
            starts = char_sets.stretch_starts(group)
            bits = np.packbits([chars.holds(starts) for chars in group], 0, "little")[0]
            for number, chars in enumerate(group):
                is_apart = bool(np.all(bits[chars.holds(starts)] == 1 << number))
                self._places[chars] = len(self._tables), 1 << number, is_apart
            self._tables.append(tf.constant(char_sets.dense_table(starts, bits)))

    def holds(self, chars: CharSet, flags: list[Tensor]) -> Tensor:
        """A mask of the wide characters in `chars`, given the flags from `look_up`."""
        table, bit, is_apart = self._places[chars]
        return tf.equal(flags[table], bit) if is_apart else (flags[table] & bit) > 0

    def look_up(self, text: Text) -> tuple[Tensor, list[Tensor]]:
        """Returns `text.inside_char`, and from each table the flags of every byte's character."""
        may_belong = text.leads.two
        if self._leads:
            may_belong &= functools.reduce(
                operator.or_, (tf.equal(text.data, b) for b in self._leads)
            )
        chars = text.wide_chars_at(positions(may_belong))
        return text.inside_char, [_wide_flags(text, chars, table) for table in self._tables]

    def no_flags(self, text: Text) -> list[Tensor]:
        """Placeholders for the flags of an ASCII text. Only their type matters."""
        return [text.data for _ in self._tables]


class MaskReader:
    """Runs rules on one text. With `shared`, all rules use one lookup of its wide characters."""

    def __init__(self, text: Text, sets: SetTables, shared: bool = False) -> None:
        self.text, self._sets, self._shared = text, sets, shared
        self._looked_up: tuple[Tensor, list[Tensor]] | None = None

    def run(self, rule: Callable[[View], T]) -> T:
        """Traces `rule` for ASCII and for wide text, and branches between the two."""
        text, sets = self.text, self._sets

        def look_up() -> tuple[Tensor, list[Tensor]]:
            return self._looked_up or sets.look_up(text)

        if self._shared and self._looked_up is None:
            unused = text.starts_row, sets.no_flags(text)
            self._looked_up = only_if(~text.is_ascii, look_up, unused)
        return branch(
            text.is_ascii,
            lambda: rule(AsciiView(text)),
            lambda: rule(WideView(text, sets, *look_up())),
        )


class Classes(NamedTuple):
    is_whitespace: Tensor
    is_word: Tensor


class CharClasses(tf.Module):
    """Masks for Rust's `char::is_whitespace`, and for `\\w` as its `regex` crate defines it."""

    def __init__(self) -> None:
        super().__init__()
        self._whitespace, self._word = char_sets.named("whitespace"), char_sets.named("word")
        self._sets = SetTables([self._whitespace, self._word])

    def __call__(self, text: Text) -> Classes:
        return MaskReader(text, self._sets).run(
            lambda view: Classes(view.mask(self._whitespace), view.mask(self._word))
        )


def ascii_mask(data: Tensor, chars: CharSet) -> Tensor:
    """The bytes that are ASCII members of `chars`."""
    chars &= ASCII
    masks = []
    if chars & _ASCII_LETTERS == _ASCII_LETTERS:
        masks.append(between(data | 0x20, ord("a"), ord("z")))
        chars &= ~_ASCII_LETTERS
    if not routes.compared_ranges(len(chars.ranges)):
        masks.append(take(tf.constant(chars.holds(range(256)).tolist()), tf.cast(data, tf.int32)))
    else:
        masks += [between(data, start, stop - 1) for start, stop in chars.ranges]
    return functools.reduce(operator.or_, masks) if masks else tf.zeros_like(data, tf.bool)


def whole_chars(first_bytes: Tensor, inside_char: Tensor) -> Tensor:
    mask = first_bytes
    for _ in range(3):
        mask |= before(mask) & inside_char
    return mask


def _few_leads(sets: list[CharSet]) -> tuple[int, ...]:
    """The first bytes of the sets' wide members, or nothing if the members are too many."""
    ranges = [range(max(start, 0x80), stop) for chars in sets for start, stop in chars.ranges]
    if not routes.first_byte_filter(sum(map(len, ranges))):
        return ()
    chars = (chr(point) for points in ranges for point in points)
    return tuple(sorted({char.encode(errors="surrogatepass")[0] for char in chars}))


def _wide_flags(text: Text, chars: Chars, table: Tensor) -> Tensor:
    at, code_points, lengths = chars
    flags = take(table, tf.minimum(code_points, table.shape[0] - 1))
    lasts = at + lengths - 1
    return place(tf.concat([flags] * 4, 0), tf.concat([at, at + 1, lasts - 1, lasts], 0), text.size)
