"""The native BPE model on made-up merge lists, against a naive BPE and against `tokenizers`."""

import itertools

import pytest
import tensorflow as tf
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_tokenize import spec
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.bpe import BPE
from keras_tokenize.text import Text
from tests.support.made_up_merges import (
    merge_lists,
    rows,
    words_over,
)


def test_a_local_minimum_waits_for_an_earlier_merge():
    vocab = {token: index for index, token in enumerate(["a", "b", "c", "d", "cd", "bcd", "ab"])}
    model = BPE(spec.BPE(vocab, (("c", "d"), ("b", "cd"), ("a", "b"))), Spelling())
    ids = model.encode(Text.from_strings(tf.constant(["abcd"])), spans=False).ids
    assert ids.numpy().tolist() == [vocab["a"], vocab["bcd"]]


@pytest.mark.parametrize(
    ("units", "options"),
    [
        ([*"aé#"], {}),
        ([*"aé#", "<unk>"], {"unk_token": "<unk>"}),
        ([*"aé#", "<unk>"], {"unk_token": "<unk>", "fuse_unk": True}),
        ([*"aé#", "<0x7A>"], {"byte_fallback": True}),
        ([*"aé/", "a/", "é/", "//"], {"end_of_word_suffix": "/"}),
        ([*"aé", "a/", "é/"], {"end_of_word_suffix": "/"}),
        ([*"aé#", "##a", "##é", "###"], {"continuing_subword_prefix": "##"}),
    ],
)
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_options_give_the_references_ids_and_spans(units, options, data):
    prefix = options.get("continuing_subword_prefix", "")
    vocab, merges = data.draw(merge_lists(units, len(prefix)))
    if any(len(right[: len(prefix)].encode()) != len(prefix) for _, right in merges):
        merges = tuple(merge for merge in merges if merge[1].startswith(prefix))
    for byte in range(256 if options.get("byte_fallback") else 0):
        vocab.setdefault(f"<0x{byte:02X}>", len(vocab))
    reference = tokenizers.models.BPE(vocab, list(merges), **options)
    model = BPE(spec.BPE(vocab, merges, **options), Spelling())
    words = words_over([*"aaéé#/z中😀", *vocab][:40], 60)

    def check(tokens, words):
        columns = (rows(tokens, column) for column in (tokens.ids, tokens.starts, tokens.ends))
        bases = itertools.accumulate((len(word.encode()) for word in words), initial=0)
        for word, base, ids, starts, ends in zip(words, bases, *columns, strict=False):
            found = [(i, (s - base, e - base)) for i, s, e in zip(ids, starts, ends, strict=True)]
            assert found == [(token.id, token.offsets) for token in reference.tokenize(word)], word

    check(model.encode(Text.from_strings(tf.constant(words)), spans=True), words)
    known = words_over([*"aaéé#", *(token for token in vocab if set(token) <= {*"aé#"})], 30)
    for few in (words, known) if model.takes_few_words else ():
        tokens, are_right = model.encode_few(tf.constant(few), spans=True)
        if are_right:
            check(tokens, few)
    for word, index in model.whole_words().items():
        assert [token.id for token in reference.tokenize(word.decode())] == [index]
