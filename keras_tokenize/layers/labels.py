"""Tells the texts of a dataset's element from its label and weight, which pass through."""

from typing import Any

import numpy as np
import tensorflow as tf

from keras_tokenize.layers.base import is_tensor


def split_labels(arguments: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    """The leading arguments that are texts, and the rest.

    `dataset.map` passes the parts of an element as separate arguments, and a loop over the
    dataset passes them as one tuple.
    """
    is_one_tuple = len(arguments) == 1 and isinstance(arguments[0], tuple)
    parts = arguments[0] if is_one_tuple else arguments
    count = next((n for n, part in enumerate(parts) if n and not _is_text(part)), len(parts))
    if is_one_tuple and count == len(parts):
        return arguments, ()
    # Behind a pair, even strings are labels.
    count = (
        1
        if isinstance(parts[0], tuple) and count == len(parts) and _are_tensors(parts[0])
        else count
    )
    return parts[:count], parts[count:]


def with_labels(outputs: Any, labels: tuple[Any, ...]) -> Any:
    return (outputs, *labels) if labels else outputs


def _are_tensors(values: tuple[Any, ...]) -> bool:
    return all(map(is_tensor, values))


def _is_text(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_text, value[:1]))
    if is_tensor(value):
        return value.dtype in (tf.string, "string")
    if hasattr(value, "__array__"):
        return _is_text(np.asarray(value).ravel()[:1].tolist())
    return isinstance(value, str | bytes)
