"""A SentencePiece `.model` file, as stages that give the ids of `sentencepiece`."""

import math
import os
from collections import Counter
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import sentencepiece
from google.protobuf.message import DecodeError

from keras_tokenize import limits, spec
from keras_tokenize.errors import Refusal, naming, shown
from keras_tokenize.formats.files import FilePath, read_bytes
from keras_tokenize.formats.sentencepiece_schema import ModelProto, Piece, TrainerSpec
from keras_tokenize.formats.tiktoken.rank_file import refuse_rank_file
from keras_tokenize.formats.vocabulary import numbered

Proto = FilePath | bytes

MAX_PIECE_BYTES = 7999
BYTE_PIECES = tuple(f"<0x{byte:02X}>" for byte in range(256))

_DAMAGED = "Download or train the model again."


def read_proto(proto: Proto, source: str | None = None) -> Any:
    """The `ModelProto` in a file or in bytes, if `sentencepiece` would load it.

    Raises:
        ValueError: With `source`, which defaults to the path, and the cause.
    """
    return _parse(*_contents(proto, source))


def sentencepiece_spec(
    proto: Proto, add_bos: bool = False, add_eos: bool = False, source: str | None = None
) -> spec.TokenizerSpec:
    """The tokenizer that encodes and decodes as `sentencepiece` does with this model."""
    data, source = _contents(proto, source)
    model = _parse(data, source)
    pieces = [piece.piece for piece in model.pieces]
    types = [piece.type for piece in model.pieces]

    def ids_of(*kinds: int) -> list[int]:
        return [index for index, kind in enumerate(types) if kind in kinds]

    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    control_ids = {pieces[index]: index for index in ids_of(Piece.CONTROL)}
    user_defined = {pieces[index]: index for index in ids_of(Piece.USER_DEFINED)}
    unk_id = types.index(Piece.UNKNOWN)
    roles = spec.Roles(
        pad=control_ids.get(trainer.pad_piece or "<pad>"),
        start=control_ids.get(trainer.bos_piece or "<s>"),
        end=control_ids.get(trainer.eos_piece or "</s>"),
        unk=unk_id,
    )
    read_model = _MODEL_READERS[trainer.model_type]
    # BPE cuts a user-defined piece out before it starts. Unigram gives it a high score instead.
    added_tokens = tuple(
        spec.AddedToken(index, piece, special=False, normalized=True)
        for piece, index in user_defined.items()
        if read_model is _byte_pair and not (normalizer.escape_whitespaces and " " in piece)
    )
    with naming(source):
        return spec.TokenizerSpec(
            model=read_model(model, pieces, types),
            added_tokens=added_tokens,
            normalizers=(
                spec.SentencePieceNormalizer(
                    normalizer.precompiled_charsmap,
                    tuple(user_defined),
                    normalizer.add_dummy_prefix,
                    normalizer.remove_extra_whitespaces,
                    normalizer.escape_whitespaces,
                    trainer.treat_whitespace_as_suffix,
                ),
            ),
            post_processors=_templates(roles, add_bos, add_eos),
            decoders=(_decoder(model, unk_id, tuple(control_ids.values())),),
            roles=roles,
            reserved_ids=frozenset(ids_of(Piece.CONTROL, Piece.UNKNOWN, Piece.UNUSED, Piece.BYTE)),
            sentencepiece_proto=data,
            source=source,
        )


def _contents(proto: Proto, source: str | None) -> tuple[bytes, str]:
    if isinstance(proto, bytes | bytearray | memoryview):
        return bytes(proto), source or "SentencePiece model"
    return read_bytes(proto), source or os.fspath(proto)


def _parse(data: bytes, source: str) -> Any:
    if not 0 < len(data) <= limits.MAX_FILE_BYTES:
        size = f"larger than {limits.MAX_FILE_BYTES >> 20} MiB" if data else "empty"
        raise ValueError(f"{source}: the model is {size}. Pass the contents of a `.model` file.")
    refuse_rank_file(data, source)
    try:
        model = ModelProto.FromString(data)
    except DecodeError:
        raise ValueError(
            f"{source}: this is not a SentencePiece model, or it is cut short. {_DAMAGED}"
        ) from None
    # A file that is cut between two fields still parses, and this field is written last.
    if not model.HasField("normalizer_spec"):
        raise ValueError(f"{source}: normalizer_spec is missing, so it is cut short. {_DAMAGED}")
    with naming(source):
        _check_pieces(model)
        _check_settings(model)
    return model


