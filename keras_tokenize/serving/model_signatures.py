"""The signature of a whole Keras model."""

import re
from typing import Any

import keras
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.serving import keras_hub_tasks
from keras_tokenize.serving.outputs import Tensors, joined, servable
from keras_tokenize.serving.signature import Signature, make_signature, served_name

_AUTOMATIC_NAME = re.compile(r"(input_layer|keras_tensor)(_\d+)?")


def model_signature(model: keras.Model) -> Signature:
    if keras.backend.backend() != "tensorflow":
        raise ValueError(
            f"The {keras.backend.backend()} backend has no strings, so it cannot export a text-in "
            "model. Export the tokenizer alone, or load the model with KERAS_BACKEND=tensorflow."
        )
    if not model.built:
        raise ValueError(f"The model {model.name!r} is not built. Train it or call it first.")
    is_task = keras_hub_tasks.task_tokenizer(model) is not None
    inputs = keras_hub_tasks.task_inputs(model) if is_task else _symbolic_inputs(model)
    specs = _input_specs(inputs)

    def predict(*tensors: Tensor) -> Tensors:
        given = keras.tree.pack_sequence_as(inputs, tensors)
        given = keras_hub_tasks.preprocess(model, given) if is_task else given
        return servable(model(given, training=False), tensors[0])

    return make_signature(predict, specs)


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
        name = joined(path) if isinstance(inputs, dict) else tensor.name
        if len(leaves) == 1 and _AUTOMATIC_NAME.fullmatch(name):
            name = "text"
        specs.append(tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype, served_name(name)))
    return specs
