"""Rewriting spans of a text. Untouched stretches are copied whole, so the cost is per edit.

text     a  ﬁ  ﬁ  ﬁ  b          edit: 1..4 becomes "fi", from source 1
result   a  f  i  b
origin   0  1  1  4
"""

from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.text import Text, join_bytes


class Edits(NamedTuple):
    """Replacements of spans. The spans are in order, do not overlap, and each lies in one row.

    Attributes:
        starts: Where each span starts. An empty span is an insertion, into the row that holds the
            byte at its start.
        ends: Where each span stops.
        strings: What each span becomes: one string for each, or one scalar for all.
        sources: For each span, the byte whose origin the new string takes. The default is the
            span's first byte.
    """

    starts: Tensor
    ends: Tensor
    strings: Tensor
    sources: Tensor | None = None


def splice(text: Text, edits: Edits) -> Text:
    """Applies `edits`, and keeps the row bounds and the origins in step."""
    count = tf.size(edits.starts)
    strings = tf.broadcast_to(edits.strings, [count])
    new_lengths = tf.strings.length(strings)
    fits = tf.reduce_sum(tf.cast(new_lengths, tf.int64)) < tf.cast(
        limits.MAX_POSITION - text.size, tf.int64
    )
    with requiring(fits, "Normalizing grows a text past 2 GiB."):
        kept_starts = tf.concat([[0], edits.ends], 0)
        kept_ends = tf.concat([edits.starts, [text.size]], 0)
    kept = text.substrings(kept_starts, kept_ends)
    data = join_bytes(_interleave(kept, tf.concat([strings, [""]], 0)))

    growth = arrays.splits_of(new_lengths - (edits.ends - edits.starts))
    bounds = text.bounds + take(growth, arrays.count_below(edits.starts, text.bounds))
    if text.origin is None:
        return Text(data, bounds)

    sources = tf.concat([edits.starts if edits.sources is None else edits.sources, [0]], 0)
    lengths = _interleave(kept_ends - kept_starts, tf.concat([new_lengths, [0]], 0))
    firsts = _interleave(kept_starts, sources)
    came_from, splits = arrays.ranges(firsts, firsts + lengths)
    # `ranges` counted upwards through each new string, but all its bytes share one source.
    steps, _ = arrays.ranges(0, new_lengths)
    within, _ = arrays.ranges(splits[1:-2:2], splits[2:-1:2])
    came_from -= arrays.place(steps, within, tf.size(came_from))
    return Text(data, bounds, take(text.origin, came_from))


def _interleave(even: Tensor, odd: Tensor) -> Tensor:
    return tf.reshape(tf.stack([even, odd], 1), [-1])
