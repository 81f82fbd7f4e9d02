"""Following many chains at once. In a chain, each node names the next one.

Greedy matching is such a chain: each match says where the next may start.
"""

from collections.abc import Callable

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import loop, only_if


def visit(successors: Callable[[Tensor], Tensor], starts: Tensor, count: Tensor) -> Tensor:
    """The nodes that the chains from `starts` pass through, in ascending order.

    `successors` gives the next node of each node, or `count` where a chain ends. Most chains are
    short, so it is first asked only about nodes that were reached. Chains that remain go to
    `follow`.
    """

    def unfinished(step: Tensor, nodes: Tensor, visited: Tensor) -> Tensor:
        return (tf.size(nodes) > 0) & routes.single_steps(step)

    def advance(step: Tensor, nodes: Tensor, visited: Tensor) -> tuple[Tensor, ...]:
        targets = successors(nodes)
        return step + 1, tf.gather_nd(targets, tf.where(targets < count)), push(visited, nodes)

    _, left, visited = loop(unfinished, advance, (0, starts, empty_list([-1])))
    reached = arrays.mask_at(concat_list(visited, tf.int32, [-1]), count)
    return arrays.positions(
        only_if(
            tf.size(left) > 0, lambda: reached | follow(successors(tf.range(count)), left), reached
        )
    )


def follow(successors: Tensor, starts: Tensor) -> Tensor:
    """A mask of the nodes that the chains from `starts` pass through.

    `successors` holds the next node of every node, or its own size where a chain ends. The stride
    doubles at each round, so a chain of a million nodes takes twenty rounds.
    """
    end = tf.size(successors)

    def unfinished(jump: Tensor, visited: Tensor, reached: Tensor) -> Tensor:
        return tf.size(reached) > 0

    def land(jump: Tensor, nodes: Tensor) -> Tensor:
        targets = arrays.take(jump, nodes)
        return arrays.take(targets, arrays.positions(targets < end))

    def double(jump: Tensor, visited: Tensor, reached: Tensor) -> tuple[Tensor, ...]:
        jump, visited = arrays.take(jump, jump), tf.concat([visited, reached], 0)
        return jump, visited, land(jump, visited)

    jump = tf.concat([successors, [end]], 0)
    _, visited, _ = loop(unfinished, double, (jump, starts, land(jump, starts)))
    return arrays.mask_at(visited, end)


def reach(successors: Tensor, starts: Tensor, end: Tensor) -> Tensor:
    """Like `follow`, in the fewest ops, for short chains. They stop at the node `end`.

    Nothing is filtered, so the work is the number of chains times the length of the longest.
    """

    def double_twice(jump: Tensor, visited: Tensor) -> tuple[Tensor, Tensor]:
        for _ in range(2):
            visited = tf.concat([visited, arrays.take(jump, visited)], 0)
            jump = arrays.take(jump, jump)
        return jump, visited

    def unfinished(jump: Tensor, visited: Tensor) -> Tensor:
        return tf.reduce_any(arrays.pick(jump, starts) != end, 0)

    _, visited = loop(unfinished, double_twice, double_twice(successors, starts))
    return arrays.place(True, visited, tf.size(successors), False)


def empty_list(shape: list[int]) -> Tensor:
    """A tensor list for int32 items."""
    return tf.raw_ops.EmptyTensorList(
        element_shape=shape, max_num_elements=-1, element_dtype=tf.int32
    )


def push(items: Tensor, item: Tensor) -> Tensor:
    return tf.raw_ops.TensorListPushBack(input_handle=items, tensor=item)


def concat_list(items: Tensor, dtype: tf.DType, shape: list[int]) -> Tensor:
    """Joins a tensor list. Loops collect results in one, since `tf.concat` copies each round."""
    return tf.raw_ops.TensorListConcatV2(
        input_handle=items,
        element_shape=shape,
        leading_dims=tf.zeros([0], tf.int64),
        element_dtype=dtype,
    )[0]
