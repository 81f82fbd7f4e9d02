"""Functions that are traced once, and then shared by eager calls and by every graph."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, cached_property
from typing import Any, ClassVar

import tensorflow as tf

from keras_tokenize.runtime import Tensor, datasets, tables
from keras_tokenize.runtime.mode import is_plain

_LOOPS = ("While", "StatelessWhile")
_WITHOUT_OPTIMIZER = tf.compat.v1.ConfigProto(
    graph_options={"rewrite_options": {"disable_meta_optimizer": True}}
).SerializeToString()
_IS_INSIDE_FUNCTION = ContextVar("is_inside_function", default=False)


class Function:
    """A function that runs on the CPU and changes no state. A dtype in `signature` means a vector.

    In a graph it is a stateless call, even if it holds lookups or assertions. Otherwise tf.data
    would refuse to checkpoint an iterator. In plain mode, the subclasses behave as this class does.
    """

    _executor = ""
    _attributes: ClassVar[dict[str, bool]] = {}

    def __init__(self, function: Callable[..., Any], *signature: tf.DType | tf.TensorSpec) -> None:
        self._function = function
        self._signature = [
            tf.TensorSpec([None], each) if isinstance(each, tf.DType) else each
            for each in signature
        ]
        self._trace_once = cache(self._trace)

    @property
    def _graph(self) -> Any:
        return self._trace_once(is_plain())

    def _trace(self, plain: bool) -> Any:
        def on_cpu(*arguments: Tensor) -> Any:
            with tf.device("/CPU:0"):
                return self._function(*arguments)

        attributes = None if plain else self._attributes
        function = tf.function(on_cpu, autograph=False, experimental_attributes=attributes)
        token = _IS_INSIDE_FUNCTION.set(True)
        try:
            with tf.experimental.function_executor_type("" if plain else self._executor):
                return function.get_concrete_function(*self._signature)
        finally:
            _IS_INSIDE_FUNCTION.reset(token)

    def __call__(self, *arguments: Any) -> Any:
        if tf.executing_eagerly():
            return self._call_eagerly(*arguments)
        graph = self._graph
        in_dataset = False
        if not _IS_INSIDE_FUNCTION.get():
            in_dataset = datasets.prepare_for_call()
            tables.keep_with_graph(graph.captured_inputs)
        results = self._call_in_graph([*arguments, *graph.captured_inputs], in_dataset)
        for result, output in zip(results, graph.outputs, strict=True):
            result.set_shape(output.shape)
        remaining = iter(results)
        return tf.nest.map_structure(
            lambda output: None if output is None else next(remaining), self.outputs
        )

    def _call_eagerly(self, *arguments: Any) -> Any:
        return self._graph(*arguments)

    def _call_in_graph(self, inputs: list[Tensor], in_dataset: bool) -> list[Tensor]:
        if not in_dataset:
            return self._partitioned_call(inputs, b"")
        # Each new iterator sets the call up again. A `Case` with one branch makes that cheapest,
        # since it neither places nor optimizes the function.
        if not datasets.has_one_cpu():
            return self._partitioned_call(inputs, _WITHOUT_OPTIMIZER)
        with tf.device("/CPU:0"):
            return tf.raw_ops.StatelessCase(
                branch_index=0, input=inputs, Tout=self._dtypes, branches=[self._graph]
            )

    def _partitioned_call(self, inputs: list[Tensor], config: bytes) -> list[Tensor]:
        return tf.raw_ops.PartitionedCall(
            args=inputs, Tout=self._dtypes, f=self._graph, config_proto=config
        )

    @property
    def _dtypes(self) -> list[tf.DType]:
        return [output.dtype for output in self._graph.outputs]

    @property
    def outputs(self) -> Any:
        """The structure of a result."""
        return self._graph.structured_outputs


class SeparateFunction(Function):
    """A function that is not inlined, so a caller that skips it does not pay for its ops."""

    _attributes: ClassVar = {"_noinline": True}

    def _call_in_graph(self, inputs: list[Tensor], in_dataset: bool) -> list[Tensor]:
        # The graph optimizer has already been through it, as part of its caller.
        return self._partitioned_call(inputs, b"" if is_plain() else _WITHOUT_OPTIMIZER)


class SerialFunction(Function):
    """A function that runs op after op on one thread, which makes each op much cheaper.

    Tracing raises `TypeError` if it holds an `If` or a call of another function. Those ops wait for
    a thread of the pool, and hang when none is free. `runtime.flow` has branches that do not.
    """

    # Tracing for this executor also keeps `tf.while_loop` as one `While` op, which it can run.
    _executor = "SINGLE_THREADED_EXECUTOR"

    def _trace(self, plain: bool) -> Any:
        function = super()._trace(plain)
        if not plain and (waiting := _waiting_ops(function.graph)):
            raise TypeError(
                f"A serial function holds {', '.join(waiting)}, which would wait for a thread and "
                "could hang. Use the branches of runtime.flow, and call no tf.function."
            )
        return function

    def _call_eagerly(self, *arguments: Any) -> Any:
        return self._caller(*arguments)

    @cached_property
    def _caller(self) -> Function:
        return Function(self, *self._signature)

    def _call_in_graph(self, inputs: list[Tensor], in_dataset: bool) -> list[Tensor]:
        """Maps the function over a batch of one.

        `MapDefun` is the only op that can both pick the executor and keep each kernel from
        splitting its own work over the thread pool.
        """
        if is_plain():
            return super()._call_in_graph(inputs, in_dataset)
        graph = self._graph
        graph.add_to_graph()
        executor = tf.compat.v1.AttrValue(s=self._executor.encode())
        results = tf.raw_ops.MapDefun(
            arguments=[tf.expand_dims(inputs[0], 0)],
            captured_inputs=inputs[1:],
            output_types=self._dtypes,
            output_shapes=[output.shape for output in graph.outputs],
            f=tf.compat.v1.NameAttrList(name=graph.name, attr={"_executor": executor}),
            max_intra_op_parallelism=1,
        )
        return [tf.squeeze(result, 0) for result in results]


def _waiting_ops(graph: tf.Graph) -> list[str]:
    """The kinds of op, other than loops, that run a function, in `graph` or any body inside it."""
    definition = graph.as_graph_def()
    functions = {each.signature.name: each.node_def for each in definition.library.function}
    examples = {node.op: node for nodes in (definition.node, *functions.values()) for node in nodes}

    def runs_function(node: Any) -> bool:
        attributes = node.attr.values()
        return node.op in functions or any(a.func.name or a.list.func for a in attributes)

    return sorted(op for op, node in examples.items() if op not in _LOOPS and runs_function(node))


class AnyRankFunction:
    """A function of dense or ragged tensors and `None`s, on the CPU.

    Run eagerly, each of its small ops would cost as much as a call of a whole graph. So for dense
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
            graph = self._traced(is_plain(), *kinds)
            if is_plain():
                return graph(*tensors)
            # The public call would check the types again, which takes as long as fifty ops.
            return graph._call_flat([t for t in tensors if t is not None], graph.captured_inputs)

    def _trace(self, plain: bool, *kinds: tuple[int, tf.DType] | None) -> Any:
        specs = (kind and tf.TensorSpec([None] * kind[0], kind[1]) for kind in kinds)
        return tf.function(self._function, autograph=False).get_concrete_function(*specs)
