"""Every normalizer against `tokenizers`, in text and in alignment."""

import dataclasses
import functools
import random
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.stages.normalizers import Normalizers
from keras_tokenize.text import Text
from keras_tokenize.text.utf8 import replace_invalid
from tests.support.charsmaps import compile_charsmap
from tests.support.material import BYTE_STRINGS, CODE_POINTS, HARD_TEXTS, TEXTS
from tests.support.texts import numbered

# Characters whose fate depends on their neighbours, by what makes it so.
NEIGHBOURS = [
    "aeEuAs< \r\n\t\x00\x01\x7f\x85\xad\u200b\ufffd",
    "\u0301\u0302\u0304\u0308\u0316\u0323\u0327\u031b\u0334\u0338\u0344\u0345\u034f",
    "\U0001d165\U0001d16d\U0001d15e\u302e\u1b44\u08d4\u0f71\u0f72\u0f73\u0f77\u1dfb",
    "éệǖİẛᾂªÅ¨´ﬁ…ǆ㌀ｶﾞかが\u3099中\uf900\U0002f800\u3000",
    "\u1100\u1161\u11a8가각ㄱㅏ㈜\U00016d63",
    "\u0915\u0958\u094d\u093c\u093e\u0928\u0dd9\u0dcf\u0dca\u0cc6\u0cc2\u0cd5\u0e33",
    "©™‼❤😀🇦\u200d\u200c\ufe0f\U0001f3fb\u0600\u0d4e\U000110bd\u0627\u0653\u064e",
]
ODD_RULES = {
    "a": "",
    "e": "xyz",
    "E": "e",
    "\r\n": "¶",
    "ab": "never",
    "u\u0308": "",
    "<\u0338": "long",
    "s\u0323\u0301": "12",
    "\u0600A": "p",
    "\u0d4e": "q",
    "A\u200d": "j",
    "\u0301": "'",
    **dict.fromkeys("©❤\u0915\u1100\u1161\u11a8가각\u200d\u093e\xad😀", "!?"),
}

NFC, NFD, NFKC, NFKD = map(spec.UnicodeForm, ["NFC", "NFD", "NFKC", "NFKD"])
USUAL_CHARSMAP = spec.Precompiled(compile_charsmap(rule_name="nmt_nfkc"))
ODD_CHARSMAP = spec.Precompiled(compile_charsmap(norm_map=list(ODD_RULES.items())))
SQUEEZE = spec.Replace(spec.Pattern(" {2,}", is_regex=True), " ")
QUOTES = spec.Replace(spec.Pattern("''"), '"')
CASES = {
    "nfc": (NFC,),
    "nfd": (NFD,),
    "nfkc": (NFKC,),
    "nfkd": (NFKD,),
    "lowercase": (spec.Lowercase(),),
    "strip_accents": (spec.StripAccents(),),
    "bert_uncased": (spec.BertNormalizer(),),
    "bert_cased": (spec.BertNormalizer(lowercase=False),),
    "usual_charsmap": (USUAL_CHARSMAP,),
    "odd_charsmap": (ODD_CHARSMAP,),
    "albert": (QUOTES, NFKD, spec.StripAccents(), spec.Lowercase(), USUAL_CHARSMAP, SQUEEZE),
    "llama": (spec.Prepend("▁"), spec.Replace(spec.Pattern(" "), "▁")),
    "strip": (spec.Strip(True, True),),
}
STEPS = st.one_of(
    st.sampled_from([NFC, NFD, NFKC, NFKD, spec.Lowercase(), spec.StripAccents()]),
    st.sampled_from([USUAL_CHARSMAP, ODD_CHARSMAP, SQUEEZE]),
    st.builds(spec.BertNormalizer, *[st.booleans()] * 2, st.none() | st.booleans(), st.booleans()),
    st.builds(spec.Strip, st.booleans(), st.booleans()),
    st.builds(spec.Prepend, st.sampled_from(["a ", "\u0301"])),
    st.builds(
        spec.Replace,
        st.sampled_from(["a", "E", "\n", "é", "a\u0301"]).map(spec.Pattern),
        st.sampled_from(["", "A", "\x01", "\u0323e"]),
    ),
)


def reference_step(step):
    if isinstance(step, spec.UnicodeForm):
        return getattr(tokenizers.normalizers, step.form)()
    if isinstance(step, spec.Replace):
        pattern = step.pattern
        found = tokenizers.Regex(pattern.text) if pattern.is_regex else pattern.text
        return tokenizers.normalizers.Replace(found, step.content)
    return getattr(tokenizers.normalizers, type(step).__name__)(*dataclasses.astuple(step))


