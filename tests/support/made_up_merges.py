"""Made-up merge lists, and how the BPE model is run on them."""

import itertools
import random

import tensorflow as tf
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
