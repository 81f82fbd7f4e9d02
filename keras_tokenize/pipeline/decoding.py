"""Decodes a large batch in chunks of rows, as `chunks` encodes one."""

import functools
from collections.abc import Callable

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor
from keras_tokenize.pipeline.chunks import by_chunks
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import outer_branch
from keras_tokenize.runtime.functions import (
    AnyRankFunction,
    Function,
    SeparateFunction,
    SerialFunction,
)
from keras_tokenize.stages.decoders import Decoder
from keras_tokenize.stages.decoders.token_table import UnknownIds, within_limit

_BYTES_PER_ID = 4  # About what English decodes to.


def decoding_any_size(
    decoder: Decoder, skip_special_tokens: bool, raw_bytes: bool, unknown_ids: UnknownIds
) -> Callable[[Tensor, Tensor], Tensor]:
    """From a vector of ids of any integer type, and its splits, to a string for each row."""

    def decode_chunk(splits: Tensor, ids: Tensor) -> Tensor:
        return decoder(ids, splits, skip_special_tokens, raw_bytes, unknown_ids)

    def count_bytes(splits: Tensor, ids: Tensor) -> Tensor:
        known, _ = decoder.known_ids(ids, splits, skip_special_tokens, unknown_ids)
        return tf.expand_dims(decoder.table.size_of(known), 0)

    chunk, count = (
        SerialFunction(each, tf.int32, tf.int64) for each in (decode_chunk, count_bytes)
    )

    def decode_large(ids: Tensor, splits: Tensor) -> Tensor:
        size = outer_branch(
            tf.size(ids) > decoder.table.count_that_fits,
            lambda: tf.reduce_sum(_chunk_by_chunk(count, ids, splits)),
            lambda: tf.constant(0, tf.int64),
        )
        with within_limit(size):
            splits = tf.identity(splits)
        return _chunk_by_chunk(chunk, ids, splits)

    def decode(ids: Tensor, splits: Tensor) -> Tensor:
        large = SeparateFunction(decode_large, ids.dtype, tf.int32)
        weight = (tf.size(ids, tf.int64) + tf.size(splits, tf.int64) - 1) * _BYTES_PER_ID
        return outer_branch(
            routes.chunks(weight),
            lambda: large(ids, splits),
            lambda: chunk(splits, tf.cast(ids, tf.int64)),
        )

    for_dtype = functools.cache(lambda dtype: Function(decode, dtype, tf.int32))
    return AnyRankFunction(lambda ids, splits: for_dtype(ids.dtype)(ids, splits))


def _chunk_by_chunk(function: Function, ids: Tensor, splits: Tensor) -> Tensor:
    def compute(rows: slice) -> dict[str, Tensor]:
        own = splits[rows.start : rows.stop + 1]
        return {"result": function(own - own[0], tf.cast(ids[own[0] : own[-1]], tf.int64))}

    sizes = tf.cast(arrays.lengths_of(splits), tf.int64) * _BYTES_PER_ID
    return by_chunks(compute, sizes, ["result"], function.outputs.dtype)["result"]
