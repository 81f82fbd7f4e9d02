"""WordPiece and Unigram with real vocabularies, on real, hard and very long words."""

import json
from functools import cache

import pytest
import tokenizers

from keras_tokenize import spec
from keras_tokenize.stages.models.unigram import Unigram
from keras_tokenize.stages.models.wordpiece import WordPiece
from tests.support.families import hub_folder
from tests.support.material import TRAINING_TEXTS
from tests.support.subword_models import PLAIN, SPACED, assert_agree, encoder, random_words

BERT, T5 = "google-bert/bert-base-multilingual-cased", "google-t5/t5-small"
XLM_R = "FacebookAI/xlm-roberta-base"


@cache
def loaded(repository):
    """The arguments of `assert_agree`, with the scores exactly as the reference holds them."""
    tokenizer = tokenizers.Tokenizer.from_file(str(hub_folder(repository) / "tokenizer.json"))
    fields = json.loads(tokenizer.to_str())["model"]
    if fields["type"] == "WordPiece":
        spelling, model = PLAIN, WordPiece(spec.WordPiece(fields["vocab"]), PLAIN)
    else:
        scored = spec.Unigram(*zip(*fields["vocab"], strict=True), fields["unk_id"])
        spelling, model = SPACED, Unigram(scored, SPACED)
    return model, tokenizer.model, spelling, encoder(model, traced=True)


def check(repository, words):
    model, reference, spelling, encode = loaded(repository)
    marked = [spelling.space.strip() + word for word in words]
    assert_agree(model, reference, spelling, marked, encode)


@pytest.mark.parametrize("repository", [BERT, T5, XLM_R])
def test_real_and_hard_words(repository):
    check(repository, sorted({word for text in TRAINING_TEXTS for word in text.split()}))


@pytest.mark.parametrize("repository", [T5, XLM_R])
def test_runs_whose_pieces_can_come_in_any_order(repository):
    lengths = [*range(1, 140), 255, 256, 1000]
    check(repository, [lead + c * n for lead in ("", "a") for c in "=-.0!*_w" for n in lengths])


@pytest.mark.parametrize("repository", [BERT, T5, XLM_R])
@pytest.mark.parametrize("length", [5000, pytest.param(10**6, marks=pytest.mark.exhaustive)])
def test_long_words(repository, length):
    alphabets = ["abcdefghijklmnopqrstuvwxyz", "ACGT", "=", "-", "0001", "的一是不了人😀", "กานรอเ"]
    check(repository, [random_words(letters, [length])[0] for letters in alphabets])
