import itertools
import json

import pytest
import sentencepiece
import tensorflow as tf
import tensorflow_text
import tokenizers
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_tokenize import spec
from keras_tokenize.spelling import BYTE_ALPHABET, Spelling
from keras_tokenize.stages.models.bpe.proto import build_sentencepiece_proto
from keras_tokenize.stages.models.bpe.sentencepiece_kernel import SentencePieceKernel
from keras_tokenize.text import Text
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS
from tests.support.naive_bpe import naive_bpe

UNITS = "abĀ"
WORDS = ["".join(word) for size in range(1, 6) for word in itertools.product(UNITS, repeat=size)]


@st.composite
def merge_lists(draw):
    """In any order, with repeats, several merges for one token and tokens that are never made."""
    tokens, merges = list(UNITS), []
    for _ in range(draw(st.integers(0, 14))):
        left, right = (draw(st.sampled_from(tokens)) for _ in range(2))
        if len(left + right) <= 8:
            merges.append((left, right))
            tokens.append(left + right)
    tokens += draw(st.lists(st.text(UNITS, min_size=2, max_size=3), max_size=3))
    vocab = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
    return vocab, draw(st.just(merges) | st.permutations(merges))


def encoders(proto):
    stock = sentencepiece.SentencePieceProcessor(model_proto=proto)
    kernel = tensorflow_text.SentencepieceTokenizer(proto)
    return (lambda words: stock.encode(words, num_threads=1)), (
        lambda words: kernel.tokenize(words).to_list()
    )


def check_against_naive_bpe(table, long_words):
    vocab, merges = table
    words = WORDS + long_words + [a + b for a in vocab for b in vocab]
    expected = [[vocab[token] for token in naive_bpe(word, merges)] for word in words]
    for encode in encoders(build_sentencepiece_proto(vocab, merges)):
        assert encode(words) == expected


_CASES = given(merge_lists(), st.lists(st.text(UNITS, max_size=40), max_size=5))


@settings(max_examples=150)
@_CASES
def test_any_merge_list_is_exact(table, long_words):
    check_against_naive_bpe(table, long_words)


@pytest.mark.exhaustive
@settings(max_examples=3000)
@_CASES
def test_many_merge_lists_are_exact(table, long_words):
    check_against_naive_bpe(table, long_words)


def test_two_tokens_that_spell_a_third_do_not_merge_unless_listed():
    vocab = {"a": 0, "b": 1, "c": 2, "ab": 3, "bc": 4, "abc": 5}
    for encode in encoders(build_sentencepiece_proto(vocab, ["a b", "b c", "a bc"])):
        assert encode(["abc"]) == [[3, 2]]


@pytest.mark.parametrize("name", ["GPT-2", "RoBERTa", "SmolLM2"])
def test_real_vocabularies(name):
    folder = FAMILIES[name]().source
    files = f"{folder}/vocab.json", f"{folder}/merges.txt"
    reference = tokenizers.models.BPE.from_file(*files)
    splitter = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = [word for text in HARD_TEXTS for word, _ in splitter.pre_tokenize_str(text)]
    words += [f"t{char}he" for char in BYTE_ALPHABET]
    with open(files[0], encoding="utf-8") as file:
        words += json.load(file)
    expected = [[token.id for token in reference.tokenize(word)] for word in words]
    for encode in encoders(build_sentencepiece_proto(*files)):
        assert encode(words) == expected


def test_odd_tokens_and_gaps_keep_the_other_ids():
    vocab = {"a": 1, "\0": 2, "a\0": 3, "<no token>": 4, "<no token 0>": 5, "x" * 9000: 6, "aa": 9}
    for encode in encoders(build_sentencepiece_proto(vocab, [("a", "\0"), ("a", "a")])):
        assert encode(["aaa", "aba", "a a"]) == [[9, 1], [9], [1, 10, 1]]


def test_an_overlong_product_is_refused():
    runs = ["a" * 2**power for power in range(14)]
    with pytest.raises(ValueError, match="merges: the product .* at most 7999 bytes"):
        build_sentencepiece_proto(runs, [(run, run) for run in runs[:-1]])


MODEL = spec.BPE({"a": 0, "Ġ": 1, "aa": 2, "Ġaa": 3}, (("a", "a"), ("Ġ", "aa")))


def encode(kernel, words):
    tokens = kernel.encode(Text.from_strings(words), spans=True)
    return tokens.splits, tokens.ids, tokens.starts, tokens.ends


def test_the_kernel_gives_spans_and_honours_reserved_ids():
    words = tf.constant([" aaa", "?", "a"])
    kernel = SentencePieceKernel(MODEL, Spelling(byte_level=True))
    found = [column.numpy().tolist() for column in encode(kernel, words)]
    assert found == [[0, 2, 2, 3], [3, 0, 0], [0, 3, 5], [3, 4, 6]]
    assert encode(kernel, tf.constant(["?"]))[0].numpy().tolist() == [0, 0]
    kernel = SentencePieceKernel(MODEL, Spelling(byte_level=True, reserved_ids=frozenset([3])))
    assert encode(kernel, words)[1].numpy().tolist() == [1, 2, 0, 0]
    assert b" aa" not in kernel.whole_words()


def test_the_kernel_exports(tmp_path):
    module = tf.Module()
    module.kernel = SentencePieceKernel(MODEL, Spelling(byte_level=True))
    signature = [tf.TensorSpec([None], tf.string)]
    module.ids = tf.function(
        lambda words: encode(module.kernel, words)[1], input_signature=signature, autograph=False
    )
    tf.saved_model.save(module, str(tmp_path))
    assert tf.saved_model.load(str(tmp_path)).ids([" aaa"]).numpy().tolist() == [3, 0]


@pytest.mark.parametrize(
    ("model", "byte_level", "message"),
    [
        (MODEL, False, "byte-level BPE only"),
        (spec.WordLevel({"<unk>": 0}), True, "byte-level BPE only"),
        (spec.BPE({"?": 0}, (), unk_token="?"), True, "cannot merge an unknown token"),
        (spec.BPE({"a": 0}, (), end_of_word_suffix="</w>"), True, "where a word starts or ends"),
        (spec.BPE({"a": 0, "": 1}, (("a", ""),)), True, "no empty piece"),
    ],
)
def test_the_kernel_refuses_what_a_proto_cannot_express(model, byte_level, message):
    with pytest.raises(ValueError, match=message):
        SentencePieceKernel(model, Spelling(byte_level))
