"""A KerasHub model with real weights takes this package's tokenizer."""

import json
from pathlib import Path

import keras_hub
import numpy as np
import tokenizers
from huggingface_hub import snapshot_download

import keras_tokenize as kt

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
