"""A signature as TF Serving needs it: named, dense tensors whose first axis is the batch."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.arrays.padding import to_dense
from keras_tokenize.runtime import self_check

Tensors = dict[str, Tensor]

SAMPLES = "overflow_to_sample_mapping"
# The last serves where a length or a vocabulary allows nothing else.
_EXAMPLE_TEXTS = (
    ["Hello world", "It's 12:30, naïve  CAFÉ!\n", "你好, κόσμε 🙂"],
    ["a", "a", "a"],
    ["", "", ""],
)


class Signature(NamedTuple):
    """`example` is a request that `function` has answered, or `None` if none was found."""

    function: Any
    example: Tensors | None


def make_signature(
    serve: Callable[..., Tensors],
    specs: list[tf.TensorSpec],
    requests: Iterable[Tensors] | None = None,
) -> Signature:
    """Traces `serve`, and finds the first of `requests` that it answers."""

    def signature(*inputs: Tensor) -> Tensors:
        return serve(*inputs)

    function = tf.function(signature, input_signature=specs, autograph=False)
    function.get_concrete_function()
    if requests is None:
        requests = (request_with(specs, texts) for texts in _EXAMPLE_TEXTS)
    return Signature(function, next((r for r in requests if answers(function, r)), None))


def self_check_signature() -> Signature:
    """Its warm-up request keeps a server from loading the model if its runtime breaks a trick."""

    def check(text: Tensor) -> Tensors:
        return {"passed": tf.fill(tf.shape(text), self_check.checks())}

    return make_signature(check, [tf.TensorSpec([None], tf.string, "text")])


def request_with(specs: list[tf.TensorSpec], texts: list[str]) -> Tensors:
    """A row for each of `texts`, and ones for any other input. Unknown sizes become 1."""
    request = {}
    for spec in specs:
        shape = [len(texts), *(size or 1 for size in spec.shape[1:])]
        column = tf.reshape(texts, [-1] + [1] * (len(shape) - 1))
        is_text = spec.dtype == tf.string
        request[spec.name] = (
            tf.broadcast_to(column, shape) if is_text else tf.ones(shape, spec.dtype)
        )
    return request


def answers(function: Any, request: Tensors) -> bool:
    """Whether the request runs. An answer that the server could not split by row is refused."""
    try:
        outputs = function(*request.values())
    except tf.errors.OpError:
        return False
    rows = len(next(iter(request.values())))
    for name, output in outputs.items():
        if output.shape[:1] != [rows]:
            raise ValueError(
                f"The output {name!r} has the shape {output.shape} for {rows} texts, and TF "
                "Serving needs one row for each. If its rows are overflow windows, make the model "
                f"return a dict that also holds {SAMPLES!r}."
            )
    return True


def by_sample(outputs: Tensors, batch_size: Tensor, padding: Mapping[str, int]) -> Tensors:
    """Overflow rows as `[batch, window, ...]`, with a `window_count` in place of the mapping.

    The server merges requests and splits the answer by row, so extra rows could not be returned,
    and the mapping would count the texts of other requests.
    """
    samples = tf.cast(outputs[SAMPLES], tf.int32)
    grouped = {
        name: to_dense(
            tf.RaggedTensor.from_value_rowids(rows, samples, batch_size), padding.get(name)
        )
        for name, rows in outputs.items()
        if name != SAMPLES
    }
    counts = tf.math.unsorted_segment_sum(tf.ones_like(samples), samples, batch_size)
    return grouped | {"window_count": counts}
