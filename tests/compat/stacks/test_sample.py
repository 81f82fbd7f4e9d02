"""A few real families and one model, in whichever TensorFlow and Keras are installed."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_tokenize as kt
from tests.support.exports import exported, layer
from tests.support.families import FAMILIES
from tests.support.material import CODE_POINTS, HARD_TEXTS, PROSE
from tests.support.served import check_family

# Older releases of TensorFlow mangle noncharacters.
TEXTS = [*HARD_TEXTS, *PROSE[:500], "".join(CODE_POINTS[::97]), "\ufdd0\u0301 \uffff\ufb01"]


@pytest.mark.parametrize("name", ["GPT-2", "ModernBERT", "BERT uncased", "T5", "Mistral .model"])
def test_ids_are_the_references(name):
    family, tok = FAMILIES[name](), layer(name)
    assert tok(TEXTS).to_list() == family.ids(TEXTS)
    dataset = tf.data.Dataset.from_tensor_slices(HARD_TEXTS).batch(3).map(tok)
    assert [row for rows in dataset for row in rows.to_list()] == family.ids(HARD_TEXTS)


def test_an_export_gives_the_reference():
    check_family(exported("GPT-2"), FAMILIES["GPT-2"](), HARD_TEXTS)


def test_a_text_model_trains_saves_and_exports(tmp_path):
    tok = layer("GPT-2", sequence_length=4)
    model = keras.Sequential(
        [
            keras.Input((), dtype="string", name="text"),
            tok,
            kt.MaskedEmbedding(tok.vocabulary_size(), 4),
            keras.layers.GlobalAveragePooling1D(),
            keras.layers.Dense(1),
        ]
    )
    texts = tf.constant(["Hello world", "Hi"])
    model.compile("sgd", "mse")
    losses = model.fit(texts, np.array([1.0, 0.0]), epochs=2, verbose=0).history["loss"]
    assert losses[1] < losses[0]

    model.save(tmp_path / "model.keras")
    kt.export(model, tmp_path / "1")
    served = tf.saved_model.load(str(tmp_path / "1"))
    (scores,) = served.signatures["serving_default"](text=texts).values()
    for found in (scores, keras.saving.load_model(tmp_path / "model.keras")(texts)):
        np.testing.assert_allclose(found, model(texts), atol=1e-6)
