import itertools

import pytest
import sentencepiece
import tensorflow as tf

from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.stages.normalizers.sentencepiece import SentencePieceNormalizer
from keras_tokenize.text import Text
from tests.support.material import CODE_POINTS
from tests.support.sentencepiece_models import (
    ODD_TEXTS,
    Piece,
    charsmap,
    mixtures,
    trained,
    written,
)
from tests.support.texts import numbered

RULES = {
    "a": "b",
    "ab": "x  y",
    "aba": "  ",
    "ba": " c ",
    "d": "",
    "\t": " ",
    "\r": " ",
    "\r\n": "\n",
    " e": "E",
    "éé": "▁",
    "é😀": "é",
    "😀a": "▁ ",
    "\ufffd": "?",
    "<s>x": "!",
}
SYMBOLS = ["<s>", "<s>  >", "b", "\t\t", "  f"]


def normalize(proto, texts, track_origin=False):
    (spec,) = sentencepiece_spec(proto).normalizers
    text = numbered(texts) if track_origin else Text.from_strings(tf.constant(texts, tf.string))
    return SentencePieceNormalizer(spec)(text)


def assert_normalizes_alike(proto, texts, space="▁"):
    reference = sentencepiece.SentencePieceProcessor(model_proto=proto)
    expected = [reference.normalize(text).replace(space.encode(), b" ") for text in texts]
    for track_origin in (False, True):
        result = normalize(proto, texts, track_origin)
        found = result.strings().numpy().tolist()
        assert [row for row in zip(texts, found, expected, strict=True) if row[1] != row[2]] == []
    rows = tf.RaggedTensor.from_row_splits(result.origin, result.bounds).to_list()
    start = 0
    for text, origins in zip(texts, rows, strict=True):
        assert origins == sorted(origins)
        assert all(start <= origin < start + len(text) for origin in origins)
        start += len(text)


@pytest.mark.parametrize("symbols", [[], SYMBOLS], ids=["plain", "symbols"])
@pytest.mark.parametrize("rules", [{}, RULES], ids=["identity", "rules"])
def test_every_combination_of_options(rules, symbols):
    texts = mixtures([*"    ▁\nbef>", *RULES, *SYMBOLS, b"\xe2", b"\x96\x81"], 600, longest=5)
    pieces = [("x", -1), *((symbol, 0, Piece.USER_DEFINED) for symbol in symbols)]
    for dummy, remove, escape, suffix in itertools.product([False, True], repeat=4):
        proto = written(
            pieces,
            trainer={"treat_whitespace_as_suffix": suffix},
            precompiled_charsmap=charsmap(rules) if rules else b"",
            add_dummy_prefix=dummy,
            remove_extra_whitespaces=remove,
            escape_whitespaces=escape,
        )
        assert_normalizes_alike(proto, texts, "▁" if escape else " ")


@pytest.mark.parametrize("name", ["unigram-symbols", "unigram-bytes"])
def test_built_in_rules(name):
    assert_normalizes_alike(trained(name), ODD_TEXTS)


@pytest.mark.parametrize("texts", [[], [b""], [b"", b" ", b""], [b"a\tb", b"\x01"]])
def test_empty_and_ascii_batches(texts):
    assert_normalizes_alike(trained("unigram"), texts)


@pytest.mark.exhaustive
def test_every_code_point():
    texts = [f"{c}a{c}\u0301 {c}".encode() for c in CODE_POINTS]
    assert_normalizes_alike(trained("unigram"), texts)


def test_origin_covers_a_whole_key():
    result = normalize(trained("unigram"), ["  e\u0301  ﬁ "], track_origin=True)
    assert result.strings().numpy().tolist() == [" é fi".encode()]
    assert result.origin.numpy().tolist() == [2, 2, 4, 5, 7, 9]


def test_keys_that_the_reference_overlooks_are_refused():
    symbols = [("=" * length, 0, Piece.USER_DEFINED) for length in range(1, 66)]
    with pytest.raises(ValueError, match="64 others are prefixes"):
        normalize(written([("x", -1), *symbols]), [])
