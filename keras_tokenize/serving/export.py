"""Writes a layer, a text-in model or a user's own signatures for TF Serving."""

import contextlib
import logging
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.layers.prompt import Prompt
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.serving import keras_hub_tasks
from keras_tokenize.serving.batching_params import write_batching_parameters
from keras_tokenize.serving.export_folder import Settings, editing_meta_graph
from keras_tokenize.serving.layer_signatures import (
    ServedLayer,
    checking_signature,
    layer_signatures,
)
from keras_tokenize.serving.linked_ops import check_ops
from keras_tokenize.serving.model_signatures import model_signature
from keras_tokenize.serving.own_signatures import own_signature
from keras_tokenize.serving.placement import pin_constants
from keras_tokenize.serving.publishing import publishing
from keras_tokenize.serving.signature import Signature, check_windows, self_check_signature
from keras_tokenize.serving.warmup import write_warmup


def export(
    module: Any,
    path: str | os.PathLike[str],
    *,
    signatures: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> None:
    """Writes a self-contained SavedModel that stock TF Serving loads under its default flags.

    The model appears at `path` whole or not at all. For a tokenizer, `serving_default` maps `text`
    to `input_ids` and `attention_mask`, and `detokenize` maps them back to `text`.

    Args:
        module: A tokenizer, a `ModelInputs` or `Prompt` layer, a Keras model that takes text, or a
            KerasHub task. With `signatures`, any `tf.Module`, Keras or tf-keras model, or a list
            of the layers and models that the signatures call.
        path: A local folder that is new or empty. TF Serving wants a version number as its name.
        signatures: By name, `tf.function`s with an `input_signature`, to serve in place of the
            usual ones. The first axis of each input and output is the batch.
        overwrite: Whether to replace a SavedModel that is already at `path`.

    Raises:
        FileExistsError: Something is in the way at `path`.
        ValueError: TF Serving could not run the model. The message names the op or the output.
    """
    if signatures is None and not isinstance(module, ServedLayer | keras.Model):
        raise TypeError(
            "Without signatures=, export takes a tokenizer, a ModelInputs or Prompt layer or a "
            f"Keras model, not {type(module).__name__}."
        )
    if signatures is not None and not (isinstance(signatures, Mapping) and signatures):
        raise TypeError('signatures must be a dict of tf.functions, as {"serving_default": f}.')
    if isinstance(module, list | tuple):
        parts, module = module, tf.Module()
        module.parts = list(parts)
    with publishing(path, overwrite) as draft, _without_draft_paths_in_log():
        served, checked = _signatures(module, signatures)
        _save(module, served, draft)
        with editing_meta_graph(draft) as meta_graph:
            check_ops(meta_graph.graph_def)
            pin_constants(meta_graph.graph_def)
        write_batching_parameters(draft, meta_graph)
        write_warmup(draft, served)
        if checked is not None:
            Settings.of(checked).write(draft)


def _signatures(
    module: Any, own: Mapping[str, Any] | None
) -> tuple[dict[str, Signature], Tokenizer | ModelInputs | None]:
    """All signatures, and the layer whose ids `verify` can compare with a reference."""
    always = {"self_check": self_check_signature()}
    if own is None and isinstance(module, Tokenizer | ModelInputs):
        return layer_signatures(module) | always, module
    layers = _layers_in(module)
    if own is not None:
        served = {name: own_signature(name, function) for name, function in own.items()}
    elif isinstance(module, Prompt):
        served = layer_signatures(module)
    else:
        served = {"serving_default": model_signature(module)}
    windowed = [x for x in layers if isinstance(x, ModelInputs) and x.stride is not None]
    for signature in served.values() if windowed else ():
        check_windows(signature, max(layer.sequence_length or 0 for layer in windowed))
    toks = [layer for layer in layers if isinstance(layer, Tokenizer)]
    if len(toks) != 1 or "tokenize" in served:
        return served | always, None
    on_texts = [x for x in layers if isinstance(x, ModelInputs) and not x.is_split_into_words]
    checked = (on_texts or toks)[0]
    return served | {"tokenize": checking_signature(checked)} | always, checked


def _layers_in(module: Any) -> list[Any]:
    if isinstance(module, Prompt):
        return [module.tok]
    found = _parts_of(module)
    if isinstance(module, keras.Model):
        found.append(keras_hub_tasks.task_tokenizer(module))
    return list({id(each): each for each in found if isinstance(each, ServedLayer)}.values())


def _parts_of(module: Any) -> list[Any]:
    """All that `module` holds. TensorFlow sees into a Keras layer only on its own backend."""
    is_trackable = keras.backend.backend() == "tensorflow" or not isinstance(module, keras.Layer)
    return tf.train.TrackableView(module).descendants() if is_trackable else []


def _save(module: Any, signatures: dict[str, Signature], folder: Path) -> None:
    root = tf.Module()
    root.pipelines = [pipeline for each in signatures.values() for pipeline in each.pipelines]
    if not isinstance(module, keras.Model):
        if not isinstance(module, ServedLayer):
            root.state = _state_of(module, signatures)
        # Without Keras's exporter, which on other backends takes only that backend's functions.
        functions = {name: signature.function for name, signature in signatures.items()}
        tf.saved_model.save(root, str(folder), functions)
        return
    archive = keras.export.ExportArchive()
    archive.track(module)
    archive.track(root)
    for name, signature in signatures.items():
        archive.add_endpoint(name, signature.function, signature.function.input_signature)
    archive.write_out(str(folder), verbose=False)


def _state_of(module: Any, signatures: dict[str, Signature]) -> list[Any]:
    """The variables, tables and files that the signatures may read.

    Saved through a module that holds them, Keras's variables are restored into copies that no
    signature reads. Python's loader hides this, and a server fails each request.
    """
    graphs = [signature.function.get_concrete_function() for signature in signatures.values()]
    kinds = (tf.saved_model.experimental.TrackableResource, tf.saved_model.Asset)
    resources = [each for each in _parts_of(module) if isinstance(each, kinds)]
    return [variable for graph in graphs for variable in graph.variables] + resources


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
