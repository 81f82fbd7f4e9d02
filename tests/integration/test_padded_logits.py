"""Pythia has 50,304 logits for 50,277 tokens, so it can give ids that have no token."""

import keras
import pytest
import tensorflow as tf
from transformers import AutoTokenizer

import keras_tokenize as kt
from tests.support.families import hub_folder
from tests.support.tiny import lists

ROWS = [[12092, 50303, 1533, 50277], [50303, 50303, 50303, 50303]]


@pytest.fixture(scope="module")
def pythia():
    """The layer, and the reference's text for each row."""
    folder = hub_folder("EleutherAI/pythia-70m")
    texts = AutoTokenizer.from_pretrained(folder).batch_decode(ROWS)
    assert texts == ["Hello world", ""]
    return kt.from_pretrained(folder), [text.encode() for text in texts]


def test_layers_leave_them_out_on_request(pythia):
    tok, expected = pythia
    with pytest.raises((ValueError, tf.errors.InvalidArgumentError), match=r"50303"):
        tok.detokenize(ROWS)
    assert lists(tok.detokenize(ROWS, skip_unknown_ids=True)) == expected
    layer = kt.Detokenizer(tok, skip_unknown_ids=True)
    assert lists(layer(ROWS)) == lists(layer.step(ROWS, final=True)[0]) == expected


def test_a_stored_and_an_exported_model_leave_them_out(pythia, tmp_path):
    tok, expected = pythia
    ids = keras.Input((None,), dtype="int32", name="ids")
    keras.Model(ids, kt.Detokenizer(tok, skip_unknown_ids=True)(ids)).save(tmp_path / "m.keras")
    kt.export(keras.saving.load_model(tmp_path / "m.keras"), tmp_path / "1")
    served = tf.saved_model.load(tmp_path / "1")
    (texts,) = served.signatures["serving_default"](ids=tf.constant(ROWS)).values()
    assert lists(texts) == expected
