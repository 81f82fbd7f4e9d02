"""Offsets into the caller's text.

Every byte carries an *origin* through the stages: the place in the caller's text where the
character that it came from starts. Origins count bytes or characters.

text     61 C3 A9 62
"byte"   0  1  1  3
"char"   0  1  1  2
"""

from typing import Literal

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, take
from keras_tokenize.runtime.flow import branch
from keras_tokenize.text import Text, between
from keras_tokenize.text.tokens import Tokens

OffsetUnit = Literal["byte", "char"]


def with_origins(text: Text, unit: OffsetUnit) -> Text:
    """Gives each byte its first origin. Each row counts from 0."""
    lengths = arrays.lengths_of(text.bounds)

    def byte_numbers() -> Tensor:
        return arrays.ranges(0, lengths)[0]

    def char_starts() -> Tensor:
        second = text.inside_char
        third = second & before(second)
        return byte_numbers() - _count(second, third, third & before(third))

    def char_numbers() -> Tensor:
        chars_before = arrays.splits_of(tf.cast(~text.inside_char, tf.int32))
        return chars_before[1:] - arrays.repeat(take(chars_before, text.bounds[:-1]) + 1, lengths)

    wide = char_starts if unit == "byte" else char_numbers
    return Text(text.data, text.bounds, branch(text.is_ascii, byte_numbers, wide))


def with_row_starts(text: Text) -> Text:
    """Cheap origins for a stage that only asks where a row starts: 0 there, and 1 elsewhere."""
    return Text(text.data, text.bounds, tf.cast(~text.starts_row, tf.int32))


def close_spans(tokens: Tokens, text: Text, unit: OffsetUnit, replaced_invalid: bool) -> Tokens:
    """Turns each token's end from the origin of its last character into the offset just past it.

    `replaced_invalid` says that each truncated character was replaced by one U+FFFD. A token that
    ends with that U+FFFD then covers all of the truncated character's bytes.
    """
    lasts: Tensor = tokens.ends
    if unit == "char":
        return tokens._replace(ends=lasts + 1)
    has_more = list(text.leads)
    if replaced_invalid:
        has_more[0] |= between(text.data, 0xE0, 0xF4) & after(text.continues)
        has_more[1] |= has_more[0] & (text.data >= 0xF0) & after(text.continues, 2)
    at = lasts + arrays.repeat(text.bounds[:-1], arrays.lengths_of(tokens.splits))
    return tokens._replace(ends=lasts + 1 + take(_count(*has_more), at))


def _count(*masks: Tensor) -> Tensor:
    return tf.cast(sum(tf.cast(mask, tf.uint8) for mask in masks), tf.int32)
