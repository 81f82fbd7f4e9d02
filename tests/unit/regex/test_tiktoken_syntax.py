"""Patterns in tiktoken's syntax, against the matches that tiktoken finds."""

import itertools

import pytest
from hypothesis import given, reject, settings
from tiktoken_ext.openai_public import r50k_pat_str

from keras_tokenize.errors import Refusal
from keras_tokenize.formats.tiktoken.patterns import NAMED_PATTERNS, splitter
from keras_tokenize.regex.automata.search import Automaton
from keras_tokenize.regex.choice import choose_finder
from keras_tokenize.text.char_sets import property_names
from tests.support.encodings import BYTES, encoding
from tests.support.material import CODE_POINTS
from tests.support.real_patterns import BY_MASKS, OTHERS
from tests.support.regexes import regexes
from tests.support.splitting import MIXED_TEXTS, Splitter, random_texts

TEXTS = random_texts([*"aaabbAB  \n\n\r11²٣éſ\u212aks-]{:_\u200d中😀", "ab", "ss", "ß"], 200, 8)


def pieces_by_tiktoken(pattern, texts):
    """Each stretch of each text is a token, so tiktoken gives one token for each match."""
    stretches = {
        text[start:stop].encode()
        for text in texts
        for start, stop in itertools.combinations(range(len(text) + 1), 2)
    }
    reference = encoding(pattern, {token: n for n, token in enumerate(stretches | BYTES.keys())})
    return [reference.decode_tokens_bytes(reference.encode_ordinary(text)) for text in texts]


def check(pattern, texts=TEXTS):
    """The rewritten pattern has tiktoken's matches here, and also in `tokenizers`."""
    rewritten = Splitter(splitter(pattern, "pattern"))
    found = [[piece for piece, *_ in row] for row in rewritten.byte_pieces(texts)]
    for text, ours, theirs in zip(texts, found, pieces_by_tiktoken(pattern, texts), strict=True):
        assert ours == theirs, text
    rewritten.check(texts)


@pytest.mark.parametrize(
    "pattern",
    [
        *[r"\d{1,2}+", r"a{2}?", r"a{,}b", r"a{1,2}+a", r"a{,2}b", r".$|^.", r"(?m).$|^."],
        *[r"(?m)\n^", r"(?s).{2}", r".\Z", r"\w+", r"\W+", r"[^\W_]+", r"\b.", r".\B", r"\<.|.\>"],
        *[r"(?i)ss|k", r"a(?i)b|k", r"((?i)a)b", r"(?i:a(?-i)b)k", r"(?i)[^a-k]", r"\pL\PL"],
        *[r"[[:alpha:]][[:^digit:]]", r"[[:punct:][:space:]]+", r"[]a]+", r"[a\-k]+", r"[:a:]+"],
        *[r"\xE9|\u{4E2D}|\U0001F600", r"(?P<x>a)b", r"\p{Script=Han}|\p{gc=Nd}", r"a{b|{"],
    ],
)
def test_what_oniguruma_would_read_differently(pattern):
    check(pattern)


@pytest.mark.parametrize("name", ["r50k", "cl100k", "o200k", "kimi words", "deepseek words"])
def test_real_pattern(name):
    check((BY_MASKS | OTHERS)[name], MIXED_TEXTS[:1000])


@pytest.mark.parametrize(
    ("name", "published"),
    [("gpt2", r50k_pat_str), ("qwen", BY_MASKS["qwen2"])]
    + [(name, BY_MASKS[name]) for name in ("cl100k", "o200k", "llama3")],
    ids=lambda value: value[:6],
)
def test_a_name_stands_for_the_published_pattern_and_both_run_on_masks(name, published):
    texts = MIXED_TEXTS[:1000]
    assert pieces_by_tiktoken(NAMED_PATTERNS[name], texts) == pieces_by_tiktoken(published, texts)
    for pattern in (NAMED_PATTERNS[name], published):
        finder = choose_finder(splitter(pattern, "pattern").pattern, "pattern")
        assert not isinstance(finder, Automaton)


_CLASSES = (
    [*"aab. é-]{ks", r"\n", r"\s", r"\S", r"\d", r"\w", r"\W", r"\h", r"\pL", r"\P{Ll}", r"\xE9"]
    + [r"\p{^Han}", "[a-c]", "[^a]", r"[^\s\w]", "[a-]", "[-b]", r"[\]k]", r"[\p{L}&&[^a]]"]
    + ["[^[^b]1]", "[A-Z]", "[^s]", "[[:punct:]]", "[[:^alpha:]a]", "[[:upper:]]", r"[^\H]"]
)
_SIGNS = "+ * ? +? *? ?? {2} {1,2} {,2} {2,} {1,3}? {2}? {2}+ {1,2}+ {2,}+ ++ *+ ?+"
_REPEATS = ["", "", "", *_SIGNS.split()]
_ANCHORS = [*"^$", r"\A", r"\z", r"\Z", r"\b", r"\B", r"\<", r"(?<=\s)", "(?<!a)"]
_ANCHORS += ["(?i)", "(?m)", "(?s)"]
_OPENINGS = ["(", "(?:", "(?i:", "(?m:", "(?s:", "(?-i:", "(?>"]
REGEXES = regexes(_CLASSES, _REPEATS, _ANCHORS, _OPENINGS)


def check_any_regex(pattern):
    try:
        check(pattern)
    except Refusal:
        reject()


@given(REGEXES)
def test_any_regex(pattern):
    check_any_regex(pattern)


@pytest.mark.exhaustive
@settings(max_examples=1000)
@given(REGEXES)
def test_many_regexes(pattern):
    check_any_regex(pattern)


@pytest.mark.parametrize(
    ("pattern", "construct"),
    [
        (r"\s*|a", "empty string"),
        (r"(a)\1", "backreference"),
        (r"(?x) a", "the group"),
        (r"(?U)a+", "the group"),
        (r"[a-z--k]", "set operator --"),
        (r"(?i)[^[^b]1]", "nested class"),
        (r"\b{start}a", "escape"),
        (r"a{2}{3}", "repeat without a group"),
        (r"(?=a)+a", "can match nothing"),
        (r"[\s-a]", "range that starts with a class"),
        ("(" * 500 + "a" + ")" * 500, "nested"),
        ("[" * 500 + "a" + "]" * 500, "nested"),
        ("(a", "never closed"),
        ("[a", "never closed"),
        ("a)", "closes nothing"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusal_names_the_construct(pattern, construct):
    with pytest.raises(Refusal, match=f"^pattern is .*{construct}"):
        splitter(pattern, "pattern")


@pytest.mark.exhaustive
def test_both_engines_have_the_same_unicode_tables():
    everything = "".join(CODE_POINTS)
    escapes = [r"\s", r"\w", r"\d", "(?i)[a-z]"]
    for pattern in escapes + [rf"\p{{{name}}}" for name in property_names()]:
        (pieces,) = Splitter(splitter(pattern + "+", "pattern")).byte_pieces([everything])
        expected = bytes(encoding(pattern).encode_ordinary(everything))
        same = b"".join(piece for piece, *_ in pieces) == expected
        assert same, pattern
