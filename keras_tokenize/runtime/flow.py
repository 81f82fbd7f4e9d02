"""The branches and loops that stages use in place of `tf.cond` and `tf.while_loop`.

An `If` op hands its branch to the thread pool and waits, which can hang a `SerialFunction`. A
`While` op runs its body on the calling thread. So a branch is built as a loop that runs at most
once, and a branch that is not taken costs a single op.

The fast mode builds that op by hand. Plain mode leaves it to `tf.while_loop`, and so does eager
code, such as the code that builds tables while a tokenizer loads.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from keras_tokenize.runtime import Tensor
from keras_tokenize.runtime.mode import is_plain

T = TypeVar("T")


class Bundle:
    """An object that a branch or loop can return, because `type(it)(*it.tensors())` rebuilds it."""

    def tensors(self) -> tuple[Tensor, ...]:
        raise NotImplementedError


def loop(condition: Callable[..., Tensor], body: Callable[..., Any], state: tuple[Any, ...]) -> Any:
    """Like `tf.while_loop`. Each tensor of the state keeps its rank, and may change its size."""
    start = _flatten(state)
    if _uses_public_ops():
        end = tf.while_loop(
            lambda flat: condition(*_rebuild(state, flat)),
            lambda flat: [_flatten(body(*_rebuild(state, flat)))],
            [start],
            shape_invariants=[[_any_size(each).shape for each in start]],
        )
        return _rebuild(state, tf.nest.flatten(end))

    def step(*flat: Tensor) -> tuple[Tensor, list[Tensor]]:
        following = body(*_rebuild(state, flat))
        return condition(*following), _flatten(following)

    return _rebuild(state, _while(condition(*_rebuild(state, start)), step, start))


def only_if(condition: Tensor, compute: Callable[[], T], otherwise: T) -> T:
    """`compute()` if the scalar `condition` is true, and else `otherwise`.

    The two must be nested alike. Their leaves are tensors, `Bundle`s or `None`.
    """
    if _uses_public_ops():
        return loop(lambda due, _: due, lambda *_: (False, compute()), (condition, otherwise))[1]
    flat = _while(condition, lambda *_: (False, _flatten(compute())), _flatten(otherwise))
    return _rebuild(otherwise, flat)


def branch(condition: Tensor, if_true: Callable[[], T], if_false: Callable[[], T]) -> T:
    """Like `tf.cond`. Where one side has no work to do, `only_if` is cheaper."""
    if tf.executing_eagerly():
        return if_true() if condition else if_false()
    condition, structures = tf.convert_to_tensor(condition), []

    def false_side() -> list[Tensor]:
        structures.append(if_false())
        return _flatten(structures[-1])

    if is_plain():
        # A loop's state needs a first value, and only tracing tells what `if_false` returns.
        outputs = tf.function(false_side, autograph=False).get_concrete_function().outputs
        flat = only_if(~condition, false_side, [_empty_like(each) for each in outputs])
    else:
        flat = _while(~condition, lambda: (False, false_side()), [])
    return only_if(condition, if_true, _rebuild(structures[-1], flat))


def outer_branch(condition: Tensor, if_true: Callable[[], T], if_false: Callable[[], T]) -> T:
    """`branch` for code outside any `SerialFunction`, where `tf.cond` is safe and cheaper."""
    if is_plain():
        return branch(condition, if_true, if_false)
    return tf.cond(tf.convert_to_tensor(condition), if_true, if_false)


def per_graph(compute: Callable[[Any], T]) -> T:
    """A cached property for tensors.

    Each branch and loop body is a graph of its own, and can use only its own tensors and those of
    the graphs around it. So a value is reused only there, and is computed again anywhere else.
    """

    @functools.wraps(compute)
    def get(self: Any) -> T:
        cache = self.__dict__.setdefault(f"_{compute.__name__}", {})
        graph = current = tf.compat.v1.get_default_graph()
        while graph is not None:
            if graph in cache:
                return cache[graph]
            graph = getattr(graph, "outer_graph", None)
        cache[current] = compute(self)
        return cache[current]

    return property(get)  # type: ignore[return-value]


def _uses_public_ops() -> bool:
    return tf.executing_eagerly() or is_plain()


def _flatten(structure: Any) -> list[Tensor]:
    leaves = (leaf for leaf in tf.nest.flatten(structure) if leaf is not None)
    groups = (leaf.tensors() if isinstance(leaf, Bundle) else [leaf] for leaf in leaves)
    return [tf.convert_to_tensor(each) for group in groups for each in group]


def _rebuild(structure: Any, flat: Sequence[Tensor]) -> Any:
    """Undoes `_flatten`, with `flat` in place of the tensors of `structure`."""
    remaining = iter(flat)

    def rebuild(leaf: Any) -> Any:
        if isinstance(leaf, Bundle):
            return type(leaf)(*(next(remaining) for _ in leaf.tensors()))
        return None if leaf is None else next(remaining)

    return tf.nest.map_structure(rebuild, structure)


def _while(
    starts: Tensor, step: Callable[..., tuple[Any, list[Tensor]]], state: Sequence[Tensor]
) -> list[Tensor]:
    """Builds a `StatelessWhile` op by hand. `step(*state)` returns (go on?, the next state).

    `tf.while_loop` would add a counter and more ops to each call, and would make the loop stateful
    if it held a lookup or an assertion. tf.data refuses to checkpoint a stateful loop.

    With an empty `state`, `step` may return any tensors. They come out empty if it never runs.
    """
    outer = tf.compat.v1.get_default_graph()
    results: list[Tensor] = []

    def body(started: Tensor, *current: Tensor) -> list[Tensor]:
        goes_on, following = step(*current)
        graph = tf.compat.v1.get_default_graph()
        goes_on, *results[:] = (
            graph.capture(tf.convert_to_tensor(each)) for each in (goes_on, *following)
        )
        # A body must return one tensor for each input, and captured tensors are inputs too.
        captured = list(graph.internal_captures)
        if state:
            return [goes_on, *results, *captured]
        # It also needs an input for each output. Empty placeholder tensors are captured last, so
        # that they line up with the results.
        for result in results:
            with outer.as_default():
                placeholder = _empty_like(result)
            graph.capture(placeholder)
        return [goes_on, *captured, *results]

    starts = tf.convert_to_tensor(starts)
    function = tf.function(body, autograph=False).get_concrete_function(
        *(_any_size(each) for each in (starts, *state))
    )
    inputs = [starts, *state, *function.captured_inputs]
    outputs = tf.raw_ops.StatelessWhile(
        input=inputs,
        cond=_first_argument(*(each.dtype for each in inputs)),
        body=function,
        output_shapes=[_any_size(each).shape for each in function.outputs],
    )
    return outputs[1 : 1 + len(state)] if state else outputs[-len(results) :]


def _empty_like(tensor: Tensor) -> Tensor:
    return tf.zeros([0] * tensor.shape.rank, tensor.dtype)


def _any_size(tensor: Tensor) -> tf.TensorSpec:
    rank = tensor.shape.rank
    return tf.TensorSpec(None if rank is None else [None] * rank, tensor.dtype)


@functools.lru_cache(maxsize=1024)
def _first_argument(*dtypes: tf.DType) -> Any:
    """The condition of every loop: the body has already put the answer into the first slot."""
    with tf.init_scope():
        return tf.function(lambda first, *rest: first, autograph=False).get_concrete_function(
            tf.TensorSpec([], tf.bool), *(tf.TensorSpec(None, dtype) for dtype in dtypes[1:])
        )
