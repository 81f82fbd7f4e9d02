import itertools
import random

import pytest
import sentencepiece
import tensorflow as tf

from keras_tokenize.formats.sentencepiece_model import BYTE_PIECES, sentencepiece_spec
from keras_tokenize.stages.decoders import Decoder
from tests.support.sentencepiece_models import Piece, written

PIECES = [
    *((piece, -1) for piece in ["▁", "▁▁", "▁a", "b▁", "a▁b", " c", "é"]),
    ("<s>", 0, Piece.CONTROL),
    ("▁<u>", 0, Piece.USER_DEFINED),
    ("▁old", 0, Piece.UNUSED),
]
BYTES = [(piece, 0, Piece.BYTE) for piece in BYTE_PIECES]
FIRST_BYTE = len(PIECES) + 1
CONTROL = 8


def decode(proto, rows, skip_special_tokens=False, raw_bytes=False):
    ids = tf.constant(list(itertools.chain(*rows)), tf.int32)
    splits = tf.constant([0, *itertools.accumulate(map(len, rows))])
    texts = Decoder(sentencepiece_spec(proto))(ids, splits, skip_special_tokens, raw_bytes)
    return texts.numpy().tolist()


@pytest.mark.parametrize("surface", [{}, {"unk_surface": ""}, {"unk_surface": "▁?"}], ids=str)
@pytest.mark.parametrize("byte_fallback", [False, True])
def test_decodes_as_the_reference_does(byte_fallback, surface):
    ids = list(range(FIRST_BYTE))
    if byte_fallback:
        ids += [FIRST_BYTE + byte for byte in b" \0\xc3\xc3\xa9\xa9\xe2\x96\x81\xf0"]
    rng = random.Random(0)
    rows = [rng.choices(ids, k=rng.randint(0, 6)) for _ in range(3000)]
    for dummy, remove in itertools.product([False, True], repeat=2):
        proto = written(
            PIECES + BYTES * byte_fallback,
            trainer={"byte_fallback": byte_fallback, **surface},
            add_dummy_prefix=dummy,
            remove_extra_whitespaces=remove,
        )
        reference = sentencepiece.SentencePieceProcessor(model_proto=proto)
        assert decode(proto, rows) == [reference.decode(row).encode() for row in rows]
        ordinary = [[index for index in row if index not in (0, CONTROL)] for row in rows]
        assert decode(proto, rows, True) == [reference.decode(row).encode() for row in ordinary]


def test_raw_bytes_empty_batches_and_unknown_ids():
    proto = written(PIECES + BYTES, trainer={"byte_fallback": True})
    assert decode(proto, [[3, FIRST_BYTE + 0xFF, 3]], raw_bytes=True) == [b"a\xff a"]
    assert decode(proto, []) == []
    assert decode(proto, [[], []]) == [b"", b""]
    with pytest.raises(tf.errors.InvalidArgumentError, match="Id 999 "):
        decode(proto, [[999]])
