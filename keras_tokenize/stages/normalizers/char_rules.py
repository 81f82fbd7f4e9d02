"""A chain of per-character rules, fused into what each character finally becomes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keras_tokenize.stages.normalizers import unicode_data
from keras_tokenize.stages.normalizers.unicode_data import CODE_POINT_COUNT, CharRules

# The class of a character that is deleted before decomposition: marks sort across it.
DELETED = -1


@dataclass(frozen=True)
class Chain:
    """Per-character rules, then an optional decomposition that sorts marks, then more rules."""

    before: tuple[CharRules, ...] = ()
    decomposition: CharRules | None = None
    after: tuple[CharRules, ...] = ()


class DecomposedChar(NamedTuple):
    """One *part*: a character of a decomposition.

    Attributes:
        text: What the later rules turn it into.
        combining_class: The key that marks are sorted by.
        weight: 1 for the first part of a decomposition and 0 for the others. `decomposition`
            explains how offsets use it.
    """

    text: str
    combining_class: int
    weight: int


class Fused(NamedTuple):
    """The combined effect of a chain.

    Attributes:
        byte_rules: The ASCII characters that become one other ASCII character.
        entries: For every other code point, its index into `results`, or 0 if it needs no work.
        results: Each distinct result, as its parts.
    """

    byte_rules: dict[int, int]
    entries: np.ndarray
    results: list[tuple[DecomposedChar, ...]]


def fuse(chain: Chain) -> Fused:
    before, after = _in_turn(chain.before), _in_turn(chain.after)
    decomposition, classes = chain.decomposition or {}, {}
    if decomposition:
        dense = unicode_data.combining_classes()
        classes = {point: int(dense[point]) for point in np.flatnonzero(dense).tolist()}

    def parts_of(text: str) -> tuple[DecomposedChar, ...]:
        parts = [
            DecomposedChar(after.get(ord(part), part), classes.get(ord(part), 0), int(index == 0))
            for char in text
            for index, part in enumerate(decomposition.get(ord(char), char))
        ]
        return tuple(parts) or (DecomposedChar("", DELETED, 0),)

    texts = {point: chr(point) for point in (*decomposition, *after, *classes)} | before
    byte_rules = {}
    for point in texts.keys() & range(0x80):
        result = texts[point].translate(decomposition).translate(after)
        if len(texts[point]) == len(result) == 1 and result.isascii():
            byte_rules[point] = ord(result)
            del texts[point]
    entries, distinct = number_results(texts)
    return Fused(byte_rules, entries, [parts_of(text) for text in distinct])


def number_results(rules: CharRules) -> tuple[np.ndarray, list[str]]:
    """Each code point's place in a list of the distinct results. Place 0 stands for no rule."""
    places = {result: place for place, result in enumerate(dict.fromkeys(rules.values()), 1)}
    entries = np.zeros(CODE_POINT_COUNT, np.int32)
    entries[list(rules)] = list(map(places.__getitem__, rules.values()))
    return entries, ["", *places]


def _in_turn(steps: Sequence[CharRules]) -> CharRules:
    """One set of rules that does what `steps` do one after another."""
    combined: CharRules = {}
    for rules in steps:
        combined = rules | {point: text.translate(rules) for point, text in combined.items()}
    return combined
