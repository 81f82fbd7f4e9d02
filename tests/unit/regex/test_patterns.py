"""Literals and regular expressions against Oniguruma, as `tokenizers` runs it."""

import itertools
import re

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, reject, settings
from tokenizers import Regex, normalizers, pre_tokenizers

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.regex import Matcher
from keras_tokenize.regex.automata.search import Automaton
from keras_tokenize.regex.choice import choose_finder
from keras_tokenize.regex.fast.known import known_patterns
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import CharClasses
from keras_tokenize.text.char_sets import property_names
from tests.support.material import CODE_POINTS, HARD_TEXTS
from tests.support.real_patterns import BY_MASKS, OTHERS
from tests.support.regexes import regexes
from tests.support.splitting import MIXED_TEXTS, Splitter, random_texts, regex_split

REAL = BY_MASKS | OTHERS
SYNTAX_TEXTS = random_texts([*"aaabbAB  \n\r1²éſ\u212aks-]{中😀", "ab", "ss", "ß"], 250)


def matches(pattern, texts):
    """Each text with its matches replaced, here and by the reference."""
    text = Text.from_strings(tf.constant(texts, tf.string))
    spans = [side.numpy().tolist() for side in Matcher(pattern, "pattern")(text)]
    marked = [bytes([byte]) for byte in text.data.numpy().tolist()]
    for start, end in zip(*spans, strict=True):
        marked[start:end] = [b"@"] + [b""] * (end - start - 1)
    bounds = itertools.pairwise(text.bounds.numpy().tolist())
    replace = normalizers.Replace(Regex(pattern.text) if pattern.is_regex else pattern.text, "@")
    found = [b"".join(marked[start:end]).decode() for start, end in bounds]
    return found, list(map(replace.normalize_str, texts))


@pytest.mark.parametrize("name", REAL)
def test_real_pattern(name):
    splitter = Splitter(regex_split(REAL[name], "Removed", invert="empty" not in name))
    texts = HARD_TEXTS + MIXED_TEXTS[: 3000 if name in BY_MASKS else 500]
    # These two send a whole batch to the automaton.
    splitter.check_every_path([text for text in texts if not re.search(r"[\r\n]/|<\|", text)])
    splitter.check(random_texts([*"!!\u0301\u0301\n\n/a", "<|endoftext|>", "<|", "'s"], 500))


@pytest.mark.parametrize("name", BY_MASKS)
def test_the_large_families_run_on_masks(name):
    assert not isinstance(choose_finder(spec.Pattern(BY_MASKS[name], True), "pattern"), Automaton)


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("(?i:'s|'t|'re|'ve|'m|'ll|'d)", "'(?:[dDmMtTsSſ]|(?i:ll|[rv]e))", True),
        (r"\p{L}+", r"(?:[\p{Letter}]{1,})", True),
        (r"[^\r\n\p{L}\p{N}]?", "[^\\p{N}\n\\p{L}\\x0D]{0,1}", True),
        (r"[\r\n]*|", r"([\n\r]*+)|", True),
        (r"\s+(?!\S)|\s+", r"(?:\s+(?![^\s])|\s++)", True),
        ("(?i:'s|'t|'re|'ve|'m|'ll|'d)", "'(?:[dDmMtTsS]|(?i:ll|[rv]e))", False),
        ("'d)", "'d|'l)", False),
        (r"\s+(?!\S)", r"\s++(?!\S)", False),
        (r"\s*[\r\n]+", r"\s*+[\r\n]+", False),
        (r"\s*[\r\n]+", r"\s+$|\s*[\r\n]+", False),
        (r"\p{L}+", r"\p{L}+?", False),
    ],
)
def test_a_fast_pattern_is_recognised_by_what_it_parses_to(old, new, is_same):
    pattern = BY_MASKS["llama3"].replace(old, new)
    assert pattern != BY_MASKS["llama3"]
    assert isinstance(choose_finder(spec.Pattern(pattern, True), "pattern"), Automaton) != is_same
    Splitter(regex_split(pattern, "Removed", invert=True)).check(MIXED_TEXTS[:600])


@pytest.mark.parametrize("name", BY_MASKS)
def test_a_rule_on_masks_stays_within_each_piece(name):
    after_cuts = Splitter(
        spec.CharDelimiterSplit("d"), regex_split("..?.?"), regex_split(REAL[name])
    )
    after_cuts.check([text for text in MIXED_TEXTS[:600] if not re.search("[\r\n]/", text)])


@pytest.mark.parametrize("name", ["llama3", "o200k", "deepseek words", "thousands"])
def test_long_runs(name):
    runs = [" ", "\n ", "1", "٣", "A", "中", "'s", "!\u0301"]
    Splitter(regex_split(REAL[name])).check([f"a{run * 1025}B\n" for run in runs])


def test_the_automaton_carries_its_state_through_a_long_text():
    texts = ["1" * 150_001, '"' + "é" * 150_000 + '" "a']
    Splitter(regex_split(r'1{101}|"[^"]*"'), traced=True).check(texts)