def _check_pieces(model: Any) -> None:
    if len(model.pieces) > limits.MAX_ID + 1:
        raise Refusal("the number of pieces", len(model.pieces), f"use {limits.MAX_ID} at most.")
    byte_fallback = model.trainer_spec.byte_fallback
    allows_infinity = model.trainer_spec.model_type != TrainerSpec.UNIGRAM
    seen: set[str] = set()
    for index, entry in enumerate(model.pieces):
        piece, score = entry.piece, entry.score
        if piece == "\0" and byte_fallback:
            entry.type = Piece.UNUSED  # Converters write this piece, and the reference ignores it.
        if not isinstance(piece, str):
            fault = "a piece must be UTF-8"
        elif not 0 < len(piece.encode()) <= MAX_PIECE_BYTES:
            fault = f"a piece must have 1 to {MAX_PIECE_BYTES} bytes"
        elif "\0" in piece and (piece, entry.type) != ("\0", Piece.UNUSED):
            fault = "a piece must not hold a NUL"
        elif piece in seen:
            fault = "it is a duplicate of an earlier piece"
        elif not (math.isfinite(score) or (allows_infinity and math.isinf(score))):
            fault = f"its score is {score}"
        else:
            seen.add(piece)
            continue
        raise Refusal(f"pieces[{index}]", piece, f"{fault}. {_DAMAGED}")

    unknowns = Counter(entry.type for entry in model.pieces)[Piece.UNKNOWN]
    if unknowns != 1:
        raise Refusal("the number of unknown pieces", unknowns, f"it must be 1. {_DAMAGED}")
    byte_pieces = {entry.piece for entry in model.pieces if entry.type == Piece.BYTE}
    if byte_pieces != set(BYTE_PIECES if byte_fallback else ()):
        raise Refusal(
            "trainer_spec.byte_fallback",
            byte_fallback,
            f"the byte pieces must be {'<0x00> to <0xFF>' if byte_fallback else 'absent'}. "
            + _DAMAGED,
        )


def _check_settings(model: Any) -> None:
    if not isinstance(surface := model.trainer_spec.unk_surface, str):
        raise Refusal("trainer_spec.unk_surface", surface, f"it must be UTF-8. {_DAMAGED}")
    for name in ("normalizer_spec", "denormalizer_spec"):
        if charsmap := getattr(model, name).precompiled_charsmap:
            only_charsmap = ModelProto(normalizer_spec={"precompiled_charsmap": charsmap})
            try:
                sentencepiece.SentencePieceNormalizer(model_proto=only_charsmap.SerializeToString())
            except (RuntimeError, ValueError, OSError):
                field = f"{name}.precompiled_charsmap"
                raise Refusal(field, charsmap[:16], f"it is damaged. {_DAMAGED}") from None


def _unigram(model: Any, pieces: list[str], types: list[int]) -> spec.Unigram:
    """An unknown character scores ten below the worst normal piece, so no other may be worse."""
    scores = [piece.score for piece in model.pieces]
    worst = min(
        (s for s, kind in zip(scores, types, strict=True) if kind == Piece.NORMAL), default=1
    )
    if worst > 0:
        raise Refusal("the lowest score", worst, "Unigram needs normal pieces, scored 0 or less.")
    for index, kind in enumerate(types):
        if kind == Piece.USER_DEFINED:
            scores[index] = float(np.float32(0.1 * (len(pieces[index].encode()) - 1)))
        elif kind != Piece.NORMAL:
            scores[index] = 0.0
    unk_id, byte_fallback = types.index(Piece.UNKNOWN), model.trainer_spec.byte_fallback
    return spec.Unigram(tuple(pieces), tuple(scores), unk_id, byte_fallback, float32_sums=True)


