"""The signature of a whole Keras model."""

import re
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.arrays.padding import to_dense
from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.serving.signature import (
    SAMPLES,
    Signature,
    Tensors,
    answers,
    by_sample,
    make_signature,
    request_with,
)

_AUTOMATIC_NAME = re.compile(r"(input_layer|keras_tensor)(_\d+)?")


def model_signatures(model: keras.Model) -> dict[str, Signature]:
    if keras.backend.backend() != "tensorflow":
        raise ValueError(
            f"The {keras.backend.backend()} backend has no strings, so it cannot export a text-in "
            "model. Export the tokenizer alone, or load the model with KERAS_BACKEND=tensorflow."
        )
    if not model.built:
        raise ValueError(f"The model {model.name!r} is not built. Train it or call it first.")
    inputs = _symbolic_inputs(model)
    specs = _input_specs(inputs)
    window = max(_window_lengths(model), default=0)

    def predict(*tensors: Tensor) -> Tensors:
        outputs = _servable(model(keras.tree.pack_sequence_as(inputs, tensors), training=False))
        if window and SAMPLES in outputs:
            return by_sample(outputs, tf.shape(tensors[0])[0], {})
        return outputs

    signature = make_signature(predict, specs)
    # Only a text that overflows shows whether the windows reach the output as rows.
    for spec in specs if window else ():
        overflowing = request_with([spec], ["a " * 2 * window] * 2)
        answers(signature.function, request_with(specs, ["a"] * 2) | overflowing)
    return {"serving_default": signature}


def _symbolic_inputs(model: keras.Model) -> Any:
    """A subclassed model does not declare its inputs, and is given a vector of texts."""
    if isinstance(model, keras.Sequential) and hasattr(model, "inputs"):
        return model.inputs[0]
    return getattr(model, "input", keras.KerasTensor((None,), "string", name="text"))


def _input_specs(inputs: Any) -> list[tf.TensorSpec]:
    leaves = keras.tree.flatten_with_path(inputs)
    specs = []
    for path, tensor in leaves:
        if tensor.ragged or tensor.sparse:
            raise ValueError(
                f"The input {tensor.name!r} is ragged or sparse, and TF Serving takes only dense "
                "tensors. Give the model a dense input."
            )
        name = _joined(path) if isinstance(inputs, dict) else tensor.name
        if len(leaves) == 1 and _AUTOMATIC_NAME.fullmatch(name):
            name = "text"
        # A SavedModel would respell other names, and the warm-up requests would miss them.
        name = re.sub(r"[^a-z0-9_]", "_", name.lower())
        specs.append(tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype, name))
    return specs


def _servable(outputs: Any) -> Tensors:
    """Each output by name, dense, and of a type that REST can write."""
    named = []
    for path, output in keras.tree.flatten_with_path(outputs):
        name = _joined(path if isinstance(outputs, dict) else ("output", *(path or [0])))
        if isinstance(output, tf.RaggedTensor):
            named.append((f"{name}_mask", to_dense(tf.ones_like(output, tf.int32))))
            output = to_dense(output)
        elif isinstance(output, tf.SparseTensor):
            output = tf.sparse.to_dense(output)
        if output.dtype in (tf.float16, tf.bfloat16):
            output = tf.cast(output, tf.float32)
        # REST copies strings into its JSON as they are, unless the name asks for base64.
        if output.dtype == tf.string and not name.endswith("_bytes"):
            output = tf.strings.unicode_transcode(output, "UTF-8", "UTF-8")
        named.append((name, output))
    names = [name for name, _ in named]
    if len(set(names)) < len(names):
        raise ValueError(
            f"Two outputs would be served as {max(names, key=names.count)!r}. Rename one."
        )
    return dict(named)


def _joined(path: tuple[Any, ...]) -> str:
    return "_".join(map(str, path))


def _window_lengths(layer: keras.Layer) -> Iterator[int]:
    """The length of each `ModelInputs` inside `layer` that returns its overflow."""
    if isinstance(layer, ModelInputs) and layer.stride is not None:
        yield layer.sequence_length or 0
    for child in getattr(layer, "layers", None) or vars(layer).values():
        if isinstance(child, keras.Layer):
            yield from _window_lengths(child)
