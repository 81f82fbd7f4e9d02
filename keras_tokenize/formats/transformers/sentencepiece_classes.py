"""The pipelines of the classes that read a SentencePiece `.model`.

Each rebuilds the model from `tokenizers` stages, some with the pieces renumbered, so their ids are
not always those of `sentencepiece`. Most are described in `model_classes`. Llama's and the generic
class are code, because their stages depend on several settings at once.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import vocabulary
from keras_tokenize.formats.fields import typed
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.prefix_space import DROP_FIRST_SPACE, Scheme
from keras_tokenize.formats.sentencepiece_model import Piece, read_proto
from keras_tokenize.formats.tokenizer_json.scores import read_score
from keras_tokenize.formats.transformers.configs import Configs, Token, plain
from keras_tokenize.formats.transformers.model_classes import (
    CLASSES,
    FROM_BYTES,
    Charsmap,
    If,
    ModelClass,
    replacing,
)
from keras_tokenize.formats.transformers.tokenizer_classes import GENERIC
from keras_tokenize.formats.transformers.vocab_classes import Pipelines

_Scored = list[tuple[str, float]]


class _ModelFile:
    """Reading one makes its control pieces the configs' additional special tokens."""

    def __init__(self, folder: Folder, configs: Configs, usual_name: str) -> None:
        models = folder.sentencepiece_models()
        only_model = models if len(models) == 1 else []
        self.path = folder.require("tokenizer.model", usual_name, *only_model, called=usual_name)
        self.proto = read_proto(self.path)
        self.scored: _Scored = [(entry.piece, entry.score) for entry in self.proto.pieces]
        charsmap = self.proto.normalizer_spec.precompiled_charsmap
        self.normalizers = (spec.Precompiled(charsmap),) if charsmap else ()
        configs.additional = self.tokens(Piece.CONTROL)

    def ids(self, *kinds: int) -> list[int]:
        return [index for index, entry in enumerate(self.proto.pieces) if entry.type in kinds]

    def tokens(self, *kinds: int) -> list[Token]:
        entries = (self.proto.pieces[index] for index in self.ids(*kinds))
        return [Token(e.piece, e.type == Piece.CONTROL, normalized=False) for e in entries]

    def merges_by_id(self) -> vocabulary.Merges:
        """Merges rank by the id that they make, whatever its score."""
        pieces = dict(self.scored)
        return tuple(merge for piece in pieces for merge in _halves(piece, pieces))