def _byte_pair(model: Any, pieces: list[str], types: list[int]) -> spec.BPE:
    """A character model is BPE without merges."""
    trainer = model.trainer_spec
    ranked = _ranked_merges(model, pieces, types) if trainer.model_type == TrainerSpec.BPE else []
    return spec.BPE(
        vocab=numbered(pieces),
        merges=tuple(merge for _, merge in ranked),
        ranks=tuple(rank for rank, _ in ranked),
        unk_token=pieces[types.index(Piece.UNKNOWN)],
        fuse_unk=True,
        byte_fallback=trainer.byte_fallback,
    )


def _words(model: Any, pieces: list[str], types: list[int]) -> spec.SentencePieceWords:
    unk_token, byte_fallback = pieces[types.index(Piece.UNKNOWN)], model.trainer_spec.byte_fallback
    return spec.SentencePieceWords(numbered(pieces), unk_token, byte_fallback)


_MODEL_READERS: dict[int, Callable[[Any, list[str], list[int]], spec.Model]] = {
    TrainerSpec.UNIGRAM: _unigram,
    TrainerSpec.BPE: _byte_pair,
    TrainerSpec.CHAR: _byte_pair,
    TrainerSpec.WORD: _words,
}


def _ranked_merges(
    model: Any, pieces: list[str], types: list[int]
) -> list[tuple[int, tuple[str, str]]]:
    """Any two symbols merge if they spell a piece, and all splits of a piece share its rank."""
    type_of = dict(zip(pieces, types, strict=True))
    # The reference compares the bits of the scores, so 0.0 comes before -0.0.
    scores = [(-piece.score, -math.copysign(1, piece.score)) for piece in model.pieces]
    rank_of = {score: rank for rank, score in enumerate(sorted(set(scores)))}
    mergeable = (Piece.NORMAL, Piece.UNUSED)
    escapes = model.normalizer_spec.escape_whitespaces

    def is_symbol(part: str) -> bool:
        """A character is a symbol whether or not it is a piece."""
        kind = type_of.get(part)
        return kind != Piece.USER_DEFINED if len(part) == 1 else kind in mergeable

    ranked = []
    for index, piece in enumerate(pieces):
        if types[index] not in mergeable or (escapes and " " in piece):
            continue
        for cut in range(1, len(piece)):
            left, right = piece[:cut], piece[cut:]
            if not (is_symbol(left) and is_symbol(right)):
                continue
            for part in (left, right, piece):
                if type_of.get(part) != Piece.NORMAL:
                    reason = f"merging it goes through {shown(part)}, which is not a normal piece. "
                    raise Refusal(f"pieces[{index}]", piece, reason + "Make it one.")
            ranked.append((rank_of[scores[index]], (left, right)))
    return sorted(ranked, key=lambda merge: merge[0])


def _templates(roles: spec.Roles, add_bos: bool, add_eos: bool) -> tuple[spec.PostProcessor, ...]:
    for name, wanted, index in (("add_bos", add_bos, roles.start), ("add_eos", add_eos, roles.end)):
        if wanted and index is None:
            raise Refusal(name, True, "the model has no such control piece. Leave it out.")
    if not (add_bos or add_eos):
        return ()

    def wrapped(name: Literal["A", "B"], type_id: int) -> tuple[Any, ...]:
        def token(wanted: bool, index: int | None) -> list[spec.TemplateToken]:
            return [spec.TemplateToken(index, type_id)] if wanted and index is not None else []

        sequence = spec.TemplateSequence(name, type_id)
        return (*token(add_bos, roles.start), sequence, *token(add_eos, roles.end))

    return (spec.TemplateProcessing(wrapped("A", 0), wrapped("A", 0) + wrapped("B", 1)),)


def _decoder(model: Any, unk_id: int, control_ids: tuple[int, ...]) -> spec.SentencePieceDecoder:
    if charsmap := model.denormalizer_spec.precompiled_charsmap:
        reason = "denormalization is not supported. Clear this field to decode without it."
        raise Refusal("denormalizer_spec.precompiled_charsmap", charsmap[:16], reason)
    trainer, normalizer = model.trainer_spec, model.normalizer_spec
    leading_spaces: Literal["none", "first", "all"] = "none"
    if normalizer.remove_extra_whitespaces:
        leading_spaces = "all"
    elif normalizer.add_dummy_prefix:
        leading_spaces = "first"
    return spec.SentencePieceDecoder(
        unk_id, trainer.unk_surface, control_ids, trainer.byte_fallback, leading_spaces
    )
