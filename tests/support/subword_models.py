"""Runs a model alone, here and in `tokenizers`, and compares ids and spans."""

import itertools
import random

import tensorflow as tf

from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.wordlevel import WordLevel
from keras_tokenize.text import Text

PLAIN, SPACED, BYTES = Spelling(), Spelling(space="▁"), Spelling(byte_level=True)
_FEW_WORDS_BYTES = 100


def encoder(model, traced=False):
    def encode(words):
        return model.encode(Text.from_strings(words), spans=True)

    return (
        tf.function(encode, [tf.TensorSpec([None], tf.string)], autograph=False)
        if traced
        else encode
    )


def tokens_of(encode, spelled):
    tokens = encode(tf.constant(spelled))
    splits = tokens.splits.numpy().tolist()
    flat = list(zip(*(column.numpy().tolist() for column in tokens[1:4]), strict=True))
    starts = itertools.accumulate(map(len, spelled), initial=0)
    return [
        [(index, start - at, end - at) for index, start, end in flat[first:last]]
        for (first, last), at in zip(itertools.pairwise(splits), starts, strict=False)
    ]


def reference_tokens(reference, spelling, word):
    written = itertools.accumulate((len(char.encode()) for char in word), initial=0)
    ours = itertools.accumulate((len(spelling.spell(char)) for char in word), initial=0)
    moved = dict(zip(written, ours, strict=True))
    return [(t.id, moved[t.offsets[0]], moved[t.offsets[1]]) for t in reference.tokenize(word)]


def assert_agree(model, reference, spelling, words, encode=None):
    """Also checks `whole_words` as far as `words` has them, and `encode_few` on short words."""
    spelled, whole = [spelling.spell(word) for word in words], model.whole_words()
    found, short = tokens_of(encode or encoder(model), spelled), {}
    for word, key, tokens in zip(words, spelled, found, strict=True):
        expected = reference_tokens(reference, spelling, word)
        if key in whole:
            assert [(whole[key], 0, len(key))] == expected, word
        if key not in whole or not isinstance(model, WordLevel):
            assert tokens == expected, word[:200]
        if 0 < len(key) <= _FEW_WORDS_BYTES and not isinstance(model, WordLevel):
            short[key] = expected
    if short and model.takes_few_words:
        tokens, are_right = model.encode_few(tf.constant(list(short)), spans=True)
        assert are_right and tokens_of(lambda _: tokens, list(short)) == list(short.values())


def random_words(letters, lengths, seed=0):
    choose = random.Random(seed).choices
    return ["".join(choose(letters, k=length)) for length in lengths]
