"""Runs of byte tokens: a well-formed run becomes one token, and any other U+FFFD for each byte.

tokens      "a"  C3  A9  "b"  41  80
is_byte     0    1   1   0    1   1
starts_run  1    1   0   1    1   0
spoiled     0    0   0   0    1   1
result      "a"  "é"     "b"  "�" "�"
"""

import re

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, before, positions, take
from keras_tokenize.runtime.flow import branch, only_if
from keras_tokenize.text import Text
from keras_tokenize.text.edits import Edits, splice
from keras_tokenize.text.utf8 import ill_formed

# The reference parses the two characters as a number, which may have a sign.
_BYTE_TOKEN = re.compile(rb"<0x([0-9A-Fa-f+][0-9A-Fa-f])>")


def read_byte_tokens(tokens: Tensor) -> tuple[Tensor, Tensor]:
    """An eager vector of tokens with each `<0xAB>` turned into its byte, and a mask of those."""
    strings = tokens.numpy().copy()
    is_byte = np.zeros(len(strings), bool)
    for index in positions(tf.equal(tf.strings.substr(tokens, 0, 3), "<0x")).numpy():
        if match := _BYTE_TOKEN.fullmatch(strings[index]):
            strings[index], is_byte[index] = bytes([int(match[1], 16)]), True
    return tf.constant(strings, tf.string), tf.constant(is_byte)


def merge_byte_runs(
    tokens: Text, splits: Tensor, is_byte: Tensor, raw_bytes: bool
) -> tuple[Text, Tensor]:
    """`tokens` has a row for each token, and `splits` groups them. Both come back merged."""

    def merge() -> tuple[Tensor, ...]:
        count = tf.size(is_byte)
        starts_run = ~(is_byte & before(is_byte)) | arrays.mask_at(splits, count)
        runs = positions(tf.concat([starts_run, [True]], 0))
        merged = Text(tokens.data, take(tokens.bounds, runs))

        def intact() -> tuple[Tensor, ...]:
            return merged.data, merged.bounds, arrays.count_below(runs, splits)

        def spoil() -> tuple[Tensor, ...]:
            bad, _ = tf.unique(arrays.count_below(merged.bounds, invalid, inclusive=True) - 1)
            spoiled, _ = arrays.ranges(take(runs, bad), take(runs, bad + 1))
            at = take(tokens.bounds, spoiled)
            text = splice(tokens, Edits(at, at + 1, tf.constant("\ufffd")))
            kept = positions(tf.concat([starts_run | arrays.mask_at(spoiled, count), [True]], 0))
            return text.data, take(text.bounds, kept), arrays.count_below(kept, splits)

        if raw_bytes:
            return intact()
        invalid = positions(ill_formed(merged))
        return branch(tf.size(invalid) > 0, spoil, intact)

    data, bounds, merged_splits = only_if(
        tf.reduce_any(is_byte), merge, (tokens.data, tokens.bounds, splits)
    )
    return Text(data, bounds), merged_splits
