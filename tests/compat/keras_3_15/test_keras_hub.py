"""A KerasHub model with real weights takes this package's tokenizer."""

import json
from pathlib import Path

import keras_hub
import numpy as np
import pytest
import tensorflow as tf
import tokenizers
from huggingface_hub import snapshot_download

import keras_tokenize as kt
from keras_tokenize.verify import verify
from tests.support.served import serve
from tests.support.tiny import CLS, PAD, SEP, WORDS, A, B, word_pieces

PROMPTS = ["The capital of France is", "Café 😀\n\nThe best thing about the"]
LENGTH = 28


def test_distilgpt2_generates_the_same_text():
    files = ["config.json", "model.safetensors", "tokenizer*.json"]
    folder = snapshot_download("distilbert/distilgpt2", allow_patterns=files)
    backbone = keras_hub.models.GPT2Backbone.from_preset(folder)
    # KerasHub's sampler stops at once if the padding is the end token.
    preprocessor = keras_hub.models.GPT2CausalLMPreprocessor(
        kt.from_pretrained(folder, pad_token="!")
    )
    model = keras_hub.models.GPT2CausalLM(backbone, preprocessor)
    model.compile(sampler="greedy", jit_compile=False)
    texts = [text.decode() for text in model.generate(PROMPTS, max_length=LENGTH)]

    reference = tokenizers.Tokenizer.from_file(str(Path(folder, "tokenizer.json")))
    end = json.loads(Path(folder, "config.json").read_text())["eos_token_id"]
    ids = np.zeros((len(PROMPTS), LENGTH), "int32")
    for row, prompt in zip(ids, PROMPTS, strict=True):
        prompt_ids = [end, *reference.encode(prompt).ids]  # The preprocessor starts with it too.
        row[: len(prompt_ids)] = prompt_ids
    model.preprocessor = None
    rows = model.generate({"token_ids": ids, "padding_mask": ids != 0}, stop_token_ids=[end])
    kept = map(np.compress, rows["padding_mask"], rows["token_ids"])
    assert texts == [reference.decode(row.tolist()) for row in kept]
    assert all(len(text) > len(prompt) for text, prompt in zip(texts, PROMPTS, strict=True))


def through_a_dataset(preprocessor, texts):
    return next(iter(tf.data.Dataset.from_tensors(texts).map(preprocessor)))


@pytest.mark.parametrize("run", [lambda layer, texts: layer(texts), through_a_dataset])
def test_a_preprocessor_packs_the_right_ids_or_names_the_remedy(run):
    def token_ids(tok):
        preprocessor = keras_hub.models.BertTextClassifierPreprocessor(tok, sequence_length=5)
        return np.asarray(run(preprocessor, ["a b"])["token_ids"]).tolist()

    assert token_ids(word_pieces(add_special_tokens=False)) == [[CLS, A, B, SEP, PAD]]
    with pytest.raises(ValueError, match="add_special_tokens=False"):
        token_ids(word_pieces())
    with pytest.raises(ValueError, match="sequence_length=None"):
        token_ids(word_pieces(add_special_tokens=False, sequence_length=3))
    # A model that was stored in format 1 has been trained on the doubled tokens.
    config = word_pieces().get_config() | {"format_version": 1}
    del config["checks_keras_hub"]
    assert token_ids(kt.Tokenizer.from_config(config)) == [[CLS, CLS, A, B, SEP]]


def test_generating_with_the_end_token_as_padding_names_the_remedy():
    tok = kt.BytePairTokenizer({"!": 0, "a": 1, "<|endoftext|>": 2}, [])
    preprocessor = keras_hub.models.GPT2CausalLMPreprocessor(tok, sequence_length=3)
    assert np.asarray(preprocessor(["a"])[0]["token_ids"]).tolist() == [[2, 1, 2]]
    with pytest.raises(ValueError, match="pad_token='!'"):
        preprocessor.generate_preprocess(["a"])


def small_classifier(tokenizer):
    backbone = keras_hub.models.BertBackbone(len(WORDS), 1, 1, 8, 8, max_sequence_length=6)
    preprocessor = keras_hub.models.BertTextClassifierPreprocessor(tokenizer, sequence_length=6)
    return keras_hub.models.BertTextClassifier(backbone, 2, preprocessor)


def test_an_exported_task_takes_text_and_equals_predict(tmp_path):
    task, texts = small_classifier(word_pieces(add_special_tokens=False)), ["a b", "", "c " * 9]
    expected = task.predict(texts, verbose=0)
    kt.export(task, tmp_path / "task")
    kt.export(kt.with_text_input(task, word_pieces()), tmp_path / "wrapped")
    for name in ("task", "wrapped"):
        answer, empty = serve(
            tmp_path / name, [("serving_default", {"text": t}) for t in (texts, [])]
        )
        np.testing.assert_allclose(answer["output_0"], expected, atol=1e-5)
        assert empty["output_0"].shape == (0, 2)
    vocab = {word: index for index, word in enumerate(WORDS)}
    assert verify(tmp_path / "task", tokenizers.BertWordPieceTokenizer(vocab, lowercase=False))


def test_an_exported_language_model_equals_predict(tmp_path):
    tok = kt.BytePairTokenizer({"!": 0, "a": 1, "<|endoftext|>": 2}, [])
    backbone = keras_hub.models.GPT2Backbone(3, 1, 1, 8, 8, max_sequence_length=4)
    task = keras_hub.models.GPT2CausalLM(
        backbone, keras_hub.models.GPT2CausalLMPreprocessor(tok, 4)
    )
    kt.export(task, tmp_path)
    (answer,) = serve(tmp_path, [("serving_default", {"text": ["a!", "a"]})])
    np.testing.assert_allclose(answer["output_0"], task.predict(["a!", "a"], verbose=0), atol=1e-5)


def test_a_task_with_keras_hubs_own_tokenizer_is_refused(tmp_path):
    task = small_classifier(keras_hub.models.BertTokenizer([*WORDS, "[MASK]"]))
    with pytest.raises(ValueError, match="holds a BertTokenizer.*with_text_input"):
        kt.export(task, tmp_path / "1")
