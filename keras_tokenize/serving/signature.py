"""A signature as TF Serving needs it: named, dense tensors whose first axis is the batch."""

import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.layers.export_trace import ExportTrace, tracing_an_export
from keras_tokenize.layers.padded_inputs import SAMPLES
from keras_tokenize.runtime import self_check
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.flow import outer_branch
from keras_tokenize.serving.outputs import Tensors

# Texts for the warm-up request. The first is varied, so that it runs most of the graph. The others
# are for models that fail on it.
_EXAMPLE_TEXTS = ("Hello world. It's 12:30, naïve  CAFÉ!\n你好, κόσμε 🙂", "a", "")


class Signature(NamedTuple):
    """One way to call an export.

    Attributes:
        function: The traced `tf.function`.
        example: A request of one row that it has answered, or `None` if none was found.
        pipelines: Those whose tables it reads.
    """

    function: Any
    example: Tensors | None
    pipelines: list[tf.Module]


def make_signature(
    serve: Callable[..., Tensors],
    specs: list[tf.TensorSpec],
    autograph: bool = False,
    takes_empty_batch: bool = False,
) -> Signature:
    """Traces `serve` behind the checks that every request needs, and tries it out.

    Many ops fail on an empty batch, and REST cannot give one its rank. So unless `serve` takes it,
    one made-up row stands in for it, and is dropped from the answer.
    """
    traces: list[ExportTrace] = []

    def attempt(takes_reports: bool) -> Signature:
        def signature(*inputs: Tensor) -> Tensors:
            is_empty, checked = _checked_inputs(inputs, specs, takes_empty_batch)
            with tracing_an_export(takes_reports) as trace:
                traces.append(trace)
                outputs = serve(*checked)
            return _answer(outputs, trace, is_empty)

        function = tf.function(signature, input_signature=specs, autograph=autograph)
        function.get_concrete_function()
        # Several rows show whether the outputs have a row for each. A warm-up request has only
        # one, so that the model loads under any `max_batch_size`.
        texts = (t for t in _EXAMPLE_TEXTS if answers(function, request_with(specs, [t] * 3)))
        example = next((request_with(specs, [text]) for text in texts), None)
        return Signature(function, example, traces[-1].pipelines)

    def has_reports() -> bool:
        return any(trace.validity or trace.masks for trace in traces)

    # A model may repeat or regroup its texts, so that what a layer reports has other rows than the
    # request. It is then served without those reports.
    try:
        if (traced := attempt(True)).example is not None or not has_reports():
            return traced
    except ValueError:
        if not has_reports():
            raise
    return attempt(False)


@tf.autograph.experimental.do_not_convert
def _checked_inputs(
    inputs: Sequence[Tensor], specs: list[tf.TensorSpec], takes_empty_batch: bool
) -> tuple[Tensor | None, list[Tensor]]:
    """Whether a made-up row stands in, and the inputs. The server does not check their ranks."""
    is_empty = None if takes_empty_batch else tf.concat([tf.shape(inputs[0]), [1]], 0)[0] < 1
    checked = []
    for tensor, spec in zip(inputs, specs, strict=True):
        wanted = "one flat list" if spec.shape.rank == 1 else f"lists nested {spec.shape.rank} deep"
        has_rank = tf.equal(tf.raw_ops.Rank(input=tensor), spec.shape.rank)
        has_rank = has_rank if is_empty is None else has_rank | is_empty
        with requiring(has_rank, f"Send the input `{spec.name}` as {wanted}."):
            checked.append(tf.identity(tensor))
    if is_empty is None:
        return None, checked
    given = {spec.name: tensor for spec, tensor in zip(specs, checked, strict=True)}
    chosen = outer_branch(is_empty, lambda: request_with(specs, ["a"]), lambda: given)
    checked = [chosen[spec.name] for spec in specs]
    for tensor, spec in zip(checked, specs, strict=True):
        tensor.set_shape(spec.shape)
    return is_empty, checked


@tf.autograph.experimental.do_not_convert
def _answer(outputs: Tensors, trace: ExportTrace, is_empty: Tensor | None) -> Tensors:
    if trace.validity:
        if "is_valid" in outputs:
            raise TypeError("An export needs the output 'is_valid' for itself. Rename yours.")
        outputs = outputs | {"is_valid": tf.reduce_all(tf.stack(trace.validity), 0)}
    # A batch's width depends on other clients' texts, so a client needs the mask to read its own.
    has_width = any(output.shape.rank and None in output.shape[1:2] for output in outputs.values())
    if has_width and len(trace.masks) == 1 and "window_count" not in outputs:
        outputs = {"attention_mask": trace.masks[0]} | outputs
    for name, output in outputs.items():
        if output.shape.rank == 0:
            raise ValueError(
                f"The output {name!r} is a scalar, and TF Serving needs one row for each text."
            )
    if is_empty is None:
        return outputs
    stop = tf.where(is_empty, 0, tf.int32.max)
    return {name: output[:stop] for name, output in outputs.items()}


def check_windows(signature: Signature, window: int) -> None:
    """Only a text that overflows shows whether the windows reach the output as rows."""
    specs = list(signature.function.input_signature)
    for spec in specs:
        overflowing = request_with([spec], ["a " * 2 * window] * 2)
        answers(signature.function, request_with(specs, ["a"] * 2) | overflowing)


def self_check_signature() -> Signature:
    """Its warm-up request keeps a server from loading the model if its runtime breaks a trick."""

    def check(text: Tensor) -> Tensors:
        return {"passed": tf.fill(tf.shape(text), self_check.checks())}

    return make_signature(check, [text_spec("text")])


def text_spec(name: str) -> tf.TensorSpec:
    return tf.TensorSpec([None], tf.string, name)


def served_name(name: str) -> str:
    """A SavedModel would respell any other name, and the warm-up requests would miss it."""
    return re.sub(r"[^a-z0-9_]", "_", name.lower())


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
