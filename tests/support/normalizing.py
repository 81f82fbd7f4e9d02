"""Runs normalizers here and in `tokenizers`, and compares text and alignment."""

import dataclasses
import functools
import random

import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from hypothesis import strategies as st

from keras_tokenize import spec
from keras_tokenize.stages.normalizers import Normalizers
from keras_tokenize.text import Text
from tests.support.charsmaps import compile_charsmap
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
    "nmt": (spec.Nmt(), NFKC, SQUEEZE),
    "byte_level": (spec.ByteLevelNormalizer(),),
    "strip": (spec.Strip(True, True),),
}
STEPS = st.one_of(
    st.sampled_from([NFC, NFD, NFKC, NFKD, spec.Lowercase(), spec.StripAccents()]),
    st.sampled_from(
        [USUAL_CHARSMAP, ODD_CHARSMAP, SQUEEZE, spec.Nmt(), spec.ByteLevelNormalizer()]
    ),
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
    if isinstance(step, spec.ByteLevelNormalizer):
        return tokenizers.normalizers.ByteLevel()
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
