"""The layers around a tokenizer, inside Keras models."""

import pickle

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_tokenize as kt
from keras_tokenize.layers.embedding import MaskedEmbedding
from tests.support.exports import layer as tokenizer
from tests.support.families import FAMILIES


@pytest.mark.parametrize("name", ["GPT-2", "RoBERTa"])
def test_the_padded_length_does_not_change_the_output(name):
    tok, texts = tokenizer(name), ["Hello!!", "!", "a <pad> b <|endoftext|>"]
    embedding = MaskedEmbedding(tok.vocabulary_size(), 4)
    table = np.random.default_rng(0).normal(size=(tok.vocabulary_size(), 4))
    embedding.build()
    embedding.set_weights([table])
    expected = [table[ids].mean(0) for ids in FAMILIES[name]().ids(texts)]

    text = keras.Input((), dtype="string")
    for ids in (
        kt.Tokenizer(tok.spec, sequence_length=16)(text),
        kt.ModelInputs(tok, 40, padding_side="left")(text)["input_ids"],
    ):
        model = keras.Model(text, keras.layers.GlobalAveragePooling1D()(embedding(ids)))
        np.testing.assert_allclose(
            model.predict(tf.constant(texts), verbose=0), expected, atol=1e-5
        )


def through_a_file(model, folder):
    model.save(folder / "model.keras")
    return keras.saving.load_model(folder / "model.keras")


def through_an_export(model, folder):
    model.export(folder, verbose=False)
    loaded = tf.saved_model.load(folder)
    return lambda inputs: loaded.serve(inputs)


COPIES = {
    "keras": through_a_file,
    "export": through_an_export,
    "clone": lambda model, _: keras.models.clone_model(model),
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)),
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_model_survives_copying(copy, tmp_path):
    tok = tokenizer("Word-level")
    texts = [keras.Input((), dtype="string", name=name) for name in ("question", "context")]
    ids = kt.ModelInputs(tok, 4, "only_second", 1, "left")(texts)["input_ids"]
    outputs = [ids, kt.Detokenizer(tok)(ids), MaskedEmbedding(tok.vocabulary_size(), 2)(ids)]
    model = COPIES[copy](keras.Model(texts, outputs), tmp_path)
    ids, windows, _ = model([tf.constant(["is"]), tf.constant(["a class of the"])])
    assert windows.numpy().tolist() == [b"is a class of", b"is of the"]
    reference = FAMILIES["Word-level"]()
    assert ids.numpy().tolist() == reference.ids(["is a class of", "<pad> is of the"])
