"""The signatures that a user passes to `export`."""

from typing import Any

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.layers import export_trace
from keras_tokenize.serving.outputs import Tensors, servable
from keras_tokenize.serving.signature import Signature, make_signature, served_name


def own_signature(name: str, function: Any) -> Signature:
    """`function` is a `tf.function` with an `input_signature`."""
    if getattr(function, "input_signature", None) is None:
        raise TypeError(f"The signature {name!r} must be a tf.function with an input_signature.")
    structure = function.get_concrete_function().structured_input_signature
    leaves = tf.nest.flatten(structure)
    places = [at for at, leaf in enumerate(leaves) if isinstance(leaf, tf.TypeSpec)]
    specs = [_served_spec(name, leaves[at], at) for at in places]

    def serve(*tensors: Tensor) -> Tensors:
        given = dict(zip(places, tensors, strict=True))
        filled = [given.get(at, leaf) for at, leaf in enumerate(leaves)]
        arguments, keywords = tf.nest.pack_sequence_as(structure, filled)
        # Traced again inside the signature, the layers know that they are being exported.
        outputs = function.python_function(*arguments, **keywords)
        # A model's answer gets the tokens' mask added. These outputs need not be about tokens.
        if trace := export_trace.current():
            trace.masks.clear()
        return servable(outputs, tensors[0])

    if not specs:
        raise ValueError(f"The signature {name!r} has no input, and a request needs one.")
    return make_signature(serve, specs, autograph=True)


def _served_spec(signature: str, spec: Any, number: int) -> tf.TensorSpec:
    name = served_name(getattr(spec, "name", None) or f"input_{number}")
    if not isinstance(spec, tf.TensorSpec) or not spec.shape.rank or spec.shape[0] is not None:
        raise ValueError(
            f"The input {name!r} of the signature {signature!r} is {spec}. TF Serving needs a "
            "dense tensor whose first axis is the batch, of size None."
        )
    return tf.TensorSpec(spec.shape, spec.dtype, name)
