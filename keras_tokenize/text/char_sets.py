"""Sets of characters, including those that `scripts/make_class_tables.py` pins in `data/`."""

import functools
import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources
from typing import Any

import numpy as np

CODE_POINT_COUNT = 0x110000
# A byte outside well-formed UTF-8 belongs to the sets that this character belongs to.
REPLACEMENT_CHARACTER = 0xFFFD
_CATEGORY_GROUPS = {name: name for name in "lmnpszc"} | {
    "letter": "l",
    "mark": "m",
    "number": "n",
    "punctuation": "p",
    "symbol": "s",
    "separator": "z",
}


@dataclass(frozen=True)
class CharSet:
    """A set, stored as the code points where membership flips: `(48, 58)` is the ASCII digits."""

    flips: tuple[int, ...] = ()

    @classmethod
    def of(cls, chars: str) -> "CharSet":
        return cls.from_ranges((ord(char), ord(char) + 1) for char in chars)

    @classmethod
    def from_ranges(cls, ranges: Iterable[tuple[int, int]]) -> "CharSet":
        """Each range is a start and an exclusive stop. Ranges may overlap."""
        flips: list[int] = []
        for start, stop in sorted(ranges):
            if flips and start <= flips[-1]:
                flips[-1] = max(flips[-1], stop)
            else:
                flips += start, stop
        return cls(tuple(flips))

    @classmethod
    def union(cls, sets: Iterable["CharSet"]) -> "CharSet":
        return cls.from_ranges(span for chars in set(sets) for span in chars.ranges)

    @property
    def ranges(self) -> list[tuple[int, int]]:
        return list(zip(self.flips[::2], self.flips[1::2], strict=True))

    @property
    def is_ascii(self) -> bool:
        return not self.flips or self.flips[-1] <= 0x80

    def holds(self, code_points: Any) -> Any:
        """Whether one code point, or each of an array, is a member."""
        return np.searchsorted(self.flips, code_points, side="right") % 2 == 1

    def __or__(self, other: "CharSet") -> "CharSet":
        return CharSet.union((self, other))

    def __and__(self, other: "CharSet") -> "CharSet":
        return ~(~self | ~other)

    def __invert__(self) -> "CharSet":
        return CharSet(tuple(sorted(set(self.flips) ^ {0, CODE_POINT_COUNT})))


ASCII = CharSet((0, 0x80))
ANY = ~CharSet()


@functools.cache
def _pinned() -> dict[str, Any]:
    path = resources.files("keras_tokenize") / "data" / "char_classes.json"
    return json.loads(path.read_bytes())


@functools.cache
def named(name: str) -> CharSet:
    """A class of the reference, such as Rust's `whitespace` or Oniguruma's `onig_space`."""
    return CharSet(tuple(itertools.accumulate(_pinned()["classes"][name])))


def property_names() -> list[str]:
    """The two-letter general categories, the scripts and a few more, in lower case."""
    return list(_pinned()["properties"])


@functools.lru_cache(maxsize=256)
def unicode_property(*names: str) -> CharSet:
    """The union of general categories and scripts, as in Oniguruma. `KeyError` if unknown."""
    properties = _pinned()["properties"]
    found = []
    for name in map(str.lower, names):
        keys = [name]
        if initial := _CATEGORY_GROUPS.get(name):
            keys = [key for key in property_names() if len(key) == 2 and key[0] == initial]
        found += [properties[key] for key in keys]
    return CharSet.union(CharSet(tuple(itertools.accumulate(steps))) for steps in found)


def dense_table(starts: Any, values: Any) -> Any:
    """A table by code point, with `values[i]` from `starts[i]` up to the next start.

    It ends at the last start, so a reader must clamp larger code points to the last entry.
    """
    return np.repeat(values, np.diff(starts, append=starts[-1] + 1))


def stretch_starts(sets: Iterable[CharSet]) -> Any:
    """Cuts the code points into ranges that no set divides, and returns where each starts."""
    flips = {0}.union(*(chars.flips for chars in sets)) - {CODE_POINT_COUNT}
    return np.array(sorted(flips))
