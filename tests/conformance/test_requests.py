"""Batches of the size that a server sees. They take routes that large batches never reach."""

import functools

import pytest
import tensorflow as tf
from tensorflow.python.framework import op_callbacks

from tests.conformance import report
from tests.support.families import FAMILIES, WITH_TOKENIZERS
from tests.support.material import PROSE, SHORT_TEXTS, nearly_plain_texts

# Each has other rewrites or another model.
_DISTINCT = ["RoBERTa", "Llama 3", "Mistral", "BERT uncased", "T5", "cl100k", "T5 .model"]
_NAMES = [
    pytest.param(name, marks=() if name in _DISTINCT else pytest.mark.exhaustive)
    for name in FAMILIES
]
_REQUEST = (
    "Serving a tokenizer shouldn't cost much: Anneliese measured 32 requests, then went home."
)


@functools.lru_cache(maxsize=1)
def loaded(name):
    return report.load(FAMILIES[name]())


def requests():
    texts = [*SHORT_TEXTS, *nearly_plain_texts(800), *PROSE[:100]]
    yield from ([text] for text in texts)
    yield from (texts[at : at + 3] for at in range(0, len(texts), 5))
    yield from (["", *PROSE[at : at + 32], ""] for at in range(0, 640, 32))


@pytest.mark.parametrize("name", _NAMES)
def test_ids_and_offsets(name):
    family, tokenizer = FAMILIES[name](), loaded(name)
    for number, texts in enumerate(requests()):
        assert report.differing_ids(tokenizer, family, texts)[0] == []
        if name in WITH_TOKENIZERS and number % 4 == 0:
            assert report.differing_offsets(tokenizer, family, texts) == []


def test_invalid_bytes_give_the_ids_that_they_give_in_a_large_batch():
    tokenizer, halves = loaded("RoBERTa"), ["é".encode()[:1], "é".encode()[1:], b"a\xffb"]
    small = [b"caf" + halves[0], halves[1] + b" au lait", halves[2]]
    large = tokenizer([*small, *(line.encode() for line in PROSE[:500])]).to_list()
    assert tokenizer(small[:2]).to_list() + tokenizer(small[2:]).to_list() == large[:3]


# A request's time is its number of ops, and counting them needs no clock.
@pytest.mark.parametrize(
    ("name", "budget"),
    [("RoBERTa", 140), ("Llama 3", 155), ("Mistral", 160), ("BERT uncased", 150), ("T5", 180)],
)
def test_one_short_text_stays_within_its_budget_of_ops(name, budget):
    pipeline, texts, ops = loaded(name).pipeline, tf.constant([_REQUEST]), []

    def count(kind, *_, **__):
        ops.append(kind)

    op_callbacks.add_op_callback(count)
    try:
        tokens = pipeline.templates.single(pipeline.encode_chunk(texts, None, False))
    finally:
        op_callbacks.remove_op_callback(count)
    assert [tokens.ids.numpy().tolist()] == FAMILIES[name]().ids([_REQUEST])
    assert 0 < len(ops) <= budget
