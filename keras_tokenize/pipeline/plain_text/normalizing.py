"""Normalizers as rewrites of strings, and the characters for which those are right."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.pipeline.plain_text.re2 import (
    NoExpression,
    Rewrite,
    as_replacement,
    class_of,
    linear_source,
    literal,
    replacing,
)
from keras_tokenize.regex import syntax
from keras_tokenize.stages.normalizers import unicode_data as data
from keras_tokenize.stages.normalizers.charsmap_file import read_charsmap
from keras_tokenize.text.char_sets import ASCII, CharSet, named

# Tabs, line breaks, the rest of the first plane without its controls, and emoji. Rare planes would
# only make the patterns larger.
_USUAL = CharSet.from_ranges(
    [(9, 11), (13, 14), (0x20, 0x7F), (0xA0, 0xD800), (0xF900, 0xFFFD), (0x1F300, 0x1FB00)]
)


class Normalizing(NamedTuple):
    """All normalizers of a tokenizer.

    Attributes:
        plain: The characters that a text may hold. The rewrites write no others.
        rewrites: What the normalizers do to such a text.
        protected: Strings that a text may not hold, because normalizing would skip them.
    """

    plain: CharSet
    rewrites: list[Rewrite]
    protected: list[bytes]


class _Step(NamedTuple):
    """One normalizer. `rewrites` do its work on any text that has none of `excluded`.

    `written` is the text that they may put in.
    """

    excluded: CharSet = CharSet()
    rewrites: Sequence[Rewrite] = ()
    written: str = ""


def normalizing(normalizers: Sequence[spec.Normalizer], space: str) -> Normalizing:
    """`space` is the character of the vocabulary that a space stands for."""
    steps = [step for each in normalizers for step in _steps(each, space)]
    excluded = CharSet.union([CharSet.of(space.strip(" ")), *(step.excluded for step in steps)])
    plain = _USUAL & ~excluded
    # Steps write spaces and lower-case letters besides their own text.
    written = CharSet.of(" abcdefghijklmnopqrstuvwxyz" + "".join(step.written for step in steps))
    if (written & ~plain).flips:
        raise NoExpression
    protected = [s.encode() for n in normalizers for s in getattr(n, "user_defined_symbols", ())]
    return Normalizing(plain, [each for step in steps for each in step.rewrites], protected)


def _steps(normalizer: spec.Normalizer, space: str) -> list[_Step]:
    match normalizer:
        case spec.UnicodeForm(form):
            return [_Step(_unstable(form))]
        case spec.Lowercase():
            return [_Step(_set_of(data.lowercase()) & ~ASCII, [tf.strings.lower])]
        case spec.StripAccents():
            return [_Step(_pinned("marks"))]
        case spec.BertNormalizer():
            return _bert_steps(normalizer)
        case spec.Strip(left, right):
            run = class_of(named("whitespace")) + "+"
            sides = [rf"\A{run}"] * left + [rf"{run}\z"] * right
            return [_Step(rewrites=[replacing("|".join(sides), "")] if sides else [])]
        case spec.Prepend(prefix):
            return [_Step(rewrites=[prepending(prefix)], written=prefix)]
        case spec.Replace(spec.Pattern(text, False), " ") if text == space != " ":
            return []  # That character is never plain.
        case spec.Replace(pattern, content):
            found = (
                linear_source(syntax.parse(pattern.text), _USUAL)
                if pattern.is_regex
                else literal(pattern.text)
            )
            return [_Step(rewrites=[replacing(found, as_replacement(content))], written=content)]
        case spec.Precompiled(charsmap):
            return [_charsmap_step(charsmap, in_clusters=True)]
        case spec.SentencePieceNormalizer(treat_whitespace_as_suffix=False):
            rewrites = []
            if normalizer.remove_extra_whitespaces:
                rewrites += [replacing(r"\A +| +\z", ""), replacing("  +", " ")]
            rewrites += [prepending(" ")] * normalizer.add_dummy_prefix
            rules = _charsmap_step(normalizer.precompiled_charsmap, in_clusters=False)
            return [rules, _Step(rewrites=rewrites)]
    raise NoExpression


def prepending(prefix: str, first: str = "(?s:.)") -> Rewrite:
    """Puts `prefix` before each text whose first character matches `first`."""
    return replacing(rf"\A{first}", as_replacement(prefix) + r"\0")


def _bert_steps(bert: spec.BertNormalizer) -> list[_Step]:
    steps = []
    if bert.clean_text:
        steps.append(_Step(_pinned("bert_controls"), _blanking(_pinned("bert_spaces"))))
    if bert.handle_chinese_chars:
        chinese = class_of(_pinned("bert_chinese") & _USUAL)
        steps.append(_Step(rewrites=[replacing(chinese, r" \0 ")]))
    if bert.lowercase if bert.strip_accents is None else bert.strip_accents:
        steps.append(_Step(_unstable("NFD") | _pinned("bert_accents")))
    return steps + (_steps(spec.Lowercase(), " ") if bert.lowercase else [])


def _unstable(form: str) -> CharSet:
    """The characters that a normal form changes, moves, or composes with the one before."""
    changed = data.decompositions(compatible="K" in form)
    excluded = _of_mask(data.combining_classes() > 0)
    if form.endswith("C"):
        canonical, composites = data.decompositions(compatible=False), data.composites()
        stable = {point for point in composites if changed[point] == canonical[point]}
        excluded |= CharSet.of("".join({pair[1] for pair in composites.values()}))
        return excluded | _set_of(changed.keys() - stable)
    return excluded | _set_of(changed)


def _charsmap_step(charsmap: bytes, in_clusters: bool) -> _Step:
    """Excludes each key of one character, and the second character of each longer key.

    No rule can then apply. Characters that only become a space stay plain, and are rewritten.
    """
    rules = {
        key.decode(errors="replace"): result for key, result in read_charsmap(charsmap).items()
    }
    blanks = CharSet.of("".join(k for k, result in rules.items() if len(k) == 1 and result == b" "))
    if in_clusters:
        # `tokenizers` replaces a whole cluster by its first key. Nothing joins a tab or line feed.
        blanks &= CharSet.of("\t\n")
    singles = CharSet.of("".join(key for key in rules if len(key) == 1))
    seconds = CharSet.of("".join({key[1] for key in rules if len(key) > 1}))
    return _Step((singles & ~blanks) | seconds, _blanking(blanks))


def _blanking(blanks: CharSet) -> list[Rewrite]:
    blanks &= _USUAL & ~CharSet.of(" ")
    return [replacing(class_of(blanks), " ")] if blanks.flips else []


def _pinned(name: str) -> CharSet:
    return _of_mask(data.char_set(name))


def _set_of(code_points: Iterable[int]) -> CharSet:
    return CharSet.from_ranges((point, point + 1) for point in code_points)


def _of_mask(mask: np.ndarray) -> CharSet:
    return CharSet(tuple(np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()))
