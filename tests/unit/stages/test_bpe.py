"""The native BPE model on made-up merge lists, against a naive BPE and against `tokenizers`."""

import itertools
import random

import pytest
import tensorflow as tf
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_tokenize import spec
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.bpe import BPE
from keras_tokenize.text import Text
from tests.support.naive_bpe import naive_bpe


@st.composite
def merge_lists(draw, units="abc", skip=0):
    """Trained order, a few merges out of place, or any order; some tokens have several merges."""
    tokens, merges = list(units), []
    for _ in range(draw(st.integers(0, 25))):
        left = draw(st.sampled_from(tokens))
        right = draw(st.sampled_from([token for token in tokens if len(token) > skip]))
        if len(left + right) <= 12:
            merges.append((left, right))
            tokens.append(left + right[skip:])
    order = draw(st.sampled_from(["trained", "swapped", "any"]))
    if order == "swapped" and merges:
        for at in draw(st.lists(st.integers(0, len(merges) - 1), max_size=3)):
            merges.insert(draw(st.integers(0, at)), merges.pop(at))
    merges = draw(st.permutations(merges)) if order == "any" else merges
    return {token: index for index, token in enumerate(dict.fromkeys(tokens))}, tuple(merges)


def words_over(parts, count, seed=0):
    rng = random.Random(seed)
    return [
        "".join(rng.choices(parts, k=rng.randint(1, 6))) * rng.randint(1, 2) for _ in range(count)
    ]


def rows(tokens, column):
    values = column.numpy().tolist()
    return [values[start:end] for start, end in itertools.pairwise(tokens.splits.numpy())]


NAIVE_CASES = merge_lists(), st.sampled_from([1, 60]), st.data()


@given(*NAIVE_CASES)
def test_ids_are_those_of_naive_bpe(vocab_and_merges, copies, data):
    check_against_naive_bpe(vocab_and_merges, copies, data)


@pytest.mark.exhaustive
@settings(max_examples=settings().max_examples * 5)
@given(*NAIVE_CASES)
def test_many_merge_lists(vocab_and_merges, copies, data):
    check_against_naive_bpe(vocab_and_merges, copies, data)


def check_against_naive_bpe(vocab_and_merges, copies, data):
    """Many copies make a batch large enough for finished symbols to be set aside."""
    vocab, merges = vocab_and_merges
    tie = data.draw(st.sampled_from([1, 1, 2, 30]))
    ranks = tuple(rank // tie for rank in range(len(merges)))
    model = BPE(spec.BPE(vocab, merges, ranks=ranks), Spelling(byte_level=True))
    words = [*vocab, *words_over(list(vocab), 60)]
    expected = [[vocab[token] for token in naive_bpe(word, merges, ranks)] for word in words]

    tokens = model.encode(Text.from_strings(tf.constant(words * copies)), spans=False)
    assert rows(tokens, tokens.ids) == expected * copies
    single = {
        word.encode(): ids[0] for word, ids in zip(vocab, expected, strict=False) if len(ids) == 1
    }
    assert model.whole_words() == single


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

    text = Text.from_strings(tf.constant(words))
    tokens = model.encode(text, spans=True)
    columns = (rows(tokens, column) for column in (tokens.ids, tokens.starts, tokens.ends))
    for word, base, ids, starts, ends in zip(words, text.bounds.numpy(), *columns, strict=False):
        found = [(i, (s - base, e - base)) for i, s, e in zip(ids, starts, ends, strict=True)]
        assert found == [(token.id, token.offsets) for token in reference.tokenize(word)], word
    for word, index in model.whole_words().items():
        assert [token.id for token in reference.tokenize(word.decode())] == [index]
