"""A large batch runs in chunks of rows, which bounds memory and keeps every core busy."""

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.functions import Function
from keras_tokenize.text.tokens import Tokens

_ROW_BYTES = 4  # Each row counts this much extra, since even an empty one takes work.
_CHUNKS_AT_ONCE = 8

Columns = dict[str, Tensor]


def weights_of(sizes: Tensor) -> Tensor:
    """How much work each row of so many bytes is."""
    return tf.cast(sizes, tf.int64) + _ROW_BYTES


def checked_sizes(texts: Tensor) -> Tensor:
    """The bytes of each text, or an error if the batch is past a limit."""
    sizes = tf.strings.length(texts)
    total = tf.reduce_sum(tf.cast(sizes, tf.int64))
    with (
        _at_most(tf.reduce_max(sizes), limits.MAX_TEXT_BYTES, "bytes in one text"),
        _at_most(total, limits.MAX_BATCH_BYTES, "bytes in one batch"),
    ):
        return tf.identity(sizes)


def encode_in_chunks(encode: Function, texts: Tensor, sizes: Tensor) -> Tokens:
    """`encode(texts)`, where no row is cut."""
    names = encode.outputs.tensors()
    return from_columns(by_chunks(lambda rows: as_columns(encode(texts[rows])), sizes, names))


def by_chunks(
    compute: Callable[[slice], Columns],
    sizes: Tensor,
    names: Iterable[str],
    dtype: tf.DType = tf.int32,
    at_once: int = _CHUNKS_AT_ONCE,
    most_tokens: Tensor | None = None,
) -> Columns:
    """Calls `compute` on each chunk of rows, and joins the vectors that it returns.

    A row that is larger than a chunk is always the last of its own. With `most_tokens`, memory is
    bounded: such a chunk runs alone, and the call fails as soon as there are more ids than that.
    """
    chunk_of_row = tf.cumsum(weights_of(sizes), exclusive=True) // routes.CHUNK_BYTES
    edges = _closed_positions(chunk_of_row[1:] > chunk_of_row[:-1])
    count = tf.size(edges) - 1

    def run(stop: Tensor, *state: Any) -> Any:
        return tf.while_loop(lambda index, *_: index < stop, step, state, None, at_once)

    def step(index: Tensor, tokens: Tensor, parts: Columns) -> tuple[Tensor, Tensor, Columns]:
        columns = compute(slice(edges[index], edges[index + 1]))
        if most_tokens is not None:
            tokens += tf.size(columns["ids"], tf.int64)
            message = " tokens, which is the limit. Split it."
            with requiring(tokens <= most_tokens, "A text has over ", most_tokens, message):
                columns["ids"] = tf.identity(columns["ids"])
        return index + 1, tokens, {name: parts[name].write(index, columns[name]) for name in parts}

    parts = {
        name: tf.TensorArray(dtype, count, infer_shape=False, element_shape=[None])
        for name in names
    }
    state = (tf.constant(0), tf.constant(0, tf.int64), parts)
    if most_tokens is None:
        state = run(count, *state)
    else:
        is_large = arrays.take(sizes, edges[1:] - 1) > routes.CHUNK_BYTES
        stops = _closed_positions(is_large[1:] | is_large[:-1])
        _, state = tf.while_loop(
            lambda group, _: group < tf.size(stops),
            lambda group, state: (group + 1, run(stops[group], *state)),
            (1, state),
            parallel_iterations=1,
        )
    return {name: part.concat() for name, part in state[-1].items()}


def _closed_positions(opens: Tensor) -> Tensor:
    """Where each group starts, and then the end. `opens` lacks the first item."""
    return arrays.positions(tf.concat([[True], opens, [True]], 0))


def as_columns(tokens: Tokens) -> Columns:
    """Vectors that can be joined end to end with those of other rows. `splits` holds lengths."""
    return {"splits": arrays.lengths_of(tokens.splits), **tokens.columns()}


def from_columns(columns: Columns) -> Tokens:
    with _at_most(tf.size(columns["ids"], tf.int64), limits.MAX_POSITION, "tokens in one batch"):
        return Tokens(**columns | {"splits": arrays.splits_of(columns["splits"])})


def _at_most(size: Tensor, limit: int, what: str) -> Any:
    message = f" {what}, and the limit is {limit}. Split it."
    return requiring(size <= limit, "There are ", size, message)
