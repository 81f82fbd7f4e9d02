"""A `.model` file gives the reference's results, or a `ValueError` that names it."""

import math
import random

import pytest
import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from keras_tokenize import limits, spec
from keras_tokenize.formats.sentencepiece_model import BYTE_PIECES, read_proto, sentencepiece_spec
from tests.support.sentencepiece_models import Piece, charsmap, train, trained, written

LETTERS = [("a", -1), ("b", -2)]
BYTES = [(piece, 0, Piece.BYTE) for piece in BYTE_PIECES]
RULES = charsmap({"x": "a"})


def without_unk():
    model = ModelProto.FromString(written(LETTERS))
    del model.pieces[0]
    return model.SerializeToString()


BROKEN = {
    "empty": b"",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n",
    "not a SentencePiece model": b"<!DOCTYPE html><title>Not found</title>",
    "or it is cut short": written(LETTERS)[:-3],
    "normalizer_spec is missing": ModelProto(pieces=[{"piece": "a"}]).SerializeToString(),
    "must not hold a NUL": written([*LETTERS, ("a\0", -1)]),
    r"pieces\[3\] is 'a': it is a duplicate": written([*LETTERS, ("a", -1)]),
    "must be UTF-8": written([("é", -1)]).replace("é".encode(), b"\xff\xff"),
    "1 to 7999 bytes": written([("", -1)]),
    "7999 bytes": written([("a" * 8000, -1)]),
    "unknown pieces is 0": without_unk(),
    "unknown pieces is 2": written([*LETTERS, ("?", 0, Piece.UNKNOWN)]),
    "score is nan": written([("a", math.nan)], "BPE"),
    "score is -inf": written([("a", -math.inf)]),
    "byte pieces must be absent": written(LETTERS + BYTES),
    "<0x00> to <0xFF>": written(LETTERS + BYTES[1:], trainer={"byte_fallback": True}),
    "precompiled_charsmap .* damaged": written(LETTERS, precompiled_charsmap=RULES[:-40]),
}
UNSUPPORTED = {
    "goes through 'c'": written([*LETTERS, ("ac", -3)], "BPE"),
    "goes through 'ab'": written([*LETTERS, ("ab", -3, Piece.UNUSED)], "BPE"),
    "lowest score": written([("a", 1)]),
}


@pytest.mark.parametrize("cause", BROKEN | UNSUPPORTED)
def test_the_error_names_the_file_and_the_cause(cause, tmp_path):
    path = tmp_path / "spiece.model"
    path.write_bytes((BROKEN | UNSUPPORTED)[cause])
    with pytest.raises(ValueError, match=f"spiece.model: .*{cause}"):
        (read_proto if cause in BROKEN else sentencepiece_spec)(path)


def test_bytes_have_a_limit_too(monkeypatch):
    with pytest.raises(ValueError, match="given: the model is empty"):
        read_proto(b"", source="given")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="larger than 1 MiB"):
        read_proto(bytes(1 << 21))


def test_no_cut_file_loads():
    proto = written(LETTERS)
    assert [piece.piece for piece in read_proto(proto).pieces] == ["<unk>", "a", "b"]
    for size in range(len(proto)):
        with pytest.raises(ValueError, match="SentencePiece model: "):
            read_proto(proto[:size])


def test_a_denormalizer_is_refused(tmp_path):
    (tmp_path / "rules.tsv").write_text("61\t62\n")
    proto = train(denormalization_rule_tsv=str(tmp_path / "rules.tsv"))
    with pytest.raises(ValueError, match="denormalizer_spec.* not supported"):
        sentencepiece_spec(proto)


@pytest.mark.parametrize("name", ["unigram", "unigram-suffix", "bpe"])
def test_roles(name):
    reference = sentencepiece.SentencePieceProcessor(model_proto=trained(name))
    ids = reference.pad_id(), reference.bos_id(), reference.eos_id(), -1, reference.unk_id()
    expected = spec.Roles(*(None if index < 0 else index for index in ids))
    assert sentencepiece_spec(trained(name)).roles == expected


@pytest.mark.parametrize("option", ["add_bos", "add_eos"])
def test_a_missing_control_piece_cannot_be_added(option):
    with pytest.raises(ValueError, match=f"{option} is True: the model has no such"):
        sentencepiece_spec(written(LETTERS), **{option: True})


def test_whatever_loads_also_loads_in_the_reference():
    pieces = [*LETTERS, ("ab", -3), ("<s>", 0, Piece.CONTROL), ("<u>", 0, Piece.USER_DEFINED)]
    rng, loaded = random.Random(0), 0
    for number in range(3000):
        rules = RULES if number % 3 == 0 else b""
        proto = bytearray(
            written(pieces, rng.choice(["BPE", "UNIGRAM"]), precompiled_charsmap=rules)
        )
        proto[rng.randrange(len(proto))] = rng.choice([0, 1, 2, 3, 5, 6, rng.randrange(256)])
        try:
            tokens = sentencepiece_spec(bytes(proto), source="mutant.model").tokens
        except ValueError as error:
            assert str(error).startswith("mutant.model: ")
            continue
        reference = sentencepiece.SentencePieceProcessor(model_proto=bytes(proto))
        assert list(tokens) == reference.id_to_piece(list(range(len(reference))))
        loaded += 1
    assert 300 < loaded < 2700
