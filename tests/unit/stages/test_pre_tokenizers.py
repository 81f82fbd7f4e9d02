"""Pieces and offsets against `tokenizers`."""

from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.stages.pre_tokenizers import PreTokenizers
from tests.support.material import BYTE_STRINGS, CODE_POINTS, HARD_TEXTS, TEXTS
from tests.support.real_patterns import BY_MASKS, OTHERS
from tests.support.splitting import MIXED_TEXTS, Splitter, regex_split

BEHAVIORS = get_args(spec.Behavior)
SEQUENCES = {
    "none": [],
    "gpt2": [spec.ByteLevel()],
    "prefix space": [spec.ByteLevel(add_prefix_space=True)],
    "smollm2": [spec.Digits(True), spec.ByteLevel()],
    "bert": [spec.BertPreTokenizer()],
    "whitespace": [spec.Whitespace()],
    "xlm-r": [spec.WhitespaceSplit(), spec.Metaspace(" ")],
    "first": [spec.Punctuation(), spec.Metaspace("▁", "first", split=False)],
    "never": [spec.CharDelimiterSplit("中"), spec.Metaspace("a", "never")],
    "falcon": [
        spec.Punctuation("Contiguous"),
        spec.ByteLevel(),
        spec.Digits(),
        regex_split(OTHERS["falcon"]),
    ],
    "clip": [regex_split(BY_MASKS["clip with specials"], "Removed", True), spec.ByteLevel()],
    "scripts": [spec.CharDelimiterSplit("d"), spec.UnicodeScripts(), spec.Metaspace()],
    "fixed length": [spec.Digits(), spec.FixedLength(3)],
    "twice byte-level": [spec.ByteLevel(True), spec.Metaspace("Ġ", "first"), spec.ByteLevel(True)],
    "more sets than one table holds": [regex_split(f"[{char}]") for char in "é中😀²ſǅÉ▁\xa0"],
}
PATTERNS = st.sampled_from(
    [spec.Pattern(text) for text in (" ", "''", "▁", "a", "Ġ", "")]
    + [spec.Pattern(text, True) for text in (r"\s+", r"\s{2,}", r"^.|.$", *BY_MASKS.values())]
)
STAGES = st.one_of(
    st.builds(spec.ByteLevel, add_prefix_space=..., use_regex=...),
    st.builds(spec.Metaspace, st.sampled_from(" ▁'😀"), prepend_scheme=..., split=...),
    st.sampled_from([spec.BertPreTokenizer(), spec.Whitespace(), spec.WhitespaceSplit()]),
    st.just(spec.UnicodeScripts()),
    st.builds(spec.FixedLength, st.integers(1, 5)),
    st.builds(spec.Digits, st.booleans()),
    st.builds(spec.Punctuation, st.sampled_from(BEHAVIORS)),
    st.builds(spec.CharDelimiterSplit, st.sampled_from(" a中")),
    st.builds(spec.Split, PATTERNS, st.sampled_from(BEHAVIORS), st.booleans()).filter(
        lambda split: split.pattern.text or split.behavior in ("Isolated", "Removed")
    ),
)


@pytest.mark.parametrize("name", SEQUENCES)
def test_traced_sequence(name):
    Splitter(*SEQUENCES[name], traced=True).check_every_path(HARD_TEXTS + MIXED_TEXTS[:500])


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("behavior", BEHAVIORS)
@pytest.mark.parametrize(
    "pattern",
    [spec.Pattern("''"), spec.Pattern(r"\p{L}\s?", True), spec.Pattern(BY_MASKS["gpt2"], True)],
)
def test_split_behavior(pattern, behavior, invert):
    Splitter(spec.Digits(), spec.Split(pattern, behavior, invert)).check(MIXED_TEXTS[:400])


def check_any_sequence(stages, texts):
    Splitter(*stages).check(texts + MIXED_TEXTS[:150])


SEQUENCE_CASES = st.lists(STAGES, min_size=1, max_size=4), st.lists(TEXTS, max_size=4)


@given(*SEQUENCE_CASES)
def test_any_sequence(stages, texts):
    check_any_sequence(stages, texts)


@pytest.mark.exhaustive
@settings(max_examples=600)
@given(*SEQUENCE_CASES)
def test_many_sequences(stages, texts):
    check_any_sequence(stages, texts)


@pytest.mark.parametrize("pattern", [BY_MASKS["gpt2"], BY_MASKS["o200k"], r"[^a]\P{L}"])
def test_an_invalid_byte_splits_like_the_replacement_character(pattern):
    splitter = Splitter(regex_split(pattern))

    def chars(data):
        escaped = data.decode(errors="surrogateescape")
        return ["\ufffd" if "\udc80" <= char <= "\udcff" else char for char in escaped]

    @settings(max_examples=10)
    @given(st.lists(BYTE_STRINGS, min_size=8, max_size=8), st.sampled_from([b"", b"a" * 9000]))
    def check(rows, filler):
        rows = [*rows, b"\xe4", b"\xb8\xad", b"\xe4a\xb8\xad", filler]
        for row, pieces in zip(rows, splitter.byte_pieces(rows), strict=True):
            expected = splitter.reference.pre_tokenize_str("".join(chars(row)))
            assert [chars(piece) for piece, *_ in pieces] == [list(piece) for piece, _ in expected]

    check()


def test_the_pipeline_is_told_what_it_must_do():
    assert PreTokenizers(SEQUENCES["smollm2"]).byte_level
    assert not PreTokenizers(SEQUENCES["falcon"]).byte_level
    assert PreTokenizers(SEQUENCES["first"]).needs_origin
    assert not PreTokenizers(SEQUENCES["xlm-r"]).needs_origin


@pytest.mark.parametrize(
    "stage", [spec.Metaspace("ab"), spec.Metaspace("\ud800"), spec.CharDelimiterSplit("")]
)
def test_a_delimiter_must_be_one_character(stage):
    with pytest.raises(Refusal, match="pre_tokenizer.* exactly one character"):
        PreTokenizers([stage])


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "stage",
    [spec.ByteLevel(), spec.BertPreTokenizer(), spec.Whitespace(), spec.Digits()]
    + [spec.UnicodeScripts()]
    + [regex_split(BY_MASKS[name]) for name in ("llama3", "o200k")],
)
def test_every_code_point_in_context(stage):
    splitter = Splitter(stage, traced=True)
    for start in range(0, len(CODE_POINTS), 1 << 16):
        cases = [f"a{c}B{c}1{c} !{c}" for c in CODE_POINTS[start : start + (1 << 16)]]
        splitter.check(["".join(cases[at : at + 256]) for at in range(0, len(cases), 256)])
