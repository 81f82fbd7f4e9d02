"""The pipeline works on a vector of texts. These steps take any rank there and back."""

from typing import Any

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime.checks import requiring


def is_ragged(texts: Any) -> bool:
    return isinstance(texts, tf.RaggedTensor) or getattr(texts, "ragged", False)


def unflattened(results: Any, sizes: Tensor, batch_shape: tf.TensorShape) -> Any:
    """Each tensor in `results`, with the batch's own axes in place of its first."""

    def reshape(rows: Tensor) -> Tensor:
        shaped = tf.reshape(rows, tf.concat([sizes, tf.shape(rows)[1:]], 0))
        shaped.set_shape(batch_shape.concatenate(rows.shape[1:]))
        return shaped

    return tf.nest.map_structure(reshape, results)


def flat_texts(texts: Tensor) -> Tensor:
    values = texts.flat_values if isinstance(texts, tf.RaggedTensor) else texts
    return values if values.shape.rank == 1 else tf.reshape(values, [-1])


def ragged_like(texts: Tensor, values: Tensor, splits: Tensor) -> Tensor:
    """`texts` with a ragged axis more. One text gives a plain vector."""
    if isinstance(texts, tf.RaggedTensor):
        rows = ragged_like(texts.flat_values, values, splits)
        return texts.with_row_splits_dtype(tf.int64).with_flat_values(rows)
    if texts.shape.rank == 0:
        return values
    # A ragged tensor's rank is fixed when it is traced, so an unknown one counts as a batch.
    rows = tf.RaggedTensor.from_row_splits(values, splits, validate=False)
    for axis in range((texts.shape.rank or 1) - 1, 0, -1):
        shape = tf.shape(texts, tf.int64)
        width = shape[axis] if texts.shape[axis] is None else texts.shape[axis]
        count = tf.reduce_prod(shape[:axis])
        rows = tf.RaggedTensor.from_uniform_row_length(rows, width, count, validate=False)
    return rows


def dense_like(texts: Tensor, matrix: Tensor) -> Tensor:
    """`texts` with a row of `matrix` in place of each string."""
    if isinstance(texts, tf.RaggedTensor):
        return texts.with_flat_values(dense_like(texts.flat_values, matrix))
    if texts.shape.rank != 1:
        width = matrix.shape[1:]
        matrix = tf.reshape(matrix, tf.concat([tf.shape(texts), width], 0))
        matrix.set_shape(texts.shape.concatenate(width))
    return matrix


def flat_ids(ids: Tensor, mask: Any) -> tuple[Tensor, Tensor]:
    """The ids of the last axis's rows, without those that `mask` hides, and the rows' splits."""
    if isinstance(ids, tf.RaggedTensor):
        mask = getattr(mask, "flat_values", mask)
        if ids.flat_values.shape.rank != 1:
            return flat_ids(ids.flat_values, mask)
        values, splits = ids.flat_values, tf.cast(ids.nested_row_splits[-1], tf.int32)
    else:
        shape = tf.shape(ids)
        values, splits = tf.reshape(ids, [-1]), tf.range(tf.reduce_prod(shape[:-1]) + 1) * shape[-1]
    if mask is None:
        return values, splits
    with requiring(tf.equal(tf.size(mask), tf.size(values)), "Ids and mask need the same shape."):
        shown = tf.cast(tf.where(tf.reshape(mask, [-1]))[:, 0], tf.int32)
    return tf.gather(values, shown), tf.searchsorted(shown, splits)


def strings_like(ids: Tensor, strings: Tensor) -> Tensor:
    """`ids` with a string in place of its last axis."""
    if isinstance(ids, tf.RaggedTensor):
        if ids.values.shape.rank == 1:
            return strings
        rows = ids.with_values(strings_like(ids.values, strings))
        is_uniform = ids.uniform_row_length is not None and rows.ragged_rank == 1
        return rows.to_tensor() if is_uniform else rows
    return tf.reshape(strings, tf.shape(ids)[:-1])
