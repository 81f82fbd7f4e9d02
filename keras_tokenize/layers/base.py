"""What every layer on text needs from Keras. All uses of Keras's private names are here."""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_tokenize.errors import shown
from keras_tokenize.ops.arrays import Tensor


class TextLayer(keras.layers.Layer):
    """A layer that runs TensorFlow ops on the CPU, whatever the backend."""

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("trainable", False)
        super().__init__(**kwargs)
        # XLA has no strings, and `jit_compile="auto"` picks it wherever a GPU is listed.
        self.supports_jit = False
        # Otherwise Keras converts lists to the backend's tensors, which may not hold strings.
        self._convert_input_args = False
        self._allow_non_tensor_positional_args = True

    def build(self, input_shape: Any) -> None:
        """The tables are built with the layer."""


class StringInputLayer(TextLayer):
    """A `Sequential` without an `Input` takes its input's dtype from these."""

    @property
    def compute_dtype(self) -> str:
        return "string"

    @property
    def variable_dtype(self) -> str:
        return "string"


def attach_mask(dense: Tensor, mask: Tensor) -> Tensor:
    """Keras hands this mask to the next layer."""
    dense._keras_mask = mask
    return dense


def attached_mask(dense: Any) -> Tensor | None:
    return getattr(dense, "_keras_mask", None)


def as_strings(inputs: Any) -> Tensor:
    """`str`, `bytes`, nested lists or an array, as a dense or ragged tensor."""
    try:
        texts = as_tensor(inputs, tf.string)
    except TypeError as error:
        raise TypeError(f"Texts must be strings, not {shown(inputs)}.") from error
    if texts.dtype not in (tf.string, "string"):
        raise TypeError(f"Texts must be strings, not {texts.dtype!r}.")
    return texts


def as_tensor(inputs: Any, dtype: tf.DType) -> Tensor:
    """Tensors pass as they are. Lists are ragged if their lengths differ."""
    if isinstance(inputs, tf.Tensor | tf.RaggedTensor | keras.KerasTensor):
        return inputs
    if hasattr(inputs, "__array__"):
        inputs = np.asarray(inputs)
        inputs = inputs.tolist() if inputs.dtype.kind in "OT" and inputs.size else inputs
    with tf.device("/CPU:0"):
        if isinstance(inputs, np.ndarray):
            return tf.convert_to_tensor(inputs) if inputs.size else tf.zeros(inputs.shape, dtype)
        try:
            return tf.convert_to_tensor(inputs, dtype)
        except (ValueError, tf.errors.InvalidArgumentError):
            if not isinstance(inputs, list | tuple) or isinstance(inputs[0], str | bytes):
                raise
            return tf.ragged.stack([as_tensor(row, dtype) for row in inputs])


def traced(function: Callable[..., Any], *dtypes: tf.DType) -> Callable[..., Any]:
    """`function` of vectors as a graph, traced once for all sizes."""
    signature = [tf.TensorSpec([None], dtype) for dtype in dtypes]
    return tf.function(function, input_signature=signature, autograph=False)
