"""Text-in models in tf-keras, which is Keras 2."""

import numpy as np
import pytest
import tensorflow as tf
import tf_keras

import keras_tokenize as kt
from tests.support.manual import run_script, run_section
from tests.support.served import serve
from tests.support.tiny import CLS, PAD, SEP, WORDS, A, B, lists, word_pieces


def test_the_manuals_model_opens_in_a_new_process_and_is_served(tmp_path):
    run_section("tf-keras (Keras 2)", tmp_path)
    texts = ["A fine film.", ""]
    (answer,) = serve(tmp_path / "models/classifier/1", [("serving_default", {"text": texts})])
    program = f"""
import numpy, tf_keras, keras_tokenize
scores = tf_keras.models.load_model("model.keras").predict({texts})
numpy.testing.assert_allclose(scores, {answer["score"].tolist()}, atol=1e-6)
"""
    run_script(program, tmp_path)


@pytest.mark.parametrize("sequence_length", [6, None])
def test_a_sequential_trains_without_its_padding_and_saves(sequence_length, tmp_path):
    embedding = tf_keras.layers.Embedding(len(WORDS), 1, mask_zero=True)
    tok = word_pieces(sequence_length=sequence_length)
    model = tf_keras.Sequential([tok, embedding, tf_keras.layers.GlobalAveragePooling1D()])
    texts = tf.constant(["a b", "b"])
    model.compile("sgd", "mse")
    losses = model.fit(texts, np.array([1.0, 0.0]), epochs=2, verbose=0).history["loss"]
    assert losses[1] < losses[0]

    model.save(tmp_path)
    (table,) = embedding.get_weights()
    expected = [table[ids].mean(0) for ids in ([CLS, A, B, SEP], [CLS, B, SEP])]
    np.testing.assert_allclose(tf_keras.models.load_model(tmp_path)(texts), expected, atol=1e-6)


def test_pairs_prompts_and_decoding_in_a_functional_model(tmp_path):
    tok, texts = word_pieces(), [tf_keras.Input((), dtype="string") for _ in range(2)]
    ids = kt.ModelInputs(tok, 6)(texts)["input_ids"]
    prompt = kt.Prompt(tok, "b {text}")({"text": texts[0]})["input_ids"]
    decoded = kt.Detokenizer(tok, skip_special_tokens=True)(ids)
    model = tf_keras.Model(texts, [ids, prompt, decoded])
    model.save(tmp_path / "model.keras")
    model.save(tmp_path / "folder")
    for name in ("model.keras", "folder"):
        outputs = tf_keras.models.load_model(tmp_path / name)([tf.constant([t]) for t in "ab"])
        expected = [[[CLS, A, SEP, B, SEP, PAD]], [[CLS, B, A, SEP]], [b"a b"]]
        assert list(map(lists, outputs)) == expected


def test_a_checkpoint_refuses_another_vocabulary(tmp_path):
    def model(words):
        text = tf_keras.Input((), dtype="string")
        return tf_keras.Model(text, word_pieces(words, sequence_length=4)(text))

    model(WORDS).save_weights(tmp_path / "weights")
    model(WORDS).load_weights(tmp_path / "weights")
    with pytest.raises(ValueError, match="another vocabulary"):
        model([*WORDS[:4], *WORDS[:3:-1]]).load_weights(tmp_path / "weights")
