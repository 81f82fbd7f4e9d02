"""The Unicode data that `tokenizers` normalizes with. `make_normalizer_tables.py` writes it."""

import functools
import json
import sys
from importlib import resources
from typing import Any

import numpy as np

CODE_POINT_COUNT = 0x110000
HANGUL_SYLLABLES = range(0xAC00, 0xD7A4)

# What each code point that changes becomes, as `str.translate` takes it.
CharRules = dict[int, str]


@functools.cache
def _tables() -> dict[str, Any]:
    return json.loads((resources.files("keras_tokenize") / "data/normalizers.json").read_bytes())


def char_set(name: str) -> np.ndarray:
    """A mask over all code points."""
    return _mask_of(_tables()[name])


def set_rules(name: str, result: str) -> CharRules:
    """Rules that turn each character of a set into `result`."""
    return dict.fromkeys(np.flatnonzero(char_set(name)).tolist(), result)


def lowercase() -> CharRules:
    return _rules("lowercase")


@functools.cache
def uppercase() -> CharRules:
    """Not pinned, because the reference is Python's own `str.upper`."""
    cased = (char for char in map(chr, range(sys.maxunicode + 1)) if char != char.upper())
    return {ord(char): char.upper() for char in cased}


def combining_classes() -> np.ndarray:
    """For each code point, 0 if it is a starter, or else its rank in canonical order."""
    classes = np.zeros(CODE_POINT_COUNT, np.int32)
    for rank, edges in enumerate(_tables()["combining_classes"], 1):
        for start, stop in zip(edges[::2], edges[1::2], strict=True):
            classes[start:stop] = rank
    return classes


def decompositions(compatible: bool) -> CharRules:
    """Each character's full decomposition."""
    rules = _rules("canonical")
    for syllable, pair in _hangul_pairs().items():
        rules[syllable] = pair.translate(rules)
    return rules | _rules("compatible") if compatible else rules


def composites() -> CharRules:
    """For each character that composition makes, the two that it is made from."""
    return _rules("composites") | _hangul_pairs()


def _hangul_pairs() -> CharRules:
    pairs = {}
    for index, syllable in enumerate(HANGUL_SYLLABLES):
        trailer = index % 28
        if trailer:
            pairs[syllable] = chr(syllable - trailer) + chr(0x11A7 + trailer)
        else:
            leader, vowel = divmod(index // 28, 21)
            pairs[syllable] = chr(0x1100 + leader) + chr(0x1161 + vowel)
    return pairs


def _rules(name: str) -> CharRules:
    return {ord(char): result for char, result in _tables()[name].items()}


def _mask_of(edges: list[int]) -> np.ndarray:
    lengths = np.diff([0, *edges, CODE_POINT_COUNT])
    return np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
