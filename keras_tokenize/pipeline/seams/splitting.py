"""Whether the pre-tokenizers part two neighbouring characters, whatever else the text holds.

Characters that no stage tells apart are of one *kind*, and one example stands for them all. Each
answer is a matrix with a row for each kind on the left, and a column for each on the right.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from keras_tokenize import spec
from keras_tokenize.pipeline.seams import patterns
from keras_tokenize.regex.automata.nodes import can_be_empty
from keras_tokenize.regex.fast.known import BYTE_LEVEL_PATTERN
from keras_tokenize.stages.pre_tokenizers.scripts import script_sets
from keras_tokenize.text.char_sets import CharSet, named

_BYTE_LEVEL_SPLIT = spec.Split(BYTE_LEVEL_PATTERN, "Isolated")
_CLASSES: dict[type, tuple[str, ...]] = {
    spec.BertPreTokenizer: ("whitespace", "punctuation"),
    spec.Whitespace: ("regex_space", "word"),
    spec.WhitespaceSplit: ("whitespace",),
    spec.Digits: ("numeric",),
    spec.Punctuation: ("punctuation",),
}


def classes(stage: spec.PreTokenizer) -> Iterator[CharSet]:
    """The sets of characters that `stage` tells apart."""
    match stage:
        case spec.ByteLevel(use_regex=True):
            yield from classes(_BYTE_LEVEL_SPLIT)
        case spec.Split(pattern):
            yield from patterns.classes(patterns.tree(pattern))
        case spec.Metaspace(char) | spec.CharDelimiterSplit(char):
            yield from map(CharSet.of, (char, " "))
        case spec.UnicodeScripts():
            yield from script_sets()
        case _:
            yield from map(named, _CLASSES.get(type(stage), ()))


def follow(
    stages: Sequence[spec.PreTokenizer], examples: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Which pairs are always parted, which never are, and what the model sees for each example.

    Each stage works on one piece at a time. So once a pair is parted, later stages cannot matter.
    What a stage puts before a piece does not matter either.
    """
    together = np.ones((len(examples), len(examples)), bool)
    parted = ~together
    for index, stage in enumerate(stages):
        if isinstance(stage, spec.Metaspace):
            examples = np.where(examples == ord(" "), ord(stage.replacement), examples)
        always, never = _verdicts(stage, examples)
        parted |= together & always
        together &= never
        if isinstance(stage, spec.ByteLevel) and index < len(stages) - 1:
            # Later stages see other characters.
            return parted, np.zeros_like(together), examples
    return parted, together, examples


def _verdicts(stage: spec.PreTokenizer, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that `stage` always parts, and those that it never does."""
    if isinstance(stage, spec.Split):
        return _split_verdicts(stage, examples)
    no_pairs = np.zeros((len(examples), len(examples)), bool)
    masks = [chars.holds(examples) for chars in classes(stage)]
    match stage:
        case spec.ByteLevel(use_regex=True):
            return _verdicts(_BYTE_LEVEL_SPLIT, examples)
        case spec.ByteLevel():
            always = no_pairs
        case spec.FixedLength():
            return no_pairs, no_pairs
        case spec.UnicodeScripts():
            # A character without a script joins the one before it, which may be far back.
            scripts = np.argmax(masks, 0)
            changes, is_set = _differ(scripts) & (scripts > 0), (scripts > 0)[:, None]
            return is_set & changes, is_set & ~changes
        case spec.Punctuation(behavior) if behavior not in ("Isolated", "Removed"):
            return no_pairs, ~_either(masks[0])
        case spec.Metaspace():
            always = no_pairs | (masks[0] & stage.split)
        case spec.BertPreTokenizer():
            always = _either(masks[0] | masks[1])
        case spec.Whitespace():
            always = _either(masks[0]) | _differ(masks[1])
        case spec.Digits(individual_digits=False):
            always = _differ(masks[0])
        case (
            spec.Digits() | spec.Punctuation() | spec.WhitespaceSplit() | spec.CharDelimiterSplit()
        ):
            always = _either(masks[0])
        case _:
            raise TypeError(f"{stage!r} has no rule for seams.")
    return always, ~always


def _split_verdicts(stage: spec.Split, examples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """If no match can read both characters, the search on each side ignores the other side.

    They are then parted if one of them is sure to be in a match, and together if neither can be.
    """
    node = patterns.tree(stage.pattern)
    crosses = patterns.neighbours(node, lambda chars: chars.holds(examples)) | can_be_empty(node)
    has_match = _either(patterns.sure_starts(node).holds(examples))
    is_read = _either(CharSet.union(patterns.classes(node)).holds(examples))
    keeps_edges = stage.behavior in ("Isolated", "Removed")
    return ~crosses & has_match & keeps_edges, ~crosses & ~is_read & (not stage.invert)


def _either(mask: np.ndarray) -> np.ndarray:
    return mask[:, None] | mask


def _differ(mask: np.ndarray) -> np.ndarray:
    return mask[:, None] != mask
