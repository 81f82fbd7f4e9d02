"""What every layer on text needs from Keras. All uses of Keras's private names are here."""

import array
import contextlib
import functools
import operator
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.errors import shown
from keras_tokenize.layers import surroundings
from keras_tokenize.limits import MAX_POSITION


class TextLayer(keras.layers.Layer, tf.Module):
    """A layer that runs TensorFlow ops on the CPU, whatever the backend.

    It is also a `tf.Module`, because tf-keras takes nothing else in a `Sequential`.
    """

    name: Any = None  # Keras assigns to this, and `tf.Module` has it read-only.
    takes = "string"
    output_dtype: str

    def __init__(self, **kwargs: Any) -> None:
        kwargs.setdefault("trainable", False)
        super().__init__(**kwargs)
        # XLA has no strings, and `jit_compile="auto"` picks it wherever a GPU is listed.
        self.supports_jit = False
        # Otherwise Keras converts lists to the backend's tensors, which may not hold strings.
        self._convert_input_args = False
        self._allow_non_tensor_positional_args = True
        self.built = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if any(map(_is_keras_2_symbol, tf.nest.flatten(args))):
            from keras_tokenize.layers.keras_2 import Keras2Layer

            return Keras2Layer(self)(*args)
        return super().__call__(*args, **kwargs)

    def build(self, input_shape: Any) -> None:
        """The tables are built with the layer."""

    @property
    def dtype(self) -> str:
        return self.output_dtype

    # A `Sequential` without an `Input` takes its input's dtype from these.

    @property
    def compute_dtype(self) -> str:
        return self.takes

    @property
    def variable_dtype(self) -> str:
        return self.takes

    @property
    def _input_shape_arg(self) -> Any:
        """A `Sequential` reads this from its first layer, and fails on strings before any call."""
        if self.takes == "string" and surroundings.is_called_from("keras.src.models.sequential"):
            surroundings.check_model_backend()
        return self.__dict__.get("_given_input_shape")

    @_input_shape_arg.setter
    def _input_shape_arg(self, shape: Any) -> None:
        self.__dict__["_given_input_shape"] = shape

    @property
    def _TF_MODULE_IGNORED_PROPERTIES(self) -> frozenset[str]:
        """A `tf.Module` that lists its variables would walk all the tables, and fail on some."""
        return frozenset(vars(self))


def _is_keras_2_symbol(value: Any) -> bool:
    return type(value).__module__ == "tf_keras.src.engine.keras_tensor"


def is_symbol(value: Any) -> bool:
    """Whether `value` stands for a tensor in a Functional model, of Keras 3 or of tf-keras."""
    return isinstance(value, keras.KerasTensor) or _is_keras_2_symbol(value)


def is_tensor(value: Any) -> bool:
    return isinstance(value, tf.Tensor | tf.RaggedTensor) or is_symbol(value)


def attach_mask(dense: Tensor, mask: Tensor) -> Tensor:
    """Keras hands this mask to the next layer."""
    dense._keras_mask = mask
    return dense


def attached_mask(dense: Any) -> Tensor | None:
    return getattr(dense, "_keras_mask", None)


def as_strings(inputs: Any) -> Tensor:
    """`str`, `bytes`, nested lists or an array, as a dense or ragged tensor."""
    surroundings.check_runnable()
    if isinstance(inputs, keras.KerasTensor):
        surroundings.check_model_backend()
    try:
        texts = as_tensor(inputs, tf.string)
    except TypeError as error:
        raise TypeError(f"Texts must be strings, not {shown(inputs)}.") from error
    if texts.dtype not in (tf.string, "string"):
        raise TypeError(f"Texts must be strings, not {texts.dtype!r}.")
    return texts


