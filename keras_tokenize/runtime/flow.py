"""Branches and loops that run on the calling thread. Each is a stateless `While` op.

`If` hands its branch to the thread pool, and so has no place in a `SerialFunction`. A branch is
therefore a loop that runs at most once. One that is not taken costs a single op.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import tensorflow as tf

from keras_tokenize.arrays import Tensor

T = TypeVar("T")


def loop(condition: Callable[..., Tensor], body: Callable[..., Any], state: tuple[Any, ...]) -> Any:
    """`tf.while_loop` over tensors that keep their rank and may change their size."""
    state = tf.nest.map_structure(tf.convert_to_tensor, state)
    if tf.executing_eagerly():
        while condition(*state):
            state = body(*state)
        return state

    def step(*flat: Tensor) -> tuple[Tensor, list[Tensor]]:
        following = body(*tf.nest.pack_sequence_as(state, flat))
        return condition(*following), tf.nest.flatten(following)

    return tf.nest.pack_sequence_as(state, _while(condition(*state), step, tf.nest.flatten(state)))


def only_if(condition: Tensor, compute: Callable[[], T], otherwise: T) -> T:
    """`compute()` if the scalar `condition` is true. Both results are tensors, nested alike."""
    if tf.executing_eagerly():
        return compute() if condition else otherwise
    flat = _while(
        condition, lambda *_: (False, tf.nest.flatten(compute())), tf.nest.flatten(otherwise)
    )
    return tf.nest.pack_sequence_as(otherwise, flat)


def branch(condition: Tensor, if_true: Callable[[], T], if_false: Callable[[], T]) -> T:
    """`tf.cond`, for when both sides have work to do."""
    if tf.executing_eagerly():
        return if_true() if condition else if_false()
    structure = []

    def step() -> tuple[bool, list[Tensor]]:
        structure.append(if_false())
        return False, tf.nest.flatten(structure)

    flat = _while(~condition, step, [])
    return only_if(condition, if_true, tf.nest.pack_sequence_as(structure[0], flat))


def _while(
    starts: Tensor, step: Callable[..., tuple[Any, list[Tensor]]], state: Sequence[Tensor]
) -> list[Tensor]:
    """`step(*state)` says whether to go on, and gives the next state.

    Without a state it may give any tensors, which are empty if it never runs.
    """
    outer = tf.compat.v1.get_default_graph()
    results: list[Tensor] = []

    def body(started: Tensor, *current: Tensor) -> list[Tensor]:
        goes_on, following = step(*current)
        graph = tf.compat.v1.get_default_graph()
        goes_on, *results[:] = (
            graph.capture(tf.convert_to_tensor(each)) for each in (goes_on, *following)
        )
        # The op's body has to hand back all that it was given, and so all that it has captured.
        captured = list(graph.internal_captures)
        if state:
            return [goes_on, *results, *captured]
        # Blanks are captured last, so that each stands in the place of its result.
        for result in results:
            with outer.as_default():
                blank = tf.zeros([0] * result.shape.rank, result.dtype)
            graph.capture(blank)
        return [goes_on, *captured, *results]

    state = [tf.convert_to_tensor(each) for each in state]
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


def _any_size(tensor: Tensor) -> tf.TensorSpec:
    rank = tensor.shape.rank
    return tf.TensorSpec(None if rank is None else [None] * rank, tensor.dtype)


@functools.lru_cache(maxsize=1024)
def _first_argument(*dtypes: tf.DType) -> Any:
    with tf.init_scope():
        return tf.function(lambda first, *rest: first, autograph=False).get_concrete_function(
            tf.TensorSpec([], tf.bool), *(tf.TensorSpec(None, dtype) for dtype in dtypes[1:])
        )
