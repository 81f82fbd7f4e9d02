"""Words that are merged a window at a time, with windows of a few symbols."""

import itertools
import string
from unittest import mock

import pytest
import tokenizers
from hypothesis import given, settings

from keras_tokenize import spec
from keras_tokenize.runtime import routes
from keras_tokenize.stages.models.bpe import BPE
from tests.support.made_up_merges import merge_lists
from tests.support.subword_models import PLAIN, assert_agree, encoder, random_words


def check(vocab, merges, words, width):
    model = BPE(spec.BPE(vocab, merges), PLAIN)
    with (
        mock.patch.object(routes, "WINDOW_SYMBOLS", width),
        routes.merge_windows.forced(True),
        routes.counted_filter.forced(True),
    ):
        reference = tokenizers.models.BPE(vocab, list(merges))
        assert_agree(model, reference, PLAIN, words, encoder(model, traced=True))


@pytest.mark.exhaustive
@settings(max_examples=10)
@given(merge_lists([*"abé"], 0))
def test_made_up_merges(vocab_and_merges):
    words = [*random_words("aabé", [150, 1, 7, 40]), "a" * 75]
    check(*vocab_and_merges, words, width=65)


@pytest.mark.parametrize("width", [9, 64])
def test_a_word_whose_end_decides_every_token(width):
    """With falling ranks, the letters pair up from the back, so a window's result can be wrong."""
    merges = tuple(itertools.pairwise(string.ascii_lowercase))[::-1]
    vocab = {t: i for i, t in enumerate([*string.ascii_lowercase, *map("".join, merges)])}
    words = [string.ascii_lowercase, string.ascii_lowercase[:-1] * 3]
    check(vocab, merges, words, width)
