"""The ByteLevel normalizer, which writes each byte as its character in ByteLevel's alphabet."""

import tensorflow as tf

from keras_tokenize.stages.pre_tokenizers.metaspace import byte_alphabet
from keras_tokenize.stages.pre_tokenizers.pieces import Pieces
from keras_tokenize.text import Text


class ByteLevel(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        self._respell = byte_alphabet()

    def __call__(self, text: Text) -> Text:
        return self._respell(Pieces(text, text.starts_row)).text
