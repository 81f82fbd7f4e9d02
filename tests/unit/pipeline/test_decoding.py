"""A batch that is decoded in chunks."""

import random

import pytest
import tensorflow as tf

from keras_tokenize import limits
from keras_tokenize.runtime import routes
from tests.support.tiny import CLS, A, B, C, lists, word_pieces

WORDS = {A: "a", B: "b", C: "c"}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(routes, "CHUNK_BYTES", 64)


@pytest.mark.parametrize("mode", ["fast", "plain"])
def test_chunks_give_each_row_its_text(mode, monkeypatch):
    monkeypatch.setenv("KERAS_TOKENIZE_RUNTIME", mode)
    rng, tok = random.Random(0), word_pieces()
    rows = [rng.choices([A, B, C, CLS], k=rng.choice([0, 0, 1, 5, 40])) for _ in range(200)]
    for batch in (rows, [[]] * 100, [[A] * 100]):
        expected = [" ".join(WORDS[i] for i in row if i != CLS).encode() for row in batch]
        assert lists(tok.detokenize(batch, skip_special_tokens=True)) == expected
    with pytest.raises(tf.errors.InvalidArgumentError, match="Id 999 is not"):
        tok.detokenize([*rows, [999]], skip_special_tokens=True)


def test_the_limit_is_for_all_chunks_together(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BATCH_BYTES", 1000)
    tok = word_pieces()
    assert lists(tok.detokenize([[A, CLS, B]] * 200, True)) == [b"a b"] * 200
    with pytest.raises(tf.errors.InvalidArgumentError, match="decode to over 1000 bytes"):
        tok.detokenize([[A, CLS, B]] * 400, True)
