"""Keeps tf.data from going over a tokenizer's whole graph again for every iterator.

A function that `dataset.map` traces has two attributes that decide how much work that is.

- tf.data's rewrites follow a function that is marked as its own into all the functions below it,
  once for every subset of their callers. So their time doubles with each level of branches. They
  only tune datasets, so a function that builds none gains nothing from the mark.
- A function that may span devices is placed and optimized anew, with all the functions below it,
  whenever an iterator starts. One that is bound to a single device is not, and its branches are
  set up only when they are first taken.

Neither changes a result. If TensorFlow stops keeping the attributes where this module looks for
them, iterators just start more slowly.
"""

import functools
import traceback
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import config

from keras_tokenize.runtime.mode import is_plain

_IS_DATASET_FUNCTION = "_tf_data_function"
# tf.data runs a function with this attribute on one device. On a CPU it has no other effect.
_HAS_ONE_DEVICE = "experimental_ints_on_device"


def prepare_for_call() -> bool:
    """Prepares the dataset functions that are being traced, if any, for a call of a tokenizer.

    Returns:
        Whether the call is made by such a function itself, and should be cheap to set up.
    """
    if is_plain():
        return False
    is_direct = False
    for depth, (graph, attributes) in enumerate(_traces()):
        on_exit = getattr(graph, "_scope_exit_callbacks", None)
        if _IS_DATASET_FUNCTION in attributes and on_exit is not None:
            on_exit.append(functools.partial(_set_attributes, graph, attributes))
            # A `tf.function` in between may also be called from elsewhere.
            is_direct |= depth == 0 and not _is_inside_function(graph)
    return is_direct


def _traces() -> Iterator[tuple[Any, dict[str, Any]]]:
    """The graph and the future attributes of each `tf.function` in tracing, innermost first."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "_create_concrete_function":
            graph, options = map(frame.f_locals.get, ("func_graph", "tracing_options"))
            if graph is not None:
                yield graph, getattr(options, "attributes", None) or {}


def _is_inside_function(graph: Any) -> bool:
    """A dataset that is built inside a function may be exported, and then run on any devices."""
    return graph.outer_graph.building_function


def has_one_cpu() -> bool:
    """With a second CPU, an iterator could run on another device than the one that has a table."""
    return len(tf.config.list_logical_devices("CPU")) == 1


def _set_attributes(graph: Any, attributes: dict[str, Any]) -> None:
    definition = graph.as_graph_def()
    bodies = (function.node_def for function in definition.library.function)
    nodes = [node for body in (definition.node, *bodies) for node in body]
    builds_dataset = any("Dataset" in node.op for node in nodes)
    if builds_dataset and config.is_op_determinism_enabled():
        return  # One of the rewrites makes the function's own datasets deterministic.
    is_inside, devices = _is_inside_function(graph), {node.device for node in nodes}
    if not (builds_dataset or is_inside) and _suits_one_device(graph, devices):
        attributes |= {_IS_DATASET_FUNCTION: False, _HAS_ONE_DEVICE: True}
    elif is_inside or len(tf.config.list_logical_devices()) > 1:
        # Without the mark, such a function is optimized more thoroughly, which takes a second. That
        # pays inside a function and under a distribution strategy. There an earlier pass hands the
        # mark down to every function below, and the rewrites can then take minutes.
        attributes[_IS_DATASET_FUNCTION] = False


def _suits_one_device(graph: Any, devices: set[str]) -> bool:
    """Whether the caller's own ops run there as they would otherwise."""
    devices |= {each.device for each in graph.external_captures}
    if any(tf.DeviceSpec.from_string(each).device_type not in (None, "CPU") for each in devices):
        return False
    # A `PartitionedCall` places its own function, wherever it is called from.
    ops = [op for op in graph.get_operations() if not op.type.endswith("PartitionedCall")]
    # The rounds of a loop overlap only in a function that has been optimized.
    if any(op.type.endswith("While") for op in ops):
        return False
    return has_one_cpu() or all(each.dtype != tf.resource for op in ops for each in op.inputs)
