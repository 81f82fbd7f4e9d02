"""Frees a hash table when nothing can use it any more.

TensorFlow keeps a named table until the process ends. An anonymous one would free itself, but it
cannot be sent to the tf.data service or to a distribution strategy, nor be served from an export.
"""

import os
import weakref
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from tensorflow.python.eager import context

from keras_tokenize.runtime import Tensor

_ALIGNMENT = 64  # TensorFlow shares the memory of an array that starts at a multiple of this.
_KEEPER_BYTES = 256  # A graph would take a copy of a tensor with 128 entries or fewer.
_KEPT_FOR_EVER: list[Tensor] = []


def free_with_handle(handle: Tensor) -> None:
    """Frees the table once `handle` is gone. Every traced function that uses it holds `handle`."""
    weakref.finalize(handle, _free, tf.identity(handle), os.getpid()).atexit = False


def _free(handle: Tensor, process: int) -> None:
    # An op would hang in a forked process.
    if os.getpid() == process:
        # The garbage collector may call this inside any graph, and `tf.init_scope` would not leave
        # that of an export.
        with context.eager_mode(), tf.device(handle.device):
            tf.raw_ops.DestroyResourceOp(resource=handle)


class _Holder(np.ndarray):
    held: object


def keep_with_graph(captured: Sequence[Tensor]) -> None:
    """Keeps the tables among `captured` for as long as TensorFlow can run the current graph.

    A dataset can outlive its Python objects, for example as an element of another dataset. It still
    has the tensors that its function captured, so the graph captures one more, whose memory
    belongs to an array that holds the handles.
    """
    handles = [each for each in captured if each.dtype == tf.resource]
    if not handles:
        return
    keeper, holder = _tensor_holding(handles)
    if holder() is None:  # This TensorFlow has copied the array.
        _KEPT_FOR_EVER.extend(handles)
    tf.compat.v1.get_default_graph().capture(keeper)


def _tensor_holding(held: object) -> tuple[Tensor, "weakref.ref[_Holder]"]:
    memory = np.zeros(_KEEPER_BYTES + _ALIGNMENT, np.uint8).view(_Holder)
    memory.held = held
    aligned = np.frombuffer(memory.data, np.uint8, _KEEPER_BYTES, -memory.ctypes.data % _ALIGNMENT)
    with tf.init_scope(), tf.device("/CPU:0"):
        # `tf.constant` would copy the array.
        return tf.raw_ops.Identity(input=aligned), weakref.ref(memory)
