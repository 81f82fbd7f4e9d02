"""Errors raised inside the graph."""

from typing import Any

import tensorflow as tf

from keras_tokenize.runtime import Tensor


def requiring(condition: Tensor, *message: str | Tensor) -> Any:
    """A context whose ops run only after `condition` is found true. `message` may hold numbers.

    `tf.Assert` would add a branch, which costs more than building the message every time does.
    """
    parts = [part if isinstance(part, str) else tf.strings.as_string(part) for part in message]
    check = tf.raw_ops.Assert(condition=condition, data=[tf.strings.join(parts)])
    return tf.control_dependencies([check])
