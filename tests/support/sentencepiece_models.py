"""Small SentencePiece models, trained or written by hand."""

import functools
import inspect
import io
import random
import textwrap

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from tests.support.material import HARD_TEXTS

Piece = ModelProto.SentencePiece

LINES = inspect.getsource(textwrap).splitlines()
SYMBOLS = ["<sep>", "<se", "(", "e\u0301", "ﬁx", "▁▁", "a b", "\n"]
TRAINED = {
    "unigram": {},
    "unigram-symbols": {"user_defined_symbols": SYMBOLS, "control_symbols": ["<cls>", "~"]},
    "unigram-bytes": {
        "byte_fallback": True,
        "normalization_rule_name": "nfkc_cf",
        "split_by_whitespace": False,
        "add_dummy_prefix": False,
    },
    "unigram-suffix": {"treat_whitespace_as_suffix": True, "unk_surface": "?", "pad_id": 3},
    "bpe": {"model_type": "bpe"},
    "bpe-symbols": {
        "model_type": "bpe",
        "user_defined_symbols": SYMBOLS,
        "control_symbols": ["<cls>"],
    },
    "bpe-bytes": {
        "model_type": "bpe",
        "byte_fallback": True,
        "normalization_rule_name": "identity",
        "remove_extra_whitespaces": False,
        "allow_whitespace_only_pieces": True,
        "split_digits": True,
    },
    "bpe-suffix": {
        "model_type": "bpe",
        "treat_whitespace_as_suffix": True,
        "split_by_whitespace": False,
    },
    "char": {"model_type": "char", "user_defined_symbols": ["<sep>"]},
    "word": {"model_type": "word", "user_defined_symbols": ["<sep>", "▁the▁", "▁ﬁx"]},
    "word-bytes": {
        "model_type": "word",
        "byte_fallback": True,
        "remove_extra_whitespaces": False,
        "treat_whitespace_as_suffix": True,
    },
}


@functools.cache
def trained(name):
    return train(**TRAINED[name])


def train(**options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(LINES + ["é中한ｶ <sep> ﬁx"] * 3),
        model_writer=model,
        vocab_size=600,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def written(pieces, model_type="UNIGRAM", trainer=None, **normalizer):
    """`pieces` are `(piece, score)` or `(piece, score, type)`, and follow `<unk>`."""
    model = ModelProto(
        trainer_spec=TrainerSpec(model_type=model_type, **trainer or {}),
        normalizer_spec={"name": "written", **normalizer},
    )
    for piece, score, *kind in [("<unk>", 0, Piece.UNKNOWN), *pieces]:
        model.pieces.add(piece=piece, score=score, type=kind[0] if kind else Piece.NORMAL)
    return model.SerializeToString()


def charsmap(rules):
    normalizer = sentencepiece.SentencePieceNormalizer(norm_map=list(rules.items()))
    model = ModelProto.FromString(normalizer.serialized_model_proto())
    return model.normalizer_spec.precompiled_charsmap


def mixtures(fragments, count, seed=0, longest=8):
    """Seeded byte strings that are joined from `fragments`."""
    fragments = [part if isinstance(part, bytes) else part.encode() for part in fragments]
    rng = random.Random(seed)
    return [b"".join(rng.choices(fragments, k=rng.randint(0, longest))) for _ in range(count)]


ODD_FRAGMENTS = [
    *"   ▁\t\n\x00\x01\ufffd\u3000\u00a8\u0301\u0302\u0338aex<(~ﬁｶﾞ\u1112\u1161\u11ab中😀",
    *[*SYMBOLS, "<cls>", "<unk>", "<s>", "</s>", "<0x41>", "the", "ing"],
    *[b"\xe2", b"\x96", b"\x81", b"\xff", b"\xed\xa0\x80", b"\xf0\x9f"],
]
ODD_TEXTS = [text.encode() for text in HARD_TEXTS] + mixtures(ODD_FRAGMENTS, 1500)
