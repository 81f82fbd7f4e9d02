"""Normalizers: steps that rewrite each row of a text by itself."""

from collections.abc import Sequence

import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.ops.text import Text


class Normalizers(tf.Module):
    """Runs `specs` in order."""

    def __init__(self, specs: Sequence[spec.Normalizer]) -> None:
        super().__init__()
        if specs:
            raise Refusal("normalizer", specs[0], "this kind is not supported. Remove it.")

    def __call__(self, text: Text) -> Text:
        return text
