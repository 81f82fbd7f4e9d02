"""Ties saved weights to the vocabulary that they were trained with.

Weights and checkpoints hold no vocabulary, so nothing else would stop an embedding from being
loaded beside other ids of the same number.
"""

import hashlib
import json
from functools import cached_property

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.spec import TokenizerSpec

_KEY = "sha256"


class VocabularyStamp(tf.__internal__.tracking.Trackable):
    """A hash of every id's token.

    A checkpoint stores it as a tensor. A SavedModel would drop Python state, and warn about that.
    """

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

    def _serialize_to_tensors(self) -> dict[str, Tensor]:
        with tf.device("/CPU:0"):
            return {_KEY: tf.constant(self._digest)}

    def _restore_from_tensors(self, restored_tensors: dict[str, Tensor]) -> None:
        # Only a SavedModel traces this, and that holds the vocabulary itself.
        if tf.executing_eagerly():
            self.deserialize(restored_tensors[_KEY].numpy())
