"""Every normalizer against `tokenizers`, in text and in alignment."""

import unicodedata

import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.stages.normalizers import Normalizers
from keras_tokenize.text import Text
from keras_tokenize.text.utf8 import replace_invalid
from tests.support.material import BYTE_STRINGS, CODE_POINTS, HARD_TEXTS, TEXTS
from tests.support.normalizing import (
    CASES,
    assert_same,
    every_case,
    in_rows,
    mixtures,
    reference,
    traced,
)


@every_case
def test_no_rows_and_empty_rows(steps):
    assert_same(steps, [])
    assert_same(steps, ["", ""])


@every_case
@given(st.lists(TEXTS, max_size=4))
def test_any_texts(steps, texts):
    assert_same(steps, texts)


@pytest.mark.parametrize("name", ["nfc", "nfkc"])
def test_every_decomposition_composes_again(name):
    parts = [unicodedata.normalize("NFD", c) for c in CODE_POINTS if unicodedata.decomposition(c)]
    syllables = [unicodedata.normalize("NFD", c) for c in CODE_POINTS[0xAC00:0xD7A4]]
    assert_same(CASES[name], in_rows(parts + syllables))


@pytest.mark.parametrize("name", ["nfc", "nfd", "bert_uncased", "odd_charsmap", "strip"])
def test_long_runs(name):
    runs = ["\u0301\u0323\U0001d165", " ", "\x01", "\u094d", "a"]
    assert_same(CASES[name], [f"{run * 3000}\u0915{run * 3000}\u0915\u0301" for run in runs])


@pytest.mark.parametrize("name", ["nfc", "nfkd", "lowercase", "bert_uncased", "usual_charsmap"])
def test_ill_formed_bytes_stay_and_separate(name):
    normalize = reference(CASES[name]).normalizer.normalize_str
    texts = list(mixtures(300))
    for junk in [b"\xff", b"\x80", b"\xcc", b"\xe4\xb8", b"\xed\xa0\x80"]:
        rows = [junk + text.encode() + junk + text.encode() + junk for text in texts]
        expected = [junk + (normalize(text).encode() + junk) * 2 for text in texts]
        assert traced(CASES[name])(rows)[0].tolist() == expected


@given(st.lists(BYTE_STRINGS, max_size=4))
def test_replace_invalid_agrees_with_python(rows):
    text = Text.from_strings(tf.constant(rows, tf.string))
    by_part = [row.decode(errors="replace").encode() for row in rows]
    escapes = dict.fromkeys(range(0xDC80, 0xDD00), "\ufffd")
    by_byte = [row.decode(errors="surrogateescape").translate(escapes).encode() for row in rows]
    assert replace_invalid(text).strings().numpy().tolist() == by_part
    assert replace_invalid(text, per_byte=True).strings().numpy().tolist() == by_byte


@pytest.mark.parametrize("pattern", [spec.Pattern(""), spec.Pattern(" *", is_regex=True)])
def test_replacing_empty_matches_is_refused(pattern):
    with pytest.raises(Refusal, match="normalizer.pattern"):
        Normalizers([spec.Replace(pattern, "x")])


@pytest.mark.parametrize("name", ["nfkc", "bert_uncased", "albert"])
def test_eager_and_saved_calls_agree(name, tmp_path):
    texts, normalizer = [*HARD_TEXTS, *mixtures(500)], reference(CASES[name]).normalizer
    expected = [normalizer.normalize_str(text).encode() for text in texts]
    module = Normalizers(CASES[name])

    def run(rows):
        return module(Text.from_strings(rows)).strings()

    module.run = tf.function(run, [tf.TensorSpec([None], tf.string)], autograph=False)
    tf.saved_model.save(module, str(tmp_path))
    for call in (run, tf.saved_model.load(str(tmp_path)).run):
        assert call(tf.constant(texts)).numpy().tolist() == expected


def test_an_empty_prefix_is_refused():
    with pytest.raises(Refusal, match="normalizer.prepend is '': .* Remove the step"):
        Normalizers([spec.Prepend("")])
