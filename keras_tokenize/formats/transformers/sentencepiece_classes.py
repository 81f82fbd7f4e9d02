"""The pipelines of the classes that read a SentencePiece `.model`.

Each rebuilds the model from `tokenizers` stages, some with the pieces renumbered, so their ids are
not always those of `sentencepiece`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import naming
from keras_tokenize.formats import vocabulary
from keras_tokenize.formats.fields import typed
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.prefix_space import DROP_FIRST_SPACE, Scheme
from keras_tokenize.formats.sentencepiece_model import Piece, read_proto
from keras_tokenize.formats.tokenizer_json.scores import read_score
from keras_tokenize.formats.transformers.configs import Configs, Token, plain
from keras_tokenize.formats.transformers.settings import NO_ACCENTS
from keras_tokenize.formats.transformers.tokenizer_classes import GENERIC
from keras_tokenize.formats.transformers.vocab_classes import Pipelines

_Scored = list[tuple[str, float]]


def _replace(old: str, new: str, is_regex: bool = False) -> spec.Replace:
    return spec.Replace(spec.Pattern(old, is_regex), new)


_STRAIGHT_QUOTES = (_replace("``", '"'), _replace("''", '"'))


class _ModelFile:
    """Reading one makes its control pieces the configs' additional special tokens."""

    def __init__(self, folder: Folder, configs: Configs, usual_name: str) -> None:
        models = folder.sentencepiece_models()
        only_model = models if len(models) == 1 else []
        self.path = folder.require("tokenizer.model", usual_name, *only_model)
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

    def unigram(
        self,
        scored: _Scored,
        unk_id: int,
        prefix_space: bool = True,
        normalizers: Sequence[spec.Normalizer] = (),
    ) -> spec.TokenizerSpec:
        metaspace = spec.Metaspace(prepend_scheme="always" if prefix_space else "never")
        pieces, scores = zip(*scored, strict=True)
        return spec.TokenizerSpec(
            spec.Unigram(pieces, scores, unk_id),
            normalizers=(*normalizers, *self.normalizers),
            pre_tokenizers=(spec.WhitespaceSplit(), metaspace),
            decoders=(metaspace,),
            source=self.path,
        )


def _unscored(configs: Configs, *keys: str) -> _Scored:
    return [(configs.content(key), 0.0) for key in keys]


def _prefix_space(configs: Configs) -> bool:
    return configs.settings.get("add_prefix_space", bool, True)


def _t5(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    file = _ModelFile(folder, configs, "spiece.model")
    sentinels = configs.sentinels()
    configs.additional += map(plain, sentinels)
    return file.unigram(file.scored + [(token, 0.0) for token in reversed(sentinels)], unk_id=2)


def _albert(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    file, settings = _ModelFile(folder, configs, "spiece.model"), configs.settings
    steps: list[spec.Normalizer] = [*_STRAIGHT_QUOTES]
    if not settings.get("keep_accents", bool, False):
        steps += NO_ACCENTS
    if settings.get("do_lower_case", bool, True):
        steps.append(spec.Lowercase())
    return file.unigram(file.scored, 1, _prefix_space(configs), steps)


def _xlnet(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    file = _ModelFile(folder, configs, "spiece.model")
    configs.restyle("mask", lstrip=True)
    steps: list[spec.Normalizer] = [*_STRAIGHT_QUOTES, *NO_ACCENTS]
    if configs.settings.get("do_lower_case", bool, False):
        steps.append(spec.Lowercase())
    return file.unigram(file.scored, file.proto.trainer_spec.unk_id, normalizers=steps)


def _xlm_roberta(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """fairseq puts four tokens where the model has three, which shifts every other id by one."""
    file = _ModelFile(folder, configs, "sentencepiece.bpe.model")
    first, last = _unscored(configs, "bos", "pad", "eos", "unk"), _unscored(configs, "mask")
    return file.unigram(first + file.scored[3:] + last, 3, _prefix_space(configs))


def _camembert(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    file = _ModelFile(folder, configs, "sentencepiece.bpe.model")
    configs.restyle("mask", lstrip=True)
    pad, unk, mask = _unscored(configs, "pad", "unk", "mask")
    first = [("<s>NOTUSED", 0.0), pad, ("</s>NOTUSED", 0.0), unk, ("<unk>NOTUSED", -100.0)]
    return file.unigram([*first, *file.scored[1:], mask], first.index(unk), _prefix_space(configs))


def _halves(token: str, parts: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for cut in range(1, len(token)):
        if token[:cut] in parts and token[cut:] in parts:
            yield token[:cut], token[cut:]


def _llama(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """Merges rank by the id that they make, whatever its score."""
    file = _ModelFile(folder, configs, "tokenizer.model")
    configs.additional = file.tokens(Piece.CONTROL, Piece.USER_DEFINED)
    vocab = vocabulary.numbered(piece for piece, _ in file.scored)
    merges = tuple(merge for token in vocab for merge in _halves(token, vocab))
    scheme: Scheme = "never"
    decoders: tuple[spec.Decoder, ...] = (_replace("▁", " "), spec.ByteFallback(), spec.Fuse())
    if _prefix_space(configs):
        scheme = "always" if configs.settings.get("legacy", bool, False) else "first"
        decoders += (DROP_FIRST_SPACE,)
    return spec.TokenizerSpec(
        spec.BPE(vocab, merges, fuse_unk=True, byte_fallback=True),
        pre_tokenizers=(spec.Metaspace(prepend_scheme=scheme, split=False),),
        decoders=decoders,
        source=file.path,
    )


def _generic(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """Follows the model's own settings."""
    file = _ModelFile(folder, configs, "tokenizer.model")
    trainer, rules = file.proto.trainer_spec, file.proto.normalizer_spec
    for key in ("bos", "eos", "unk"):
        if getattr(trainer, f"{key}_id") >= 0:
            configs.named.setdefault(key, plain(_piece(file, key)))
    model, pieces = _generic_model(file, configs)
    is_legacy = bool(configs.settings.values.get("legacy", True))

    normalizers: list[spec.Normalizer] = [*file.normalizers]
    pre_tokenizers: list[spec.PreTokenizer] = []
    decoders: list[spec.Decoder] = [_replace("▁", " ")]
    if rules.remove_extra_whitespaces:
        normalizers += [_replace(r"\A +| +\z", "", True), _replace(" {2,}", " ", True)]
    if rules.escape_whitespaces:
        normalizers.append(_replace(" ", "▁"))
    if trainer.byte_fallback:
        decoders.append(spec.ByteFallback())
    if trainer.byte_fallback or rules.add_dummy_prefix:
        decoders.append(spec.Fuse())
    if rules.add_dummy_prefix:
        configs.added = {i: replace(t, normalized=False) for i, t in configs.added.items()}
        normalizers += [_replace(r"\A▁", "▁▁", True)] if is_legacy else []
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
    "Albert": _albert,
    "Camembert": _camembert,
    GENERIC: _generic,
    "Llama": _llama,
    "T5": _t5,
    "XLMRoberta": _xlm_roberta,
    "XLNet": _xlnet,
}
