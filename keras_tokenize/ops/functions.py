"""Functions that are traced once, and then shared by eager calls and by every graph."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import tensorflow as tf

# The caller's graph optimizer has been through every function already.
_NO_SECOND_PASS = tf.compat.v1.ConfigProto(
    graph_options={"rewrite_options": {"disable_meta_optimizer": True}}
).SerializeToString()


class Function:
    """A function of tensors that changes nothing. A dtype in `signature` stands for a vector.

    In a graph it is a stateless call, whatever it holds, which iterator checkpoints need.
    """

    _executor = ""
    _is_inlined = True

    def __init__(self, function: Callable[..., Any], *signature: tf.DType | tf.TensorSpec) -> None:
        self._function = function
        self._signature = [
            tf.TensorSpec([None], each) if isinstance(each, tf.DType) else each
            for each in signature
        ]

    @cached_property
    def _graph(self) -> Any:
        attributes = None if self._is_inlined else {"_noinline": True}
        function = tf.function(self._function, autograph=False, experimental_attributes=attributes)
        with tf.experimental.function_executor_type(self._executor):
            return function.get_concrete_function(*self._signature)

    def __call__(self, *arguments: Any) -> Any:
        graph = self._graph
        if tf.executing_eagerly():
            return graph(*arguments)
        results = tf.raw_ops.PartitionedCall(
            args=[*arguments, *graph.captured_inputs],
            Tout=[output.dtype for output in graph.outputs],
            f=graph,
            executor_type=self._executor,
            config_proto=b"" if self._is_inlined else _NO_SECOND_PASS,
        )
        for result, output in zip(results, graph.outputs, strict=True):
            result.set_shape(output.shape)
        remaining = iter(results)
        return tf.nest.map_structure(
            lambda output: None if output is None else next(remaining), self.outputs
        )

    @property
    def outputs(self) -> Any:
        """The structure of a result."""
        return self._graph.structured_outputs


class SeparateFunction(Function):
    """A function that stays one op of its caller, so that passing it by costs nothing."""

    _is_inlined = False


class SerialFunction(SeparateFunction):
    """A function that runs op after op on one thread, which makes each op much cheaper.

    It must hold no `If` and no call of another function. Those wait for a thread of the pool,
    and there may be none free. `ops.flow` has the branches and loops to use.
    """

    _executor = "SINGLE_THREADED_EXECUTOR"

    def __call__(self, *arguments: Any) -> Any:
        # Only a call inside a graph can name its executor.
        return (self._caller if tf.executing_eagerly() else super().__call__)(*arguments)

    @cached_property
    def _caller(self) -> Function:
        return Function(self, *self._signature)