def mask_for(ids: Any, mask: Any) -> Tensor | None:
    """`mask` as a tensor, or else the Keras mask of `ids`."""
    if isinstance(mask, list) and any(isinstance(row, list) for row in mask):
        return tf.ragged.constant(mask) if len(set(map(len, mask))) > 1 else tf.constant(mask)
    return attached_mask(ids) if mask is None else mask


def is_list_of_pairs(inputs: Any, kind: Any) -> bool:
    """Whether `inputs` is a Python list of `kind`s, which each hold two items."""
    return (
        isinstance(inputs, list)
        and bool(inputs)
        and all(isinstance(item, kind) and len(item) == 2 for item in inputs)
    )


def as_ids(inputs: Any) -> Tensor:
    """Lists, an array or a tensor of integers, as a dense or ragged tensor."""
    surroundings.check_runnable()
    ids = as_tensor(inputs, tf.int64)
    if not tf.as_dtype(ids.dtype).is_integer:
        raise TypeError(f"Decoding takes integer ids, not {tf.as_dtype(ids.dtype).name}.")
    return ids


def checked_count(name: str, value: int | None, least: int) -> int | None:
    if value is not None and not least <= operator.index(value) <= MAX_POSITION:
        raise ValueError(f"{name} is {shown(value)}: give an int32 of at least {least}.")
    return None if value is None else operator.index(value)


def refuse_symbolic(inputs: Any, method: str, layer: str) -> None:
    if is_symbol(inputs):
        raise TypeError(f"{method} takes no symbolic tensor. In a Functional model, use {layer}.")


def as_tensor(inputs: Any, dtype: tf.DType) -> Tensor:
    """Tensors pass as they are. Lists are ragged if their lengths differ."""
    if tf.is_symbolic_tensor(inputs) and inputs.dtype == tf.float32:
        # To find a subclassed model's tables, Keras traces it on floats, and skips them if that
        # raises. This cast lets the trace pass, and fails if it is ever run.
        return tf.cast(tf.cast(inputs, tf.string), dtype)
    if is_tensor(inputs):
        return inputs
    if hasattr(inputs, "__array__"):
        inputs = np.asarray(inputs)
        if not inputs.size:
            return tf.zeros(inputs.shape, dtype)
        if inputs.dtype.kind not in "OT":
            return tf.convert_to_tensor(inputs)
        inputs = inputs.tolist()
    if isinstance(inputs, list | tuple) and inputs and _is_row(inputs[0]):
        return _from_rows(inputs, dtype)
    if dtype == tf.int64 and isinstance(inputs, list) and inputs and type(inputs[0]) is int:
        # `array` reads a long list of plain integers several times faster.
        with contextlib.suppress(TypeError, OverflowError):
            return tf.constant(np.asarray(array.array("q", inputs)), dtype)
    try:
        return tf.convert_to_tensor(inputs, dtype)
    except ValueError as error:
        raise TypeError(f"{shown(inputs)} is not all of type {dtype.name}.") from error


def _is_row(item: Any) -> bool:
    return isinstance(item, list | tuple) or len(getattr(item, "shape", ())) > 0


def _from_rows(rows: Sequence[Any], dtype: tf.DType) -> Tensor:
    """TensorFlow takes the shape from the first row, and drops the rest if that is empty."""
    if not all(map(_is_row, rows)):
        raise ValueError(f"The list {shown(rows)} mixes rows and single values. Nest all alike.")
    if not tf.executing_eagerly() and any(tf.is_symbolic_tensor(row) for row in rows):
        return tf.stack(rows)
    lists = (row if isinstance(row, list | tuple) else np.asarray(row).tolist() for row in rows)
    values = as_tensor(functools.reduce(operator.iadd, lists, []), dtype)
    lengths = [len(row) for row in rows]
    if len(set(lengths)) > 1 or isinstance(values, tf.RaggedTensor):
        return tf.RaggedTensor.from_row_splits(values, np.cumsum([0, *lengths]), validate=False)
    return tf.reshape(values, [len(rows), lengths[0], *values.shape[1:]])
