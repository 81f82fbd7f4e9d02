"""Bytes that are not well-formed UTF-8.

data          61  E2  82  62  80  80
ill_formed    0   1   1   0   1   1
extends_part  0   0   1   0   0   0
replaced      a   �       b   �   �
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, before, positions
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Text, between
from keras_tokenize.text.edits import Edits, splice


def ill_formed(text: Text) -> Tensor:
    """A mask of the bytes that belong to no well-formed character."""
    return (text.data >= 0x80) & ~(text.leads.two | text.inside_char)


def replace_invalid(text: Text, per_byte: bool = False) -> Text:
    """Writes U+FFFD for each maximal ill-formed sequence, as Python does, or for each bad byte."""

    def replace() -> Text:
        invalid = ill_formed(text)
        if per_byte:
            starts = lasts = positions(invalid)
        else:
            second = text.continues & before(between(text.data, 0xE0, 0xF4))
            third = text.continues & before(second & before(text.data >= 0xF0))
            extends_part = invalid & (second | third)
            starts = positions(invalid & ~extends_part)
            lasts = positions(invalid & ~after(extends_part))
        return splice(text, Edits(starts, lasts + 1, tf.constant("\ufffd")))

    has_invalid = only_if(~text.is_ascii, lambda: tf.reduce_any(ill_formed(text), 0), False)
    return only_if(has_invalid, replace, text)
