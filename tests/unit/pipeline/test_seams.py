"""Each seam that is found must be one for the reference."""

import dataclasses
import functools
import itertools
import os

import numpy as np
import pytest
import sentencepiece
import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.formats.load import load
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.pipeline import Pipeline
from keras_tokenize.pipeline.seams import Seams
from keras_tokenize.spelling import Spelling
from tests.support import sentencepiece_models
from tests.support.seamed import is_readable, mixed_texts, random_reference

TEXTS = [text.encode() for text in mixed_texts(500, 10)]


def all_seams(seams, texts, resumes):
    """As (text, lead, seam), from a search that starts at every byte."""
    places = [(text, at) for text in texts for at in range(len(text))]
    strings, starts = zip(*places, strict=True)
    ends = [min(at + 8, len(text)) for text, at in places]
    found = seams.find(*map(tf.constant, (strings, starts, ends)), resumes)
    rows = zip(strings, *(column.numpy().tolist() for column in found), strict=True)
    return sorted({row for row in rows if row[2]})


def check_seams(seams, tokens_of, texts):
    """`tokens_of` gives rows of (id, start, end, word). Returns how many seams there were."""
    if not seams.exist:
        return 0
    found = all_seams(seams, texts, resumes=False)
    for text, _, seam in found:
        first = tokens_of(text[:seam])
        assert tokens_of(text)[: len(first)].tolist() == first.tolist(), (text, seam)
    keeps_offsets = dict(zip(texts, seams.keep_offsets(tf.constant(texts)).numpy(), strict=True))
    has_words = seams.can_resume(word_ids=True)
    for text, lead, seam in all_seams(seams, texts, resumes=True):
        first, dropped = tokens_of(text[:seam]), tokens_of(text[lead:seam])
        chars = len(text[:lead].decode(errors="replace"))
        words = first[:, 3].max(initial=-1) - dropped[:, 3].max(initial=-1)
        rest = tokens_of(text[lead:])
        shared = len(os.path.commonprefix([dropped.tolist(), rest.tolist()]))
        assert shared == len(dropped) or text[lead:seam] == "\ufdfa".encode(), (text, seam)
        first = first[: len(first) - len(dropped) + shared]
        joined = np.vstack([first, rest[shared:] + [0, chars, chars, words]])
        columns = [True, keeps_offsets[text], keeps_offsets[text], has_words]
        assert joined[:, columns].tolist() == tokens_of(text)[:, columns].tolist(), (text, seam)
    return len(found)


def check_random_pipeline(seed):
    reference = random_reference(seed)

    @functools.cache
    def tokens_of(text):
        row = reference.encode(text.decode())
        columns = zip(row.ids, row.offsets, row.word_ids, strict=True)
        return np.array([(i, *span, word) for i, span, word in columns], int).reshape(-1, 4)

    try:
        seams = Pipeline(load(reference)).long_texts.seams
    except ValueError as error:
        assert "normalizes to nothing" in str(error)
        return 0
    return check_seams(seams, tokens_of, [t for t in TEXTS if is_readable(reference, t.decode())])


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(20, 400, 20))]
)
def test_random_pipelines(first):
    """Many pipelines have no seams, so an unlucky draw is made up for with further ones."""
    checked = sum(map(check_random_pipeline, range(first, first + 20)))
    if checked <= 5000:
        checked += sum(map(check_random_pipeline, range(first + 1000, first + 1020)))
    assert checked > 5000


@pytest.mark.parametrize("name", ["unigram-symbols", "unigram-suffix", "bpe-symbols", "bpe-bytes"])
def test_sentencepiece_models(name):
    proto = sentencepiece_models.trained(name)
    reference = sentencepiece.SentencePieceProcessor(model_proto=proto)
    seams = Pipeline(sentencepiece_spec(proto)).long_texts.seams
    assert seams.exist == ("suffix" not in name)
    assert seams.can_resume(word_ids=False) == name.startswith("bpe")
    texts = TEXTS + sentencepiece_models.mixtures(sentencepiece_models.ODD_FRAGMENTS, 500)
    for resumes in (False, True) * seams.exist:
        for text, lead, seam in all_seams(seams, texts, resumes):
            whole, first = reference.encode(text), reference.encode(text[:seam])
            if not resumes:
                assert whole[: len(first)] == first, (text, seam)
                continue
            dropped, rest = reference.encode(text[lead:seam]), reference.encode(text[lead:])
            shared = len(os.path.commonprefix([dropped, rest]))
            assert whole == first[: len(first) - len(dropped) + shared] + rest[shared:], (
                text,
                seam,
            )


WORDS = spec.TokenizerSpec(spec.WordLevel({"<unk>": 0}), pre_tokenizers=(spec.WhitespaceSplit(),))


def test_the_search_finds_the_first_seam_between_whole_characters():
    fillers = [b"a", "é".encode(), "😀".encode(), b"\xff", b"\xe2\x82", b"\xf0\x9f\x98", b"\x80"]
    cases = list(itertools.product(fillers, [*range(1, 40), 500]))
    texts = [filler * count + "中\u3000b".encode() for filler, count in cases]
    sizes = tf.strings.length(texts)
    leads, seams = Seams(WORDS, Spelling(), {}, {}).find(tf.constant(texts), 0 * sizes, sizes, True)
    assert leads.numpy().tolist() == [len(filler) * count for filler, count in cases]
    assert (seams - leads).numpy().tolist() == [3] * len(cases)


def test_an_unknown_stage_or_field_means_no_seams():
    class Reverse(spec.Lowercase):
        pass

    suffix = spec.SentencePieceNormalizer(treat_whitespace_as_suffix=True)
    for stage, exist in [(spec.Lowercase(), True), (Reverse(), False), (suffix, False)]:
        tokenizer = dataclasses.replace(WORDS, normalizers=(stage,))
        assert Seams(tokenizer, Spelling(), {}, {}).exist == exist
