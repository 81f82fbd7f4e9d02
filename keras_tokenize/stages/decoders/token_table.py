"""What each id stands for.

table    "a" " cat" "s"      data  61 20 63 61 74 73      spans  0..1  1..5  5..6
ids      1 2                 text  20 63 61 74 73         bounds 0 4 5
"""

from collections.abc import Collection, Sequence
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Text

UnknownIds = Literal["fail", "skip", "replace"]
STAND_IN = "\ufffd"

_UNKNOWN, _ORDINARY, _SPECIAL = range(3)


class KnownIds(tf.Module):
    """Deals with ids that have no token, and drops the special ones on request.

    An unknown id that is replaced becomes the id after the last, which decodes to `STAND_IN`.

    Args:
        tokens: Each id's token, and `None` for an id that the vocabulary skips.
        special_tokens: The tokens that `skip_special_tokens` drops.
    """

    def __init__(self, tokens: Sequence[str | None], special_tokens: Collection[str]) -> None:
        super().__init__()
        kind_of = {None: _UNKNOWN} | dict.fromkeys(special_tokens, _SPECIAL)
        kinds = [kind_of.get(token, _ORDINARY) for token in tokens]
        self._kinds = tf.constant(np.array([_UNKNOWN, *kinds, _UNKNOWN], np.uint8))
        self.size = len(tokens)
        self._has_gaps = _UNKNOWN in kinds

    def __call__(
        self, ids: Tensor, splits: Tensor, skip_special_tokens: bool, unknown_ids: UnknownIds
    ) -> tuple[Tensor, Tensor]:
        """`ids`, which may be int64, as int32, and their splits."""
        clipped = self.clipped(ids)
        if self._has_gaps or skip_special_tokens:
            kinds = take(self._kinds, clipped + 1)
            is_unknown = tf.equal(kinds, _UNKNOWN)
        else:
            is_unknown = (clipped < 0) | (clipped >= self.size)
        if unknown_ids == "fail":
            unknown = take(ids, positions(is_unknown)[:1])
            reason = f" is not in the vocabulary, whose largest id is {self.size - 1}."
            with requiring(tf.equal(tf.size(unknown), 0), "Id ", unknown, reason):
                ids = tf.identity(clipped)
        else:
            ids = tf.where(is_unknown, self.size, clipped)
        dropped = [is_unknown] if unknown_ids == "skip" else []
        dropped += [tf.equal(kinds, _SPECIAL)] if skip_special_tokens else []
        if not dropped:
            return ids, splits
        kept = positions(~(dropped[0] | dropped[-1]))
        return take(ids, kept), arrays.count_below(kept, splits)

    def clipped(self, ids: Tensor) -> Tensor:
        """`ids` as int32, with -1 and `size` for all that are out of range."""
        return tf.cast(tf.maximum(tf.minimum(ids, self.size), -1), tf.int32)

    def ordinary_and_special(self) -> tuple[np.ndarray, np.ndarray]:
        """Two masks of the ids from -1 to `size`."""
        kinds = self._kinds.numpy()
        return kinds == _ORDINARY, kinds == _SPECIAL


class TokenTable(tf.Module):
    """A vector of strings, stored as flat bytes so that reading many needs no join."""

    def __init__(self, strings: Tensor) -> None:
        super().__init__()
        text = Text.from_strings(strings)
        self._data, self._bounds = text.data, text.bounds
        longest = int(tf.reduce_max(tf.concat([[1], arrays.lengths_of(text.bounds)], 0)))
        self.count_that_fits = limits.MAX_BATCH_BYTES // longest

    def whole(self) -> Text:
        return Text(self._data, self._bounds)

    def size_of(self, entries: Tensor) -> Tensor:
        """The bytes of all `entries` together, as int64."""
        return tf.reduce_sum(tf.cast(take(arrays.lengths_of(self._bounds), entries), tf.int64))

    def __call__(self, entries: Tensor) -> Text:
        """A text with one row for each of `entries`."""
        may_not_fit = tf.size(entries) > self.count_that_fits
        size = only_if(may_not_fit, lambda: self.size_of(entries), tf.constant(0, tf.int64))
        with within_limit(size):
            return Text(*arrays.take_rows(self._data, self._bounds, entries))


def within_limit(size: Tensor) -> Any:
    """A context whose ops run only if a batch may decode to so many bytes."""
    message = f"These ids decode to over {limits.MAX_BATCH_BYTES} bytes. Use smaller batches."
    return requiring(size <= limits.MAX_BATCH_BYTES, message)
