"""The route for small batches of plain text, on stages that real tokenizers seldom have."""

import random

import pytest
import tensorflow as tf
import tokenizers
from tokenizers import Regex, models, normalizers, pre_tokenizers

from keras_tokenize.formats.load import load
from keras_tokenize.pipeline import Pipeline
from keras_tokenize.pipeline.plain_text import NoExpression
from keras_tokenize.pipeline.plain_text.re2 import holding_any, linear_source
from keras_tokenize.regex import syntax
from keras_tokenize.text.char_sets import ANY, ASCII

_KELVIN, _LONG_S = "\u212a", "\u017f"
_PIECES = ["<unk>", *"▁abAsSkKx.,-", _KELVIN, _LONG_S, "ab", "▁a", f"a{_KELVIN}", f"a{_LONG_S}"]


def assert_plain_route_agrees(text, normalizer=None, pre_tokenizer=None):
    reference = tokenizers.Tokenizer(models.Unigram([(piece, -1.0) for piece in _PIECES], 0))
    reference.normalizer, reference.pre_tokenizer = normalizer, pre_tokenizer
    tokens, are_right = Pipeline(load(reference))._plain_text(tf.constant([text]))
    assert are_right
    assert tokens.ids.numpy().tolist() == reference.encode(text).ids


@pytest.mark.parametrize("scheme", ["always", "never"])
def test_a_word_ends_in_a_mark_after_white_space_was_removed(scheme):
    stages = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(prepend_scheme=scheme)]
    assert_plain_route_agrees("ab. a, b.", pre_tokenizer=pre_tokenizers.Sequence(stages))


@pytest.mark.parametrize("pattern", ["[Ss]|x", "x|[Kk]", "(?:S|s)|x", "a[Ss]|ax", "b|[Bb]"])
def test_a_class_of_both_cases_matches_only_those(pattern):
    text = f"asaSa{_LONG_S}akaKa{_KELVIN}axbB"
    assert_plain_route_agrees(text, normalizer=normalizers.Replace(Regex(pattern), "-"))
    assert_plain_route_agrees(text, pre_tokenizer=pre_tokenizers.Split(Regex(pattern), "isolated"))


@pytest.mark.parametrize(
    "pattern", ["a*b|a", "a+?b|.", "(?:a+b)+|a", "(?:[ab]a*c?){2}", "a(?:a+b)?"]
)
def test_a_pattern_whose_searches_may_read_a_run_again_is_left_to_the_general_stages(pattern):
    with pytest.raises(NoExpression):
        linear_source(syntax.parse(pattern), ASCII)


@pytest.mark.parametrize("pattern", [" {2,}", r" ?[^\s.,]+", "a+b*|x", "(?:ab)+", "a{1,3}b"])
def test_a_pattern_that_cannot_fail_after_a_run_takes_the_route(pattern):
    assert_plain_route_agrees("aaab  abab, x", normalizer=normalizers.Replace(Regex(pattern), "-"))


def test_counts_add_to_the_size_of_a_pattern():
    linear_source(syntax.parse(r"\p{L}" * 3), ANY)
    with pytest.raises(NoExpression):
        linear_source(syntax.parse(r"\p{L}{8}" * 3), ANY)


def test_many_added_words_do_not_exhaust_the_memory_of_re2(capfd):
    rng, letters = random.Random(0), [chr(0x4E00 + number) for number in range(3000)]
    words = ["".join(rng.choices(letters, k=2)) for _ in range(2000)]
    reference = tokenizers.Tokenizer(models.WordLevel({"<unk>": 0}, "<unk>"))
    reference.add_tokens(words)
    pipeline = Pipeline(load(reference))
    for _ in range(5):
        text = "".join(rng.choices(letters, k=1900))
        tokens = pipeline.encode_chunk(tf.constant([text]), None, False)
        assert tokens.ids.numpy().tolist() == reference.encode(text).ids
    assert "out of memory" not in capfd.readouterr().err


def test_tokens_that_start_with_another_are_found_by_that_one():
    pattern = holding_any([b"abc", b"ab", b"ac", *(b" " * count for count in range(2, 100))])
    texts = ["xabx", "ac", "a   b", "a b c"]
    assert tf.strings.regex_full_match(texts, pattern).numpy().tolist() == [True, True, True, False]
