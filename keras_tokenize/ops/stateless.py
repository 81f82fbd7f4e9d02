"""Keeps graphs stateless, as iterator checkpoints require.

TensorFlow counts a table lookup and an assertion as state. tf.data excuses those two ops, but not
a loop or a call that holds one. Inside a plain call they are hidden, and it is inlined when run.
"""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from keras_tokenize.ops.arrays import Tensor


class StatelessCall:
    """A function from tensors to one tensor, which changes nothing."""

    def __init__(self, function: Callable[..., Tensor], *signature: tf.TensorSpec) -> None:
        self._function = function
        self._traced = tf.function(function, input_signature=signature, autograph=False)

    def __call__(self, *arguments: Any) -> Tensor:
        if tf.executing_eagerly():
            return self._function(*arguments)
        graph = self._traced.get_concrete_function()
        (result,) = tf.raw_ops.PartitionedCall(
            args=[*arguments, *graph.captured_inputs], Tout=[graph.output_dtypes], f=graph
        )
        return result
