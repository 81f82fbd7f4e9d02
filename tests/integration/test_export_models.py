"""Whole text-in models, run in the C++ loader."""

import os

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_tokenize as kt
from tests.support.exports import layer
from tests.support.families import FAMILIES
from tests.support.served import serve

NAME = "Word-level"
TEXTS = ["a class is an object", "the list"]


class Apply(keras.layers.Layer):
    def __init__(self, function):
        super().__init__(dtype="string")
        self.function = function

    def call(self, text):
        return self.function(text)


class Subclassed(keras.Model):
    def __init__(self, function):
        super().__init__()
        self.inner = Apply(function)
        self.built = True

    def call(self, text):
        return self.inner(text)


def served(model, folder, **inputs):
    kt.export(model, folder)
    (answer,) = serve(folder, [("serving_default", inputs)])
    return answer


def test_a_sequential_classifier_keeps_its_weights(tmp_path):
    tok = layer(NAME, sequence_length=8)
    embedding = kt.MaskedEmbedding(tok.vocabulary_size(), 4)
    layers = [tok, embedding, keras.layers.Dropout(0.5), keras.layers.GlobalAveragePooling1D()]
    model = keras.Sequential([keras.Input((), dtype="string"), *layers])
    table = embedding.get_weights()[0]
    expected = [table[ids].mean(0) for ids in FAMILIES[NAME]().ids(TEXTS)]
    np.testing.assert_allclose(served(model, tmp_path, text=TEXTS)["output_0"], expected, atol=1e-6)


def test_a_ragged_output_comes_dense_with_a_mask(tmp_path):
    text = keras.Input((), dtype="string", name="review")
    answer = served(keras.Model(text, {"ids": layer(NAME)(text)}), tmp_path, review=TEXTS)
    rows = zip(answer["ids"], answer["ids_mask"], strict=True)
    assert [ids[mask == 1].tolist() for ids, mask in rows] == FAMILIES[NAME]().ids(TEXTS)


def test_outputs_are_what_rest_can_write(tmp_path):
    def outputs(text):
        return {"text": text, "raw_bytes": text, "half": tf.ones_like(text, tf.float16)}

    answer = served(Subclassed(outputs), tmp_path, text=[b"\xef\xbb\xbfa\x00\xff"])
    assert answer["text"].tolist() == ["\ufeffa\x00\ufffd".encode()]
    assert answer["raw_bytes"].tolist() == [b"\xef\xbb\xbfa\x00\xff"]
    assert answer["half"].dtype == np.float32


def test_overflow_rows_need_their_mapping(tmp_path):
    texts = {name: keras.Input((), dtype="string", name=name) for name in ("question", "context")}
    keys = ("input_ids", "overflow_to_sample_mapping")
    inputs = kt.ModelInputs(layer(NAME), 4, "only_second", 0, outputs=keys)
    outputs = inputs((texts["question"], texts["context"]))
    with pytest.raises(ValueError, match="one row for each.*overflow_to_sample_mapping"):
        kt.export(keras.Model(texts, outputs["input_ids"]), tmp_path)
    answer = served(keras.Model(texts, outputs), tmp_path, question=["is", "in"], context=TEXTS)
    assert answer["window_count"].tolist() == [2, 1]
    expected = FAMILIES[NAME]().ids(["is a class is", "is an object <pad>"])
    assert answer["input_ids"][0].tolist() == expected


def in_python(text):
    return tf.reshape(tf.numpy_function(lambda texts: texts, [text], tf.string), [-1])


def with_xla(text):
    return tf.function(lambda lengths: lengths + 1, jit_compile=True)(tf.strings.length(text))


def with_a_newer_text_op(text):
    import tensorflow_text

    return tensorflow_text.utf8_binarize(text)


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        (in_python, r"ops: PyFunc \(in subclassed\w*/apply\w*\)"),
        (with_xla, "jit_compile"),
        (with_a_newer_text_op, "Utf8Binarize"),
        (tf.strings.reduce_join, "one row for each"),
    ],
)
def test_what_the_server_cannot_run_is_named_and_nothing_is_left(function, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        kt.export(Subclassed(function), tmp_path / "1")
    assert os.listdir(tmp_path) == []


def test_a_ragged_input_or_an_unbuilt_model_is_refused(tmp_path):
    words = keras.Input((None,), dtype="string", ragged=True, name="words")
    with pytest.raises(ValueError, match="'words' is ragged"):
        kt.export(keras.Model(words, layer(NAME)(words)), tmp_path)
    with pytest.raises(ValueError, match="not built"):
        kt.export(keras.Sequential([layer(NAME)]), tmp_path)


def test_a_warm_up_request_that_would_fail_is_left_out(tmp_path):
    with pytest.warns(UserWarning, match="no warm-up request"):
        answer = served(Subclassed(tf.strings.to_number), tmp_path, text=["1.5"])
    assert answer["output_0"].tolist() == [1.5]
    requests = (tmp_path / "assets.extra/tf_serving_warmup_requests").read_bytes()
    assert b"self_check" in requests and b"serving_default" not in requests
