"""`ModelInputs` on real tokenizers, against `tokenizers`."""

from unittest import mock

import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from transformers import AutoTokenizer

import keras_tokenize as kt
from keras_tokenize.layers import model_inputs
from keras_tokenize.stages.post_processors.batch import OUTPUTS
from tests.support.exports import layer as tokenizer
from tests.support.families import FAMILIES, WITH_TOKENIZERS
from tests.support.material import SHORT_TEXTS
from tests.support.reference_inputs import expected_inputs

PAIRS = list(zip(SHORT_TEXTS, reversed(SHORT_TEXTS), strict=True))


def lists(outputs):
    return {name: matrix.numpy().tolist() for name, matrix in outputs.items()}


def assert_same_inputs(name, samples, **settings):
    tok = tokenizer(name)
    settings.setdefault("padding_side", "right")
    # Truncation is switched on in a copy, because other tests share the family's reference.
    reference = tokenizers.Tokenizer.from_str(FAMILIES[name]().reference.to_str())
    if settings.get("is_split_into_words") and name == "RoBERTa":
        reference.pre_tokenizer.add_prefix_space = reference.post_processor.add_prefix_space = True
    expected = expected_inputs(reference, samples, tok.pad_token_id, **settings)
    is_pair = isinstance(samples[0], tuple)
    inputs = tuple(map(list, zip(*samples, strict=True))) if is_pair else samples
    found = lists(kt.ModelInputs(tok, outputs=OUTPUTS, **settings)(inputs))
    owners = expected["overflow_to_sample_mapping"]
    for key in reversed(OUTPUTS):
        for owner, row, expected_row in zip(owners, found[key], expected[key], strict=True):
            assert row == expected_row, (key, samples[owner])


def test_single_texts_match_the_reference():
    assert_same_inputs("RoBERTa", SHORT_TEXTS, padding_side="left")


def test_questions_match_the_reference():
    questions = [("Who is it?", text) for text in SHORT_TEXTS]
    assert_same_inputs("RoBERTa", questions, sequence_length=16, stride=4, truncation="only_second")


@pytest.mark.parametrize("name", ["RoBERTa", "BERT uncased"])
def test_pairs_of_words_match_the_reference(name):
    words = [(first.split(" "), second.split()) for first, second in PAIRS]
    assert_same_inputs(name, words, sequence_length=12, is_split_into_words=True)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", WITH_TOKENIZERS)
def test_every_family_matches_the_reference(name):
    assert_same_inputs(name, PAIRS, sequence_length=21, stride=2, truncation_side="left")
    tokenizer.cache_clear()


def test_texts_of_any_rank():
    layer = kt.ModelInputs(tokenizer("Word-level"), outputs=OUTPUTS)
    texts = ["a class", "", "the", "a b c"]
    flat, square = layer(texts), layer(tf.reshape(texts, (2, 2)))
    unknown = tf.function(layer, input_signature=[tf.TensorSpec(None, tf.string)])
    for key, matrix in flat.items():
        np.testing.assert_array_equal(square[key], np.reshape(matrix, (2, 2, *matrix.shape[1:])))
    assert lists(unknown(tf.reshape(texts, (2, 2)))) == lists(square)
    (ids,) = FAMILIES["Word-level"]().ids(["a class"])
    assert lists(layer("a class"))["input_ids"] == lists(layer(("a", "class")))["input_ids"] == ids
    assert layer([])["offset_mapping"].shape == (0, 1, 2)


def test_words_come_in_lists_or_tensors():
    layer = kt.ModelInputs(tokenizer("BERT uncased"), is_split_into_words=True, outputs="word_ids")
    words = [["unaffable", "cats"], ["dog"]]
    expected = {"word_ids": [[-1, 0, 0, 0, 1, -1], [-1, 0, -1, -1, -1, -1]]}
    for inputs in (words, tf.ragged.constant(words), [words[0], ["dog", ""]]):
        assert lists(layer(inputs)) == expected
    assert lists(layer(words[0])) == {"word_ids": expected["word_ids"][0]}


def test_a_first_text_without_words_keeps_the_others():
    layer = kt.ModelInputs(tokenizer("Word-level"), is_split_into_words=True, outputs="word_ids")
    assert lists(layer([[], ["a"]])) == {"word_ids": [[-1], [0]]}


