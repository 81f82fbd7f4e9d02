"""Keeps tf.data from going over a tokenizer's whole graph again for every iterator.

A function that `dataset.map` traces has two attributes that decide how much work that is.

- tf.data's rewrites follow a function that is marked as its own into all the functions below it,
  once for every subset of their callers. So their time doubles with each level of branches. They
  look for datasets, and a function that builds none does not need the mark.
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

from keras_tokenize.runtime.mode import is_plain

_IS_DATASET_FUNCTION = "_tf_data_function"
# tf.data runs a function with this attribute on one device. On a CPU it has no other effect.
_HAS_ONE_DEVICE = "experimental_ints_on_device"


def prepare_for_call() -> bool:
    """Prepares the dataset function that is being traced, if any, for a call of a tokenizer.

    Returns:
        Whether the call is made by that function itself, and should be cheap to set up.
    """
    if is_plain():
        return False
    for depth, (graph, attributes) in enumerate(_traces()):
        if _IS_DATASET_FUNCTION not in attributes:
            continue
        on_exit = getattr(graph, "_scope_exit_callbacks", None)
        # A dataset that is built inside a function may be exported, and then run on any devices.
        if graph.outer_graph.building_function or on_exit is None:
            return False
        on_exit.append(functools.partial(_set_attributes, graph, attributes))
        # A `tf.function` in between may also be called from elsewhere.
        return depth == 0
    return False


def _traces() -> Iterator[tuple[Any, dict[str, Any]]]:
    """The graph and the future attributes of each `tf.function` in tracing, innermost first."""
    for frame, _ in traceback.walk_stack(None):
        if frame.f_code.co_name == "_create_concrete_function":
            graph, options = map(frame.f_locals.get, ("func_graph", "tracing_options"))
            if graph is not None:
                yield graph, getattr(options, "attributes", None) or {}


def has_one_cpu() -> bool:
    """With a second CPU, an iterator could run on another device than the one that has a table."""
    return len(tf.config.list_logical_devices("CPU")) == 1


def _set_attributes(graph: Any, attributes: dict[str, Any]) -> None:
    definition = graph.as_graph_def()
    bodies = (function.node_def for function in definition.library.function)
    nodes = [node for body in (definition.node, *bodies) for node in body]
    if any("Dataset" in node.op for node in nodes):
        return
    if _suits_one_device(graph, {node.device for node in nodes}):
        attributes |= {_IS_DATASET_FUNCTION: False, _HAS_ONE_DEVICE: True}
    elif len(tf.config.list_logical_devices()) > 1:
        # Without the mark, such a function is optimized more thoroughly, which takes a second. That
        # pays under a distribution strategy, where the rewrites run twice and take far longer.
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
