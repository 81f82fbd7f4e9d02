"""Chooses by a batch's size how it is tokenized: at once, in chunks, in parts or cut early.

A short request pays only for that one test. The other ways are functions of their own, and all of
them call the same traced stages.
"""

import functools
from collections.abc import Callable

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.pipeline import chunks
from keras_tokenize.pipeline.early_cuts import can_cut_early, encode_enough
from keras_tokenize.pipeline.encoder import Encoder
from keras_tokenize.pipeline.parts import encode_in_parts
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import outer_branch
from keras_tokenize.runtime.functions import SeparateFunction
from keras_tokenize.stages.post_processors.truncation import Demand
from keras_tokenize.text.tokens import Tokens

Encode = Callable[[Tensor], Tokens]


def for_any_size(encoder: Encoder) -> Encode:
    """Gives what `encoder.chunk` gives, in bounded memory."""
    large = SeparateFunction(functools.partial(_encode_large, encoder), tf.string)

    def encode(texts: Tensor) -> Tokens:
        is_large = routes.chunks(tf.reduce_sum(_weights(texts), 0))
        return _either(is_large, large, encoder.chunk, texts)

    return encode


def cutting_early(encoder: Encoder, encode_all: Encode, demand: Demand) -> Encode:
    """Like `encode_all`, but a long row may lack the tokens that `demand` does not ask for."""
    if not can_cut_early(encoder, demand):
        return encode_all
    long = SeparateFunction(
        functools.partial(encode_enough, encoder, encode_all, demand), tf.string
    )

    def encode(texts: Tensor) -> Tokens:
        is_long = routes.early_cuts(_weights(texts), demand.least)
        if is_long is False:
            return encode_all(texts)
        return _either(is_long, long, encoder.chunk, texts)

    return encode


def _encode_large(encoder: Encoder, texts: Tensor) -> Tokens:
    sizes = chunks.checked_sizes(texts)
    return _either(
        routes.parts(tf.reduce_max(sizes)),
        functools.partial(encode_in_parts, encoder, sizes=sizes),
        functools.partial(chunks.encode_in_chunks, encoder.chunk, sizes=sizes),
        texts,
    )


def _weights(texts: Tensor) -> Tensor:
    return chunks.weights_of(tf.strings.length(texts))


def _either(condition: Tensor, if_true: Encode, if_false: Encode, texts: Tensor) -> Tokens:
    return Tokens(
        **outer_branch(
            condition, lambda: if_true(texts).tensors(), lambda: if_false(texts).tensors()
        )
    )
