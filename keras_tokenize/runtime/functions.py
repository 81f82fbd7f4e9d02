"""Functions that are traced once, and then shared by eager calls and by every graph."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, ClassVar

import tensorflow as tf

from keras_tokenize.arrays import Tensor


class Function:
    """A function on the CPU that changes nothing. A dtype in `signature` stands for a vector.

    In a graph it is a stateless call, whatever it holds, which iterator checkpoints need.
    """

    _executor = ""
    _attributes: ClassVar[dict[str, bool]] = {}
    _config = b""

    def __init__(self, function: Callable[..., Any], *signature: tf.DType | tf.TensorSpec) -> None:
        self._function = function
        self._signature = [
            tf.TensorSpec([None], each) if isinstance(each, tf.DType) else each
            for each in signature
        ]

    @cached_property
    def _graph(self) -> Any:
        def on_cpu(*arguments: Tensor) -> Any:
            with tf.device("/CPU:0"):
                return self._function(*arguments)

        function = tf.function(on_cpu, autograph=False, experimental_attributes=self._attributes)
        with tf.experimental.function_executor_type(self._executor):
            return function.get_concrete_function(*self._signature)

    def __call__(self, *arguments: Any) -> Any:
        if tf.executing_eagerly():
            return self._call_eagerly(*arguments)
        results = self._call_in_graph(*arguments, *self._graph.captured_inputs)
        for result, output in zip(results, self._graph.outputs, strict=True):
            result.set_shape(output.shape)
        remaining = iter(results)
        return tf.nest.map_structure(
            lambda output: None if output is None else next(remaining), self.outputs
        )

    def _call_eagerly(self, *arguments: Any) -> Any:
        return self._graph(*arguments)

    def _call_in_graph(self, *inputs: Tensor) -> list[Tensor]:
        return tf.raw_ops.PartitionedCall(
            args=inputs,
            Tout=[output.dtype for output in self._graph.outputs],
            f=self._graph,
            config_proto=self._config,
        )

    @property
    def outputs(self) -> Any:
        """The structure of a result."""
        return self._graph.structured_outputs


class SeparateFunction(Function):
    """A function that stays one op of its caller, so that passing it by costs nothing."""

    _attributes: ClassVar = {"_noinline": True}
    # The caller's graph optimizer has been through it already.
    _config = tf.compat.v1.ConfigProto(
        graph_options={"rewrite_options": {"disable_meta_optimizer": True}}
    ).SerializeToString()


class SerialFunction(Function):
    """A function that runs op after op on one thread, which makes each op much cheaper.

    It must hold no `If` and no call of another function. Those wait for a thread of the pool,
    and there may be none free. `ops.flow` has the branches and loops to use.
    """

    # Tracing for it also keeps TensorFlow's own loops from being lowered.
    _executor = "SINGLE_THREADED_EXECUTOR"

    def _call_eagerly(self, *arguments: Any) -> Any:
        return self._caller(*arguments)

    @cached_property
    def _caller(self) -> Function:
        return Function(self, *self._signature)

    def _call_in_graph(self, *inputs: Tensor) -> list[Tensor]:
        """Maps the function over a batch of one: only this op keeps each op off the pool too."""
        graph = self._graph
        graph.add_to_graph()
        executor = tf.compat.v1.AttrValue(s=self._executor.encode())
        results = tf.raw_ops.MapDefun(
            arguments=[tf.expand_dims(inputs[0], 0)],
            captured_inputs=inputs[1:],
            output_types=[output.dtype for output in graph.outputs],
            output_shapes=[output.shape for output in graph.outputs],
            f=tf.compat.v1.NameAttrList(name=graph.name, attr={"_executor": executor}),
            max_intra_op_parallelism=1,
        )
        return [tf.squeeze(result, 0) for result in results]


class AnyRankFunction:
    """A function of dense or ragged tensors and `None`s, on the CPU.

    Its own small ops would each cost an eager caller as much as a whole graph does. So for dense
    tensors it is traced, once for each combination of ranks and dtypes.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._traced = cache(self._trace)

    def __call__(self, *arguments: Any) -> Any:
        with tf.device("/CPU:0"):
            if not tf.executing_eagerly() or any(isinstance(a, tf.RaggedTensor) for a in arguments):
                return self._function(*arguments)
            tensors = [None if a is None else tf.convert_to_tensor(a) for a in arguments]
            kinds = (None if t is None else (t.shape.rank, t.dtype) for t in tensors)
            return self._traced(*kinds)(*tensors)

    def _trace(self, *kinds: tuple[int, tf.DType] | None) -> Any:
        specs = (kind and tf.TensorSpec([None] * kind[0], kind[1]) for kind in kinds)
        return tf.function(self._function, autograph=False).get_concrete_function(*specs)
