"""Errors raised inside the graph."""

from typing import Any

import tensorflow as tf

from keras_tokenize.arrays import Tensor


def requiring(condition: Tensor, *message: str | Tensor) -> Any:
    """A context whose ops wait for `condition` to be checked. Numbers join the message as text.

    `tf.Assert` would add a branch, which costs more to trace and to run than the message does.
    """
    parts = [part if isinstance(part, str) else tf.strings.as_string(part) for part in message]
    check = tf.raw_ops.Assert(condition=condition, data=[tf.strings.join(parts)])
    return tf.control_dependencies([check])