def reference(steps):
    """A tokenizer whose tokens are the normalized characters, so its offsets are alignments."""
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0}, "?"))
    tokenizer.normalizer = tokenizers.normalizers.Sequence(list(map(reference_step, steps)))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.FixedLength(1)
    return tokenizer


@functools.cache
def traced(steps):
    """Gives the rows normalized without origins, then with them, and each character's origin."""
    normalizers = Normalizers(steps)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string)], autograph=False)
    def run(rows):
        tracked = normalizers(numbered(rows))
        return normalizers(Text.from_strings(rows)).strings(), tracked.strings(), tracked.origin

    return lambda rows: [result.numpy() for result in run(tf.constant(rows, tf.string))]


def char_starts(rows):
    return np.frombuffer(b"".join(rows), np.uint8) & 0xC0 != 0x80


def assert_same(steps, texts):
    plain, tracked, origin = traced(steps)(texts)
    assert plain.tolist() == tracked.tolist()
    char_numbers = char_starts(map(str.encode, texts)).cumsum() - 1
    aligned = char_numbers[origin]
    assert (np.diff(aligned)[~char_starts(plain)[1:]] == 0).all()
    aligned = aligned[char_starts(plain)]

    tokenizer, old_start, new_start = reference(steps), 0, 0
    for text, row in zip(texts, map(bytes.decode, plain), strict=True):
        assert row == tokenizer.normalizer.normalize_str(text), ascii(text)
        starts = (aligned[new_start : new_start + len(row)] - old_start).tolist()
        assert [(i, i + 1) for i in starts] == tokenizer.encode(text).offsets, ascii(text)
        old_start, new_start = old_start + len(text), new_start + len(row)


def mixtures(count, seed=0):
    """Short texts, each drawn from a few characters so that long interactions occur."""
    rng = random.Random(seed)
    for _ in range(count):
        groups = rng.choices(NEIGHBOURS, k=2) + NEIGHBOURS[:2]
        alphabet = rng.choices(groups[0], k=3) + list(map(rng.choice, groups[1:]))
        yield "".join(rng.choices(alphabet, k=rng.randrange(9)))


def in_rows(items):
    return ["".join(items[start : start + 64]) for start in range(0, len(items), 64)]


every_case = pytest.mark.parametrize("steps", CASES.values(), ids=CASES)


@every_case
def test_hard_texts_and_mixtures(steps):
    texts = [*HARD_TEXTS, *mixtures(3000)]
    assert_same(steps, texts)
    # Alone, a text takes the shortcuts that other rows would rule out.
    for text in texts[:400]:
        assert_same(steps, [text])


@every_case
def test_no_rows_and_empty_rows(steps):
    assert_same(steps, [])
    assert_same(steps, ["", ""])


@every_case
@given(st.lists(TEXTS, max_size=4))
def test_any_texts(steps, texts):
    assert_same(steps, texts)


@every_case
def test_the_text_of_every_code_point(steps):
    texts, normalizer = in_rows(CODE_POINTS), reference(steps).normalizer
    assert traced(steps)(texts)[0].tolist() == [normalizer.normalize_str(t).encode() for t in texts]


@pytest.mark.parametrize("name", ["nfc", "nfkc"])
def test_every_decomposition_composes_again(name):
    parts = [unicodedata.normalize("NFD", c) for c in CODE_POINTS if unicodedata.decomposition(c)]
    syllables = [unicodedata.normalize("NFD", c) for c in CODE_POINTS[0xAC00:0xD7A4]]
    assert_same(CASES[name], in_rows(parts + syllables))


@pytest.mark.parametrize("name", ["nfc", "nfd", "bert_uncased", "odd_charsmap", "strip"])
def test_long_runs(name):
    runs = ["\u0301\u0323\U0001d165", " ", "\x01", "\u094d", "a"]
    assert_same(CASES[name], [f"{run * 3000}\u0915{run * 3000}\u0915\u0301" for run in runs])


@settings(max_examples=5)
@given(st.lists(STEPS, min_size=2, max_size=4).map(tuple))
def test_sequences(steps):
    assert_same(steps, [*HARD_TEXTS, *mixtures(500)])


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


@pytest.mark.exhaustive
@every_case
def test_every_code_point_among_marks(steps):
    assigned = [c for c in CODE_POINTS if c < "\U00020000" or "\U000e0000" <= c < "\U000e1000"]
    assert_same(steps, in_rows([f"e{c}\u0323 {c}\u0301" for c in assigned]))


@pytest.mark.exhaustive
@every_case
def test_many_mixtures(steps):
    assert_same(steps, list(mixtures(60_000, seed=1)))


@pytest.mark.exhaustive
@settings(max_examples=50)
@given(st.lists(STEPS, min_size=2, max_size=5).map(tuple))
def test_many_sequences(steps):
    assert_same(steps, [*HARD_TEXTS, *mixtures(2000)])