def _described(described: ModelClass, folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    file = _ModelFile(folder, configs, described.file)
    configs.restyle("mask", **dict.fromkeys(described.mask, True))
    scored = [entry for part in described.layout.split() for entry in _entries(part, file, configs)]
    configs.additional = [
        token for group in described.further.split() for token in _GROUPS[group](file, configs)
    ]
    metaspace = _stages(described.metaspace, file, configs)
    return spec.TokenizerSpec(
        _model(described, scored, file, configs),
        normalizers=_stages(described.normalizers, file, configs),
        pre_tokenizers=_stages(described.pre_tokenizers, file, configs) + metaspace,
        decoders=described.decoders + metaspace,
        source=file.path,
    )


def _pegasus_masks(configs: Configs) -> list[str]:
    """Release 5 may swap these two or drop one, and then its ids are not the model's."""
    if configs.settings.values.get("mask_token_sent", "") is None:
        return []
    return [configs.settings.get("mask_token_sent", str, "<mask_1>"), configs.content("mask")]


_GROUPS: dict[str, Callable[[_ModelFile, Configs], Iterable[Token]]] = {
    "controls": lambda file, _: file.tokens(Piece.CONTROL),
    "symbols": lambda file, _: file.tokens(Piece.CONTROL, Piece.USER_DEFINED),
    "languages": lambda _, configs: map(plain, configs.languages()),
    "masks": lambda _, configs: map(plain, _pegasus_masks(configs)),
    "reserved": lambda _, configs: map(plain, configs.reserved()),
    "sentinels": lambda _, configs: map(plain, reversed(configs.sentinels())),
}


def _entries(part: str, file: _ModelFile, configs: Configs) -> _Scored:
    """The tokens and scores that one part of a `ModelClass.layout` stands for."""
    if part.endswith(":"):
        return file.scored[int(part[:-1]) :]
    name, _, score = part.partition("=")
    if name in _GROUPS:
        contents = [token.content for token in _GROUPS[name](file, configs)]
    else:
        contents = [configs.content(name) if name.isalpha() else name]
    return [(content, float(score or 0)) for content in contents]


def _stages(described: Iterable[Any], file: _ModelFile, configs: Configs) -> tuple[Any, ...]:
    stages: list[Any] = []
    for entry in described:
        if isinstance(entry, If):
            is_on = configs.settings.get(entry.setting, bool, entry.default)
            stages += entry.then if is_on else entry.otherwise
        elif isinstance(entry, Charsmap):
            stages += (*file.normalizers, *entry.then) if file.normalizers else entry.otherwise
        else:
            stages.append(entry)
    return tuple(stages)


def _model(
    described: ModelClass, scored: _Scored, file: _ModelFile, configs: Configs
) -> spec.Model:
    pieces, scores = zip(*scored, strict=True)
    if described.model != "Unigram":
        return spec.BPE(
            vocabulary.numbered(dict.fromkeys(pieces)),
            file.merges_by_id(),
            configs.content("unk"),
            fuse_unk=True,
            byte_fallback=described.model == "BPE with bytes",
        )
    return spec.Unigram(pieces, scores, _unknown_id(described, scored, file, configs))


def _unknown_id(described: ModelClass, scored: _Scored, file: _ModelFile, configs: Configs) -> int:
    if isinstance(described.unk_id, int):
        return described.unk_id
    if described.unk_id == "named":
        if (entry := (configs.content("unk"), 0.0)) in scored:
            return scored.index(entry)
        if scored != file.scored:
            raise Refusal("unk_token", entry[0], "the vocabulary lacks it. Name one that it has.")
    return file.proto.trainer_spec.unk_id


def _halves(token: str, parts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for cut in range(1, len(token)):
        if token[:cut] in parts and token[cut:] in parts:
            yield token[:cut], token[cut:]


def _llama(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    file = _ModelFile(folder, configs, "tokenizer.model")
    configs.additional = file.tokens(Piece.CONTROL, Piece.USER_DEFINED)
    vocab = vocabulary.numbered(piece for piece, _ in file.scored)
    scheme: Scheme = "never"
    decoders: tuple[spec.Decoder, ...] = FROM_BYTES
    if configs.settings.get("add_prefix_space", bool, True):
        scheme = "always" if configs.settings.get("legacy", bool, False) else "first"
        decoders += (DROP_FIRST_SPACE,)
    return spec.TokenizerSpec(
        spec.BPE(vocab, file.merges_by_id(), fuse_unk=True, byte_fallback=True),
        pre_tokenizers=(spec.Metaspace(prepend_scheme=scheme, split=False),),
        decoders=decoders,
        source=file.path,
    )


def _generic(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """Follows the model's own settings."""
    if not folder.sentencepiece_models():
        folder.require("tokenizer.json")  # That is the file that such a folder has usually lost.
    file = _ModelFile(folder, configs, "tokenizer.model")
    trainer, rules = file.proto.trainer_spec, file.proto.normalizer_spec
    for key in ("bos", "eos", "unk"):
        if getattr(trainer, f"{key}_id") >= 0:
            configs.named.setdefault(key, plain(_piece(file, key)))
    model, pieces = _generic_model(file, configs)
    is_legacy = bool(configs.settings.values.get("legacy", True))

    normalizers: list[spec.Normalizer] = [*file.normalizers]
    pre_tokenizers: list[spec.PreTokenizer] = []
    decoders: list[spec.Decoder] = [replacing("▁", " ")]
    if rules.remove_extra_whitespaces:
        normalizers += [replacing(r"\A +| +\z", "", True), replacing(" {2,}", " ", True)]
    if rules.escape_whitespaces:
        normalizers.append(replacing(" ", "▁"))
    if trainer.byte_fallback:
        decoders.append(spec.ByteFallback())
    if trainer.byte_fallback or rules.add_dummy_prefix:
        decoders.append(spec.Fuse())
    if rules.add_dummy_prefix:
        configs.added = {i: replace(t, normalized=False) for i, t in configs.added.items()}
        normalizers += [replacing(r"\A▁", "▁▁", True)] if is_legacy else []
        pre_tokenizers.append(spec.Metaspace("▁", "always" if is_legacy else "first", split=False))
        decoders.append(DROP_FIRST_SPACE)
    if user_defined := [pieces[index] for index in file.ids(Piece.USER_DEFINED)]:
        pattern = "|".join(map(re.escape, sorted(user_defined, key=len, reverse=True)))
        pre_tokenizers.append(spec.Split(spec.Pattern(pattern, is_regex=True), "Isolated"))
    return spec.TokenizerSpec(
        model, (), tuple(normalizers), tuple(pre_tokenizers), (), tuple(decoders), source=file.path
    )


def _piece(file: _ModelFile, key: str) -> str:
    with naming(file.path):
        piece = getattr(file.proto.trainer_spec, f"{key}_piece")
        default = {"bos": "<s>", "eos": "</s>", "unk": "<unk>"}[key]
        return typed(piece or default, str, f"trainer_spec.{key}_piece")


def _generic_model(file: _ModelFile, configs: Configs) -> tuple[spec.Model, Sequence[str]]:
    trainer = file.proto.trainer_spec
    pieces, scores = zip(*file.scored, strict=True)
    if trainer.model_type == trainer.UNIGRAM:
        scores = tuple(read_score(repr(score)) for score in scores)  # The class copies via JSON.
        return spec.Unigram(pieces, scores, trainer.unk_id, trainer.byte_fallback), pieces
    # An added token that states the id of a piece renames it.
    kept = {piece for index, piece in enumerate(pieces) if index not in configs.added}
    names = {i: token.content for i, token in configs.added.items() if token.content not in kept}
    renamed = [names.get(index, piece) for index, piece in enumerate(pieces)]
    ranks = {renamed[index]: (-scores[index], index) for index in file.ids(Piece.NORMAL)}
    by_rank = sorted(ranks, key=ranks.__getitem__)
    model = spec.BPE(
        vocabulary.numbered(renamed),
        tuple(merge for token in by_rank for merge in _halves(token, ranks)),
        _piece(file, "unk"),
        fuse_unk=True,
        byte_fallback=trainer.byte_fallback,
        ignore_merges=bool(file.ids(Piece.USER_DEFINED)),
    )
    return model, renamed


PIPELINES: Pipelines = {
    **{name: partial(_described, described) for name, described in CLASSES.items()},
    GENERIC: _generic,
    "Llama": _llama,
}
