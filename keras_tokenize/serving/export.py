"""Writes a tokenizer, a `ModelInputs` layer or a text-in model for TF Serving."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.serving.export_folder import Settings, read_meta_graph
from keras_tokenize.serving.layer_signatures import model_inputs_signatures, tokenizer_signatures
from keras_tokenize.serving.linked_ops import check_ops
from keras_tokenize.serving.model_signatures import model_signatures
from keras_tokenize.serving.publishing import publishing
from keras_tokenize.serving.signature import Signature, self_check_signature
from keras_tokenize.serving.warmup import write_warmup


def export(
    tokenizer_or_model: Any, path: str | os.PathLike[str], *, overwrite: bool = False
) -> None:
    """Writes a self-contained SavedModel that stock TF Serving loads under its default flags.

    The model appears at `path` whole or not at all. For a tokenizer, `serving_default` maps `text`
    to `input_ids` and `attention_mask`, and `detokenize` maps them back to `text`.

    Args:
        tokenizer_or_model: A tokenizer, a `ModelInputs` layer, or a Keras model that takes text.
        path: A local folder that is new or empty. TF Serving wants a version number as its name.
        overwrite: Whether to replace a SavedModel that is already at `path`.

    Raises:
        FileExistsError: Something is in the way at `path`.
        ValueError: TF Serving could not run the model. The message names the op or the output.
    """
    if not isinstance(tokenizer_or_model, Tokenizer | ModelInputs | keras.Model):
        raise TypeError(
            "export takes a tokenizer, a ModelInputs layer or a Keras model, "
            f"not {type(tokenizer_or_model).__name__}."
        )
    save = _save_model if isinstance(tokenizer_or_model, keras.Model) else _save_layer
    with publishing(path, overwrite) as draft, _without_draft_paths_in_log():
        signatures = save(tokenizer_or_model, draft)
        check_ops(read_meta_graph(draft).graph_def)
        write_warmup(draft, signatures)


def _save_layer(layer: Tokenizer | ModelInputs, folder: Path) -> dict[str, Signature]:
    """Without Keras's exporter, which on other backends takes only that backend's functions."""
    if isinstance(layer, ModelInputs):
        tok, signatures = layer.tok, model_inputs_signatures(layer)
        settings = Settings.of(tok, layer.sequence_length, layer.truncation, layer.truncation_side)
    else:
        tok, signatures = layer, tokenizer_signatures(layer)
        settings = Settings.of(tok, tok.sequence_length)
    signatures["self_check"] = self_check_signature()
    root = tf.Module()
    root.pipeline = tok.pipeline
    functions = {name: signature.function for name, signature in signatures.items()}
    tf.saved_model.save(root, str(folder), functions)
    settings.write(folder)
    return signatures


def _save_model(model: keras.Model, folder: Path) -> dict[str, Signature]:
    signatures = model_signatures(model) | {"self_check": self_check_signature()}
    archive = keras.export.ExportArchive()
    archive.track(model)
    for name, signature in signatures.items():
        archive.add_endpoint(name, signature.function, signature.function.input_signature)
    archive.write_out(str(folder), verbose=False)
    return signatures


@contextlib.contextmanager
def _without_draft_paths_in_log() -> Iterator[None]:
    """TensorFlow announces where it wrote the assets, which is a folder about to be renamed."""

    def is_kept(record: logging.LogRecord) -> bool:
        return not str(record.msg).startswith("Assets written to")

    tf.get_logger().addFilter(is_kept)
    try:
        yield
    finally:
        tf.get_logger().removeFilter(is_kept)