@pytest.mark.parametrize(
    "pattern",
    [spec.Pattern(text) for text in (" ", "''", "aba", "é中", ".", "ab" * 40)]
    + [spec.Pattern(text, True) for text in (" {2,}", r"\s+", r"\s{3,}", r"\S{1,2}", r"\s+\z|^ ")],
    ids=lambda pattern: pattern.text[:10],
)
def test_matcher(pattern):
    texts = random_texts([*"  \xa0\u3000''ab.", "é中", "ab" * 30], 400) + ["'" * 1001]
    for batch in (texts, [], [""]):
        found, expected = matches(pattern, batch)
        assert found == expected


_CLASSES = (
    [*"aab. é-]{ks", r"\n", r"\s", r"\S", r"\d", r"\w", r"\W", r"\h", r"\p{L}", r"\P{Ll}", r"\x61"]
    + [r"\p{^Han}", r"\u00e9", r"\x{1F600}", "[a-c]", "[^a]", r"[^\s\w]", "[a-]", "[-b]", r"[\]k]"]
    + [r"[\p{L}&&[^a]]", "[^[^b]1]", "[A-Z]", "[^s]", "[[:punct:]]", "[[:^alpha:]a]", r"\-"]
)
_SIGNS = "+ * ? +? *? ?? {2} {1,2} {,2} {2,} {1,3}? {2}? {1,2}+ ++ *+ ?+"
_REPEATS = ["", "", "", *_SIGNS.split()]
_ANCHORS = [*"^$", r"\A", r"\z", r"\Z", r"\b", r"\B", "(?i)", r"(?<=\s)", "(?<!a)"]
_OPENINGS = ["(", "(?:", "(?i:", "(?m:", "(?-i:", "(?>"]
REGEXES = regexes(_CLASSES, _REPEATS, _ANCHORS, _OPENINGS)


def check_any_regex(pattern):
    try:
        splitter = Splitter(regex_split(pattern, "Removed", invert=len(pattern) % 4 > 0))
    except Refusal:
        reject()
    splitter.check(SYNTAX_TEXTS)


@given(REGEXES)
def test_any_regex(pattern):
    check_any_regex(pattern)


@pytest.mark.exhaustive
@settings(max_examples=1500)
@given(REGEXES)
def test_many_regexes(pattern):
    check_any_regex(pattern)


@pytest.mark.parametrize(
    ("pattern", "construct"),
    [
        (r"(a)\1", "backreference"),
        (r"\X", r"escape \\X"),
        (r"\xC3\xA9", r"escape \\x"),
        (r"(?<=ab)c", "lookbehind"),
        (r"(?:ab)++", "possessive"),
        (r"(?>a|ab)", "atomic"),
        (r"(?x) a", "the group"),
        (r"(a*)+b", "can match nothing"),
        (r"a*", "empty string"),
        (r"(?i)ss", "ignores case"),
        (r"(?i)é", "ignore case"),
        (r"(?i)[\p{Lu}]", "ignore case"),
        (r"[[:vowel:]]", "POSIX"),
        (r"\p{Runic}", "property 'Runic'"),
        (r"[ab]{12}a", "states"),
        (r"(a{999}){999}", "steps"),
        ("(" * 500 + "a" + ")" * 500, "nested"),
        ("[" * 500 + "a" + "]" * 500, "nested"),
        ("a" * 10_001, "characters"),
        ("(a", "never closed"),
        ("[a", "never closed"),
        ("a)", "closes nothing"),
        ("+a", "repeat of nothing"),
        ("\ud800", "surrogate"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusal_names_the_construct(pattern, construct):
    with pytest.raises(Refusal, match=f"^normalizer.pattern is .*{construct}"):
        Matcher(spec.Pattern(pattern, True), "normalizer.pattern")


def test_char_classes():
    chars = CODE_POINTS[:0x3100] + CODE_POINTS[0x3100::97]
    classes = CharClasses()(Text.from_strings(tf.constant(chars)))
    lengths = [len(char.encode()) for char in chars]
    spaces = [not pre_tokenizers.WhitespaceSplit().pre_tokenize_str(char) for char in chars]
    words = [len(pre_tokenizers.Whitespace().pre_tokenize_str(f"a{c}a")) == 1 for c in chars]
    np.testing.assert_array_equal(classes.is_whitespace, np.repeat(spaces, lengths))
    np.testing.assert_array_equal(classes.is_word, np.repeat(words, lengths))


@pytest.mark.exhaustive
def test_every_known_spelling():
    texts = [text for text in MIXED_TEXTS[:400] if not re.search("[\r\n]/", text)]
    for parts, _ in known_patterns():
        Splitter(regex_split("|".join(parts), "Removed", invert=True)).check(texts)


@pytest.mark.exhaustive
def test_every_class_at_every_code_point():
    everything = "".join(CODE_POINTS)
    text = Text.from_strings(tf.constant([everything]))
    escapes = [r"\s", r"\w", r"[\w]", r"\d", r"\h", r"(?i)[a-z]", r"(?i)[^a-z]", r"(?i)\w"]
    groups = [*"LMNPSZC", "Letter", "Mark", "Number", "Punctuation", "Symbol", "Separator"]
    for pattern in escapes + [rf"\p{{{name}}}" for name in groups + property_names()]:
        starts, ends = Matcher(spec.Pattern(pattern + "+", True), "pattern")(text)
        gaps = text.substrings(tf.concat([[0], ends], 0), tf.concat([starts, [text.size]], 0))
        expected = normalizers.Replace(Regex(pattern + "+"), "").normalize_str(everything)
        same = b"".join(gaps.numpy()).decode() == expected
        assert same, pattern