def test_runs_in_a_dataset():
    layer = kt.ModelInputs(tokenizer("Word-level"), 4, stride=1)
    pairs = (["a", "b"], ["one two three four five", "six"])
    dataset = tf.data.Dataset.from_tensor_slices(pairs).batch(2)
    (batch,) = dataset.map(lambda texts, seconds: layer((texts, seconds)))
    assert lists(batch) == lists(layer(pairs))
    assert layer(([], []))["input_ids"].shape == (0, 4)


def test_new_batch_shapes_do_not_retrace():
    layer = kt.ModelInputs(tokenizer("Word-level"))
    with mock.patch.object(model_inputs, "Batch", wraps=model_inputs.Batch) as batch:
        for texts in ("a", ["a"], ["a", "b", "c"], [["a"], ["b"]]):
            layer(texts)
    assert batch.call_count == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sequence_length": 1}, "shorter than the template"),
        ({"sequence_length": 0}, "at least 1"),
        ({"stride": 0}, "stride needs a sequence_length"),
        ({"sequence_length": 8, "stride": 6}, "must be less than the 6 tokens"),
        ({"sequence_length": 8, "stride": -1}, "at least 0"),
        ({"truncation": "longest"}, "choose one of longest_first"),
        ({"padding_side": "top"}, "choose one of left, right"),
        ({"outputs": ["ids"]}, "choose one of input_ids"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        kt.ModelInputs(tokenizer("RoBERTa"), **settings)


LONG = "a b c d e f g h"


@pytest.mark.parametrize(
    ("settings", "inputs", "message"),
    [
        ({}, (["a", "b"], ["c"]), "There are 2 texts but 1 pairs"),
        ({}, ("a", "b", "c"), "A tuple means"),
        ({}, [["a", "b"], ["c"]], "is_split_into_words=True"),
        ({"truncation": "only_second"}, ["a", LONG], "Sample 1 is too long"),
        ({"truncation": "only_first"}, (["a", "a"], ["b", LONG]), "Sample 1 cannot be cut"),
        ({"stride": 2}, ([LONG], [LONG]), "Sample 0 has windows of no more than stride=2"),
    ],
)
def test_impossible_inputs_are_named(settings, inputs, message):
    layer = kt.ModelInputs(tokenizer("Word-level"), 4, **settings)
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=message):
        layer(inputs)


def test_a_pair_needs_room_for_its_template():
    with pytest.raises(ValueError, match="adds 4 tokens to a pair"):
        kt.ModelInputs(tokenizer("RoBERTa"), 3)((["a"], ["b"]))


@pytest.mark.parametrize("multiple", [None, 8])
def test_rows_are_cut_at_a_length_and_padded_to_the_longest(multiple):
    reference = AutoTokenizer.from_pretrained(FAMILIES["RoBERTa"]().source)
    layer = kt.ModelInputs(tokenizer("RoBERTa"), 16, padding="longest", pad_to_multiple_of=multiple)
    for texts in (["Hi", "Hello there"], ["Hi", "word " * 40]):
        options = {"truncation": True, "max_length": 16, "pad_to_multiple_of": multiple}
        assert lists(layer(texts)) == dict(reference(texts, padding="longest", **options))
    with pytest.raises(ValueError, match="no multiple of"):
        kt.ModelInputs(tokenizer("RoBERTa"), 10, pad_to_multiple_of=8)


@pytest.mark.parametrize("name", ["RoBERTa", "BERT uncased"])
def test_byte_offsets_cut_out_what_the_references_offsets_do(name):
    texts = ["Où est la tour? It stands in Paris.", "中文 naïve 😀 x", "é\u3000<mask> b\xa0<mask>"]
    layer = kt.ModelInputs(tokenizer(name), outputs=("offset_mapping",), offset_unit="byte")
    for text, spans in zip(texts, layer(texts)["offset_mapping"].numpy(), strict=True):
        expected = [text[a:b] for a, b in FAMILIES[name]().reference.encode(text).offsets]
        pieces = tf.strings.substr(text, spans[:, 0], spans[:, 1] - spans[:, 0]).numpy()
        assert [piece.decode() for piece in pieces[: len(expected)]] == expected
