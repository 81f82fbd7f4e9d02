"""What depends on where a layer is called.

Where it cannot run, these checks name the remedy before something else hangs or fails obscurely.
Some places show only in who is calling. That never changes a result.
"""

import traceback
import warnings

import keras
import tensorflow as tf

from keras_tokenize.runtime.forks import refuse_forked


def check_runnable() -> None:
    """Raises in a forked process, in a TensorFlow 1 graph and inside `tf.vectorized_map`."""
    refuse_forked()
    if tf.executing_eagerly():
        return
    if not tf.compat.v1.executing_eagerly_outside_functions():
        raise RuntimeError(
            "A tokenizer builds its tables eagerly, so it cannot run under tf.Graph().as_default() "
            "or disable_eager_execution(). Use tf.function. For a Session, write the layer with "
            "keras_tokenize.export in an eager program, and read that with "
            "tf.compat.v1.saved_model.load."
        )
    if is_called_from("tensorflow.python.ops.parallel_for."):
        raise TypeError(
            "tf.vectorized_map cannot stack the steps of a tokenizer, whose sizes vary by text. "
            "The layer takes a batch of any rank: call it first, and map over its ids."
        )


def check_model_backend() -> None:
    """Raises if a model that takes strings is being made on a backend that has none."""
    if (backend := keras.backend.backend()) == "tensorflow":
        return
    message = (
        f"Keras on {backend} has no string tensors, so a model cannot take text. Tokenize in "
        "tf.data, as in dataset.map(tok), or in a DataLoader's collate_fn, and give the model "
        "ids. Or set KERAS_BACKEND=tensorflow."
    )
    if not is_called_from("keras.src.saving."):
        raise TypeError(message)
    # A stored model still opens, since its tokenizer and its other layers work apart.
    warnings.warn(message, stacklevel=2)


def offer_to_transform(tables: tf.Module) -> None:
    """tf.Transform saves only the tables that it is told of, or that `preprocessing_fn` builds."""
    if not tf.executing_eagerly() and is_called_from("tensorflow_transform."):
        import tensorflow_transform

        tensorflow_transform.make_and_track_object(lambda: tables)


def is_called_from(module: str) -> bool:
    """Whether any caller is in a module whose name starts with `module`."""
    names = (frame.f_globals.get("__name__") or "" for frame, _ in traceback.walk_stack(None))
    return any(name.startswith(module) for name in names)
