"""Inputs for the stages."""

import tensorflow as tf

from keras_tokenize.text import Text


def numbered(strings):
    """A text whose origins number its bytes, through all rows."""
    text = Text.from_strings(tf.convert_to_tensor(strings, tf.string))
    return Text(text.data, text.bounds, tf.range(text.size))
