"""A large batch runs in chunks of rows, which bounds memory and keeps every core busy."""

import functools
from typing import Any

import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.flow import outer_branch
from keras_tokenize.runtime.functions import Function, SeparateFunction
from keras_tokenize.text.tokens import Tokens

_ROW_BYTES = 4  # Each row counts this much extra, since even an empty one takes work.
_CHUNKS_AT_ONCE = 8


def in_chunks(encode: Function, texts: Tensor) -> Tokens:
    """Returns `encode(texts)`. A large batch is checked against the size limits, and then split."""
    weights = tf.cast(tf.strings.length(texts), tf.int64) + _ROW_BYTES
    large = SeparateFunction(functools.partial(_chunk_by_chunk, encode), tf.string, tf.int64)
    return Tokens(
        **outer_branch(
            routes.chunks(tf.reduce_sum(weights, 0)),
            lambda: large(texts, weights).tensors(),
            lambda: encode(texts).tensors(),
        )
    )


def _chunk_by_chunk(encode: Function, texts: Tensor, weights: Tensor) -> Tokens:
    sizes = weights - _ROW_BYTES
    with (
        _at_most(tf.reduce_max(sizes), limits.MAX_TEXT_BYTES, "bytes in one text"),
        _at_most(tf.reduce_sum(sizes), limits.MAX_BATCH_BYTES, "bytes in one batch"),
    ):
        chunk_of_row = tf.cumsum(weights, exclusive=True) // routes.CHUNK_BYTES
    edges = arrays.positions(tf.concat([[True], chunk_of_row[1:] > chunk_of_row[:-1], [True]], 0))
    count = tf.size(edges) - 1

    def step(index: Tensor, parts: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        tokens = encode(texts[edges[index] : edges[index + 1]])
        columns = {"splits": arrays.lengths_of(tokens.splits), **tokens.columns()}
        return index + 1, {name: parts[name].write(index, columns[name]) for name in parts}

    parts = {
        name: tf.TensorArray(tf.int32, count, infer_shape=False, element_shape=[None])
        for name in encode.outputs.tensors()
    }
    _, parts = tf.while_loop(
        lambda index, _: index < count, step, (0, parts), parallel_iterations=_CHUNKS_AT_ONCE
    )
    columns = {name: part.concat() for name, part in parts.items()}
    with _at_most(tf.size(columns["ids"], tf.int64), limits.MAX_POSITION, "tokens in one batch"):
        return Tokens(**columns | {"splits": arrays.splits_of(columns["splits"])})


def _at_most(size: Tensor, limit: int, what: str) -> Any:
    message = f" {what}, and the limit is {limit}. Split it."
    return requiring(size <= limit, "There are ", size, message)
