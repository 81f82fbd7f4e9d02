"""Following many chains, most of them short, without a look at the nodes that they skip."""

from collections.abc import Callable

import tensorflow as tf

from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor

_SINGLE_STEPS = 64


def visit(successors: Callable[[Tensor], Tensor], starts: Tensor, count: Tensor) -> Tensor:
    """The nodes reached from `starts`, in order. A chain ends where its successor is `count`."""

    def unfinished(step: Tensor, nodes: Tensor, visited: Tensor) -> Tensor:
        return (step < _SINGLE_STEPS) & (tf.size(nodes) > 0)

    def advance(step: Tensor, nodes: Tensor, visited: Tensor) -> tuple[Tensor, ...]:
        targets = successors(nodes)
        return step + 1, tf.gather_nd(targets, tf.where(targets < count)), push(visited, nodes)

    _, left, visited = arrays.loop(unfinished, advance, (0, starts, empty_list([-1])))
    reached = arrays.mask_at(concat_list(visited, tf.int32, [-1]), count)
    return arrays.positions(
        tf.cond(
            tf.size(left) > 0,
            lambda: reached | arrays.follow(successors(tf.range(count)), left),
            lambda: reached,
        )
    )


def empty_list(shape: list[int]) -> Tensor:
    """A tensor list for int32 items."""
    return tf.raw_ops.EmptyTensorList(
        element_shape=shape, max_num_elements=-1, element_dtype=tf.int32
    )


def push(items: Tensor, item: Tensor) -> Tensor:
    return tf.raw_ops.TensorListPushBack(input_handle=items, tensor=item)


def concat_list(items: Tensor, dtype: tf.DType, shape: list[int]) -> Tensor:
    """A tensor list, joined. Concatenating in a loop would copy the early items at every round."""
    return tf.raw_ops.TensorListConcatV2(
        input_handle=items,
        element_shape=shape,
        leading_dims=tf.zeros([0], tf.int64),
        element_dtype=dtype,
    )[0]
