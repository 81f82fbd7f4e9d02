"""Basic steps on flat vectors, each on the cheapest stock op that does it. Positions are int32.

Rows of different lengths are stored end to end. Their *splits* are the position where each row
starts, followed by the total size.

The choices rest on these costs, in ns per element: `GatherNd` 2 against `Gather` 3, `SparseToDense`
0.6 against `ScatterNd` 17, and `RaggedRange` under 1 against `Cumsum` 4. An elementwise op on a
mask or on bytes costs 0.04.
"""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_tokenize.runtime import Tensor as Tensor
from keras_tokenize.runtime.kernels import place as place


def constant(values: Any, dtype: Any = None) -> Tensor:
    """A table for `take`. NumPy converts a long list much faster than `tf.constant` does."""
    return tf.constant(np.asarray(values, dtype))


def take(values: Tensor, indices: Tensor) -> Tensor:
    """`values[indices]` along the first axis."""
    return tf.raw_ops.GatherNd(params=values, indices=tf.expand_dims(indices, -1))


def pick(values: Tensor, indices: Tensor) -> Tensor:
    """Like `take`, in one op instead of two, for vectors so short that only the ops count."""
    return tf.gather(values, indices)


def take_rows(values: Tensor, splits: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """The values of the given rows end to end, and their new splits."""
    (splits,), values = tf.raw_ops.RaggedGather(
        params_nested_splits=[splits],
        params_dense_values=values,
        indices=rows,
        OUTPUT_RAGGED_RANK=1,
    )
    return values, splits


def positions(mask: Tensor) -> Tensor:
    """Where `mask` is true."""
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


def few_positions(mask: Tensor) -> Tensor:
    """Like `positions`, and three times as fast if `mask` is seldom true.

    It reads eight entries as one integer, and looks closer only at the integers that are not 0.
    """
    padding = tf.zeros([-tf.size(mask) & 7], tf.bool)
    rows = tf.reshape(tf.concat([mask, padding], 0), [-1, 8])
    used = positions(tf.bitcast(tf.cast(rows, tf.uint8), tf.int64))
    within = positions(tf.reshape(take(rows, used), [-1]))
    return take(used, tf.bitwise.right_shift(within, 3)) * 8 + (within & 7)


def overwrite(values: Tensor, at: Tensor, new_values: Tensor) -> Tensor:
    """A copy of the integer vector `values`, with `new_values` at the positions `at`."""
    return values ^ place(take(values, at) ^ new_values, at, tf.size(values))


def mask_at(at: Tensor, size: Tensor) -> Tensor:
    """A mask of `size` entries that is true at `at`. A position equal to `size` is ignored."""
    return place(True, at, size + 1, False)[:-1]


def before(values: Tensor, steps: int = 1) -> Tensor:
    """For each position, the value `steps` places earlier.

    The first positions get the last values. Callers mask those out, usually with `starts_row`.
    """
    return tf.roll(values, steps, 0)


def after(values: Tensor, steps: int = 1) -> Tensor:
    """For each position, the value `steps` places later. It wraps around, as `before` does."""
    return tf.roll(values, -steps, 0)


def ranges(starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Every position from each start up to its end, and the splits between the ranges."""
    splits, values = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=1, Tsplits=tf.int32)
    return values, splits


def countdowns(starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Like `ranges`, downwards."""
    splits, values = tf.raw_ops.RaggedRange(starts=starts, limits=ends, deltas=-1, Tsplits=tf.int32)
    return values, splits


def repeat(values: Tensor, counts: Tensor) -> Tensor:
    """Like `tf.repeat`, for int32 values."""
    return ranges(values, values + counts)[0] - ranges(0, counts)[0]


def lengths_of(splits: Tensor) -> Tensor:
    return splits[1:] - splits[:-1]


def splits_of(lengths: Tensor) -> Tensor:
    return tf.cumsum(tf.concat([[0], lengths], 0))


def row_ids(splits: Tensor) -> Tensor:
    """For each value, the row that holds it."""
    lengths = lengths_of(splits)
    return repeat(tf.range(tf.size(lengths)), lengths)


def count_below(ascending: Tensor, values: Tensor, inclusive: bool = False) -> Tensor:
    """For each of `values`, how many entries of `ascending` are smaller (or equal, if `inclusive`).

    Each value costs a binary search, so this suits few values.
    """
    search = tf.raw_ops.UpperBound if inclusive else tf.raw_ops.LowerBound
    counts = search(sorted_inputs=tf.expand_dims(ascending, 0), values=tf.expand_dims(values, 0))
    return tf.reshape(counts, [-1])
