"""Ties saved weights to the vocabulary that they were trained with.

Weights and checkpoints hold no vocabulary, so nothing else would stop an embedding from being
loaded beside other ids of the same number.
"""

import hashlib
import json
from functools import cached_property

import tensorflow as tf

from keras_tokenize.spec import TokenizerSpec


class VocabularyStamp(tf.train.experimental.PythonState):
    """A hash of every id's token. `tf.train.Checkpoint` calls the two methods."""

    def __init__(self, tokenizer: TokenizerSpec) -> None:
        self._tokenizer = tokenizer

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(json.dumps(self._tokenizer.tokens).encode()).hexdigest()

    def serialize(self) -> str:
        return self._digest

    def deserialize(self, string_value: str | bytes) -> None:
        if tf.compat.as_str(string_value) != self._digest:
            raise ValueError(
                "These weights were saved with a tokenizer that has another vocabulary, so its ids "
                "would mean other tokens. Build the model with that tokenizer. To keep a tokenizer "
                "with its weights, use model.save or tok.save_pretrained."
            )
