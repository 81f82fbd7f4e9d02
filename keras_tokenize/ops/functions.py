"""Functions that are traced once, and then shared by eager calls and by every graph."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import tensorflow as tf

# Tracing for this executor keeps each branch and loop one op. Lowered to switches, an untaken
# branch still costs a visit to each of its ops, which would double the time of a short text.
WHOLE_BRANCHES = "SINGLE_THREADED_EXECUTOR"
# Only a lowered loop runs several rounds at once.
LOWERED_BRANCHES = ""


class Function:
    """A function of tensors that changes nothing. A dtype in `signature` stands for a vector.

    In a graph it is a stateless call, whatever it holds. That matters for iterator checkpoints:
    tf.data excuses table lookups and assertions, but no loop or call that it sees holding one.
    """

    def __init__(self, function: Callable[..., Any], *signature: tf.DType | tf.TensorSpec) -> None:
        self._function = function
        self._signature = [
            tf.TensorSpec([None], each) if isinstance(each, tf.DType) else each
            for each in signature
        ]

    @cached_property
    def _graph(self) -> Any:
        function = tf.function(self._function, autograph=False)
        with tf.experimental.function_executor_type(WHOLE_BRANCHES):
            return function.get_concrete_function(*self._signature)

    @property
    def outputs(self) -> Any:
        """The structure of a result."""
        return self._graph.structured_outputs

    def __call__(self, *arguments: Any) -> Any:
        graph = self._graph
        if tf.executing_eagerly():
            return graph(*arguments)
        results = tf.raw_ops.PartitionedCall(
            args=[*arguments, *graph.captured_inputs],
            Tout=[output.dtype for output in graph.outputs],
            f=graph,
        )
        for result, output in zip(results, graph.outputs, strict=True):
            result.set_shape(output.shape)
        remaining = iter(results)
        return tf.nest.map_structure(
            lambda output: None if output is None else next(remaining), self.outputs
        )


class Leaf(Function):
    """A function of an op or two, which an eager caller runs without tracing it."""

    def __call__(self, *arguments: Any) -> Any:
        return (self._function if tf.executing_eagerly() else super().__call__)(*arguments)
