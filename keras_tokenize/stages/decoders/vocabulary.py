"""What each id stands for. Tokens are joined a 64-bit word at a time.

A word holds up to seven bytes of a token. It is shifted to its place in the output, where it
reaches into two words at most, and since no bytes overlap, adding the parts joins the tokens.

tokens    "Hello"   " world"
low       Hello...  .....␣wo
high      ........  rld.....
sum       Hello␣wo  rld.....
"""

from collections.abc import Collection, Sequence

import numpy as np
import tensorflow as tf
from numpy.lib.stride_tricks import sliding_window_view
from tensorflow import bitwise

from keras_tokenize import limits
from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, positions, take
from keras_tokenize.ops.checks import requiring
from keras_tokenize.ops.text import Text

_PAYLOAD = 7
_UNKNOWN, _ORDINARY, _SPECIAL = range(3)


class KnownIds(tf.Module):
    """Fails on an id that has no token, and drops the special ones on request.

    Args:
        tokens: Each id's token, and `None` for an id that the vocabulary skips.
        special_tokens: The tokens that `skip_special_tokens` drops.
    """

    def __init__(self, tokens: Sequence[str | None], special_tokens: Collection[str]) -> None:
        super().__init__()
        kind_of = {None: _UNKNOWN} | dict.fromkeys(special_tokens, _SPECIAL)
        kinds = [kind_of.get(token, _ORDINARY) for token in tokens]
        self._kinds = tf.constant(np.array([_UNKNOWN, *kinds, _UNKNOWN], np.uint8))
        self._size = len(tokens)
        self._has_gaps = _UNKNOWN in kinds

    def __call__(
        self, ids: Tensor, splits: Tensor, skip_special_tokens: bool
    ) -> tuple[Tensor, Tensor]:
        """`ids`, which may be int64, as int32, and their splits."""
        clipped = tf.cast(tf.maximum(tf.minimum(ids, self._size), -1), tf.int32)
        if self._has_gaps or skip_special_tokens:
            kinds = take(self._kinds, clipped + 1)
            is_unknown = tf.equal(kinds, _UNKNOWN)
        else:
            is_unknown = (clipped < 0) | (clipped >= self._size)
        unknown = take(ids, positions(is_unknown)[:1])
        reason = f" is not in the vocabulary, whose largest id is {self._size - 1}."
        with requiring(tf.equal(tf.size(unknown), 0), "Id ", unknown, reason):
            ids = tf.identity(clipped)
        if not skip_special_tokens:
            return ids, splits
        kept = positions(tf.equal(kinds, _ORDINARY))
        return take(ids, kept), arrays.count_below(kept, splits)


class TokenTable(tf.Module):
    """A vector of strings: the first word of each, and then all further words.

    A word's eighth byte counts the string's bytes from there on, up to eight, so that a short
    string costs a single read.
    """

    def __init__(self, strings: Tensor) -> None:
        super().__init__()
        text = Text.from_strings(strings)
        starts, ends = text.bounds[:-1], text.bounds[1:]
        self._lengths = ends - starts
        tail_starts, tail_splits = _tail_starts(starts, ends)
        self._first_tail = tail_splits + tf.size(strings)

        word_starts = tf.concat([starts, tail_starts], 0).numpy()
        word_ends = tf.concat([ends, take(ends, arrays.row_ids(tail_splits))], 0).numpy()
        remaining = np.minimum(word_ends - word_starts, 8)
        words = sliding_window_view(np.pad(text.data.numpy(), (0, 8)), 8)[word_starts]
        words *= np.arange(8) < remaining[:, None]
        words[:, _PAYLOAD] = remaining
        self._words = tf.constant(words.view("<i8")[:, 0])

    def __call__(self, entries: Tensor) -> Text:
        """A text with one row for each of `entries`."""
        heads = take(self._words, entries)
        lengths = tf.cast(bitwise.right_shift(heads, 8 * _PAYLOAD), tf.int32)
        long = positions(lengths > _PAYLOAD)
        long_entries = take(entries, long)
        lengths += arrays.place(take(self._lengths, long_entries) - 8, long, tf.size(entries))
        fits = tf.reduce_sum(tf.cast(lengths, tf.int64)) <= limits.MAX_BATCH_BYTES
        message = f"These ids decode to over {limits.MAX_BATCH_BYTES} bytes. Use smaller batches."
        with requiring(fits, message):
            bounds = arrays.splits_of(lengths)

        tail_at, tail_splits = _tail_starts(take(bounds, long), take(bounds, long + 1))
        first_tail = take(self._first_tail, long_entries)
        tails, _ = arrays.ranges(first_tail, first_tail + arrays.lengths_of(tail_splits))
        words = tf.concat([heads, take(self._words, tails)], 0) & (256**_PAYLOAD - 1)
        return Text(_overlay(words, tf.concat([bounds[:-1], tail_at], 0), bounds[-1]), bounds)


def _tail_starts(starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Where the words after the first of each span start, and the splits between the spans."""
    splits, values = tf.raw_ops.RaggedRange(
        starts=tf.minimum(starts + _PAYLOAD, ends), limits=ends, deltas=_PAYLOAD, Tsplits=tf.int32
    )
    return values, splits


def _overlay(words: Tensor, at: Tensor, size: Tensor) -> Tensor:
    """`size` bytes that hold each of `words` from its byte position `at`."""
    slots, shifts = bitwise.right_shift(at, 3), tf.cast((at & 7) * 8, tf.int64)
    low = bitwise.left_shift(words, shifts)
    # In two steps, because a shift by 64 is undefined.
    high = bitwise.right_shift(bitwise.right_shift(words, 8), 56 - shifts)
    count = size // 8 + 2
    joined = tf.math.unsorted_segment_sum(low, slots, count)
    joined += tf.math.unsorted_segment_sum(high, slots + 1, count)
    return tf.reshape(tf.bitcast(joined, tf.uint8), [-1])[:size]
