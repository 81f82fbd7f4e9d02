"""Normalizers: steps that rewrite each row of a text by itself.

Bytes that are not well-formed UTF-8 pass through unchanged, except in SentencePiece's normalizer
and ByteLevel's.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.stages.normalizers import unicode_data as data
from keras_tokenize.stages.normalizers.byte_level import ByteLevel
from keras_tokenize.stages.normalizers.char_map import CharMap
from keras_tokenize.stages.normalizers.char_rules import Chain
from keras_tokenize.stages.normalizers.composition import Composition
from keras_tokenize.stages.normalizers.precompiled import Precompiled
from keras_tokenize.stages.normalizers.sentencepiece import SentencePieceNormalizer
from keras_tokenize.stages.normalizers.spacing import ChineseSpacing
from keras_tokenize.stages.normalizers.spans import Prepend, Replace, Strip
from keras_tokenize.text import Text

_NMT_CONTROLS = (*range(0x01, 0x09), 0x0B, *range(0x0E, 0x20), 0x7F, 0x8F, 0x9F)
_NMT_SPACES = (*b"\t\n\f\r", 0x1680, *range(0x200B, 0x2010), 0x2028, 0x2029, 0x2581, 0xFEFF, 0xFFFD)
NMT_RULES = dict.fromkeys(_NMT_CONTROLS, "") | dict.fromkeys(_NMT_SPACES, " ")


class Normalizers(tf.Module):
    """Runs `specs` in order, and keeps the text's `origin` if it has one."""

    def __init__(self, specs: Sequence[spec.Normalizer]) -> None:
        super().__init__()
        steps = _join_chains(step for normalizer in specs for step in _steps_of(normalizer))
        self._steps = [CharMap(step) if isinstance(step, Chain) else step for step in steps]

    def __call__(self, text: Text) -> Text:
        for step in self._steps:
            text = text.like(step(text))
        return text


def _steps_of(normalizer: spec.Normalizer) -> Iterator[Chain | tf.Module]:
    match normalizer:
        case spec.UnicodeForm(form="NFC" | "NFKC" as form):
            yield Composition(compatible=form == "NFKC")
        case spec.UnicodeForm(form=form):
            yield Chain(decomposition=data.decompositions(compatible=form == "NFKD"))
        case spec.Lowercase():
            yield Chain((data.lowercase(),))
        case spec.Uppercase():
            yield Chain((data.uppercase(),))
        case spec.StripAccents():
            yield Chain((data.set_rules("marks", ""),))
        case spec.BertNormalizer():
            yield from _bert_steps(normalizer)
        case spec.Replace(spec.Pattern(old, False), new) if _is_byte(old) and _is_byte(new):
            yield Chain(({ord(old): new},))
        case spec.Replace():
            yield Replace(normalizer)
        case spec.Strip():
            yield Strip(normalizer)
        case spec.Prepend():
            yield Prepend(normalizer)
        case spec.Nmt():
            yield Chain((NMT_RULES,))
        case spec.ByteLevelNormalizer():
            yield ByteLevel()
        case spec.Precompiled():
            yield Precompiled(normalizer)
        case spec.SentencePieceNormalizer():
            yield SentencePieceNormalizer(normalizer)
        case _:
            raise TypeError(f"{normalizer!r} is not a normalizer of `keras_tokenize.spec`.")


def _bert_steps(bert: spec.BertNormalizer) -> Iterator[Chain | tf.Module]:
    # The reference cleans first. Cleaning changes no Chinese character and no space, so it can
    # run second instead, in the same pass as the later rules.
    if bert.handle_chinese_chars:
        yield ChineseSpacing()
    if bert.clean_text:
        yield Chain((data.set_rules("bert_controls", "") | data.set_rules("bert_spaces", " "),))
    if bert.lowercase if bert.strip_accents is None else bert.strip_accents:
        yield from _steps_of(spec.UnicodeForm("NFD"))
        yield Chain((data.set_rules("bert_accents", ""),))
    if bert.lowercase:
        yield from _steps_of(spec.Lowercase())


def _join_chains(steps: Iterable[Chain | tf.Module]) -> list[Chain | tf.Module]:
    """Joins neighbouring chains into one pass over the text. A chain may decompose only once."""
    joined: list[Chain | tf.Module] = []
    for step in steps:
        last = joined[-1] if joined else None
        if not (isinstance(last, Chain) and isinstance(step, Chain)):
            joined.append(step)
        elif last.decomposition is None:
            joined[-1] = replace(step, before=last.before + step.before)
        elif step.decomposition is None:
            joined[-1] = replace(last, after=last.after + step.before)
        else:
            joined.append(step)
    return joined


def _is_byte(text: str) -> bool:
    return len(text) == 1 and text.isascii()
