"""Three operations whose fastest op does more than its documentation promises.

Each has a slower form on documented behaviour, which plain mode uses. `self_check` tests them all.
"""

from typing import Any

import tensorflow as tf

from keras_tokenize.runtime import Tensor
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.runtime.mode import is_plain


def place(values: Tensor, at: Tensor, size: Tensor, default: Any = 0) -> Tensor:
    """A vector of `size` copies of `default`, with `values` (or one scalar) at the positions `at`.

    Where a position is repeated, the last value wins.
    """
    values, at = tf.convert_to_tensor(values), tf.convert_to_tensor(at)
    size, default = tf.cast(size, at.dtype), tf.cast(default, values.dtype)
    if is_plain():
        latest = tf.math.unsorted_segment_max(tf.range(1, tf.size(at) + 1), at, size)
        choices = tf.concat([[default], tf.broadcast_to(values, tf.shape(at))], 0)
        placed = tf.gather(choices, tf.maximum(latest, 0))
    else:
        # The op's documentation forbids repeated or unsorted positions, but its kernel simply
        # writes the values in order.
        placed = tf.raw_ops.SparseToDense(
            sparse_indices=at,
            output_shape=tf.expand_dims(size, 0),
            sparse_values=values,
            default_value=default,
            validate_indices=False,
        )
    placed.set_shape([None])
    return placed


def substrings(data: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
    """The spans `starts[i]:ends[i]` of a uint8 vector, as strings."""
    if is_plain():
        strings = tf.gather([bytes([byte]) for byte in range(256)], tf.cast(data, tf.int32))
        return tf.strings.substr(tf.strings.reduce_join(strings, axis=0), starts, ends - starts)
    # No op undoes `decode_raw`, but a serialized tensor is a header followed by the raw bytes.
    serialized = tf.io.serialize_tensor(data)
    header = tf.strings.length(serialized) - tf.size(data)
    return tf.strings.substr(serialized, starts + header, ends - starts)


def sums_in_order(addends: Tensor) -> Tensor:
    """The running sums of a non-empty float vector, rounded as a left-to-right loop rounds them."""
    # `cumsum` promises no order of addition, but its CPU kernel is such a loop.
    sums = tf.cumsum(addends)
    if not is_plain():
        return sums
    # A real loop is very slow, and one vector addition proves when it would give the same sums.
    are_in_order = tf.reduce_all(tf.equal(sums, tf.concat([[0], sums[:-1]], 0) + addends))
    return only_if(~are_in_order, lambda: tf.scan(tf.add, addends), sums)
