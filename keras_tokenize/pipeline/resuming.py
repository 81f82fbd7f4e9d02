"""Tokenizing from a seam on: dropping the lead's tokens, and counting what came before."""

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens
from keras_tokenize.text.utf8 import ill_formed


def with_leads(texts: Tensor, lead_sizes: Tensor) -> Tensor:
    """The texts, and then a row for each one's lead. A text that does not resume has none."""
    return tf.concat([texts, tf.strings.substr(texts, tf.zeros_like(lead_sizes), lead_sizes)], 0)


def shared_counts(tokens: Tokens, closing_count: int = 0) -> tuple[Tensor, Tensor]:
    """For the tokens of `with_leads`, how many open both a text and its lead, and the lead's rest.

    Each row ends in `closing_count` tokens of the template, which count as neither.
    """
    starts, lead_starts = tf.split(tokens.splits[:-1], 2)
    lengths, lead_lengths = tf.split(arrays.lengths_of(tokens.splits) - closing_count, 2)
    compared = tf.minimum(lengths, lead_lengths)
    at, splits = arrays.ranges(starts, starts + compared)
    in_leads, _ = arrays.ranges(lead_starts, lead_starts + compared)
    differ = [take(column, at) != take(column, in_leads) for column in tokens.columns().values()]
    stops = arrays.positions(tf.concat([tf.reduce_any(differ, 0), [True]], 0))
    shared = tf.minimum(take(stops, arrays.count_below(stops, splits[:-1])) - splits[:-1], compared)
    return shared, lead_lengths - shared


def trimmed(tokens: Tokens, fronts: Tensor, backs: Tensor | int = 0) -> Tokens:
    """As many of the first rows as `fronts` has entries, with so many tokens off each end."""
    splits = tokens.splits[: tf.size(fronts) + 1]
    kept, splits = arrays.ranges(splits[:-1] + fronts, splits[1:] - backs)
    return tokens.map(splits, lambda column: take(column, kept))


def shifted(tokens: Tokens, shifts: Tensor) -> Tokens:
    """Adds to the offsets of each token."""
    return tokens._replace(starts=shifts + tokens.starts, ends=shifts + tokens.ends)


def count_chars(texts: Tensor) -> Tensor:
    """The length of each text in the unit of offsets, where an invalid byte is a character."""
    text = Text.from_strings(texts)
    is_invalid = ill_formed(text)

    def made_valid() -> Tensor:
        return Text(text.data * tf.cast(~is_invalid, tf.uint8), text.bounds).strings()

    return tf.strings.length(only_if(tf.reduce_any(is_invalid), made_valid, texts), "UTF8_CHAR")
