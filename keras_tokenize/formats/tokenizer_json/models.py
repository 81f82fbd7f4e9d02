"""The model of a `tokenizer.json`."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from itertools import product
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.formats import vocabulary
from keras_tokenize.formats.fields import Fields, checked_id, is_unicode, typed
from keras_tokenize.formats.sentencepiece_model import BYTE_PIECES
from keras_tokenize.spelling import BYTE_ALPHABET

_UTF8_BYTES = [*range(0xC0), *range(0xC2, 0xF5)]
_ADD_UNKNOWN = (
    "the vocabulary has no such token, so text outside it cannot be encoded. "
    "Add an unknown token to the vocabulary, or train with one among the special tokens."
)


def sees_only_bytes(
    normalizers: Sequence[spec.Normalizer], pre_tokenizers: Sequence[spec.PreTokenizer]
) -> bool:
    """Whether the text that reaches the model is written in ByteLevel's alphabet."""
    kinds = set(map(type, pre_tokenizers))
    ends_in_bytes = spec.ByteLevelNormalizer() in normalizers[-1:]
    return spec.ByteLevel in kinds or (ends_in_bytes and spec.Metaspace not in kinds)


def parse_model(
    model: Fields,
    pre_tokenizers: Sequence[spec.PreTokenizer],
    normalizers: Sequence[spec.Normalizer] = (),
) -> spec.Model:
    kinds = ("BPE", "WordPiece", "WordLevel", "Unigram")
    kind = model.choice("type", kinds, _kind_by_fields(model))
    is_byte_level = sees_only_bytes(normalizers, pre_tokenizers)
    if kind == "Unigram":
        return _unigram(model, is_byte_level)
    vocab = vocabulary.checked_vocab(model.values.get("vocab"), model.name("vocab"))
    if kind == "BPE":
        return _byte_pair(model, vocab, is_byte_level)
    if (unk_token := model.get("unk_token", str)) not in vocab:
        raise model.refusal("unk_token", _ADD_UNKNOWN)
    if kind == "WordLevel":
        return spec.WordLevel(vocab, unk_token)
    if (longest := model.get("max_input_chars_per_word", int)) < 0:
        raise model.refusal("max_input_chars_per_word", "it must not be negative.")
    return spec.WordPiece(vocab, unk_token, model.get("continuing_subword_prefix", str), longest)


def _kind_by_fields(model: Fields) -> str:
    """Older files do not state the model's type."""
    if model.has("merges"):
        return "BPE"
    if isinstance(model.values.get("vocab"), list):
        return "Unigram"
    if model.has("max_input_chars_per_word") or model.has("continuing_subword_prefix"):
        return "WordPiece"
    return "WordLevel"


def _byte_pair(model: Fields, vocab: dict[str, int], is_byte_level: bool) -> spec.BPE:
    if model.values.get("dropout") not in (None, 0):
        raise model.refusal("dropout", "it makes the ids random. Set it to null.")
    prefix = model.get("continuing_subword_prefix", str, "")
    merges = vocabulary.checked_merges(
        model.get("merges", list), vocab, lambda index: f"{model.name('merges')}[{index}]", prefix
    )
    result = spec.BPE(
        vocab,
        merges,
        model.get("unk_token", str, None),
        prefix,
        model.get("end_of_word_suffix", str, ""),
        model.get("fuse_unk", bool, False),
        model.get("byte_fallback", bool, False),
        model.get("ignore_merges", bool, False),
    )
    if result.unk_token is None or result.unk_token in vocab:
        return result
    if not _spells_every_text(result, is_byte_level):
        raise model.refusal("unk_token", _ADD_UNKNOWN)
    return replace(result, unk_token=None)


def _spells_every_text(model: spec.BPE, is_byte_level: bool) -> bool:
    if model.byte_fallback and all(BYTE_PIECES[byte] in model.vocab for byte in _UTF8_BYTES):
        return True
    letters = [BYTE_ALPHABET[byte] for byte in _UTF8_BYTES]
    return is_byte_level and all(unit in model.vocab for unit in units_of(letters, model))


def units_of(letters: Iterable[str], model: spec.Model) -> list[str]:
    """Each letter as the model writes it at the start, inside and at the end of a word."""
    prefixes = dict.fromkeys(["", getattr(model, "continuing_subword_prefix", "")])
    suffixes = dict.fromkeys(["", getattr(model, "end_of_word_suffix", "")])
    return [
        prefix + letter + suffix for prefix, suffix, letter in product(prefixes, suffixes, letters)
    ]


def _unigram(model: Fields, is_byte_level: bool) -> spec.Unigram:
    entries = model.get("vocab", list)
    if not entries:
        raise model.refusal("vocab", "it has no tokens. Train the tokenizer first.")
    checked_id(len(entries) - 1, f"the last id of {model.name('vocab')}")
    for index, entry in enumerate(entries):
        if not (type(entry) is list and len(entry) == 2 and _is_scored_piece(*entry)):
            field = f"{model.name('vocab')}[{index}]"
            raise Refusal(field, entry, "it must be a piece and its score, a finite number.")
    pieces = tuple([entry[0] for entry in entries])
    if not is_unicode("".join(pieces)):
        for index, piece in enumerate(pieces):
            typed(piece, str, f"{model.name('vocab')}[{index}]")
    result = spec.Unigram(
        pieces,
        tuple([float(entry[1]) for entry in entries]),
        model.id("unk_id", None),
        model.get("byte_fallback", bool, False),
    )
    if result.unk_id is not None:
        if result.unk_id >= len(pieces):
            raise model.refusal("unk_id", _ADD_UNKNOWN)
    elif not (is_byte_level and all(BYTE_ALPHABET[b] in result.vocab for b in _UTF8_BYTES)):
        raise model.refusal("unk_id", _ADD_UNKNOWN)
    return result


def _is_scored_piece(piece: Any, score: Any) -> bool:
    if type(score) is float:
        return type(piece) is str and math.isfinite(score)
    return type(piece) is str and type(score) is int and abs(score) < 1 << 63


def dump_model(model: spec.Model) -> dict[str, Any]:
    """The inverse of `parse_model`. The format has no place for `BPE.ranks`."""
    dumped = {field.name: getattr(model, field.name) for field in fields(model)}
    if isinstance(model, spec.Unigram):
        scored = zip(dumped.pop("pieces"), dumped.pop("scores"), strict=True)
        dumped["vocab"] = list(map(list, scored))
    else:
        dumped["vocab"] = dict(sorted(model.vocab.items(), key=lambda item: item[1]))
    if isinstance(model, spec.BPE):
        del dumped["ranks"]
        dumped["merges"] = list(map(list, model.merges))
    return {"type": type(model).__name__, **dumped}
