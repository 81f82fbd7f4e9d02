"""Puts a tokenizer in front of a model that takes ids."""

from typing import Any

import keras

from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.layers.tokenizer import Tokenizer

# The names that KerasHub and `transformers` give a model's inputs, and our output for each.
_OUTPUT_FOR = {
    "token_ids": "input_ids",
    "padding_mask": "attention_mask",
    "segment_ids": "token_type_ids",
    "input_ids": "input_ids",
    "attention_mask": "attention_mask",
    "token_type_ids": "token_type_ids",
}
_BY_HAND = "Connect the outputs of ModelInputs to it yourself."


def with_text_input(
    model: keras.Model, tok: Tokenizer, *, sequence_length: int | None = None, pairs: bool = False
) -> keras.Model:
    """A model from `text`, and with `pairs` also `text_pair`, to the outputs of `model`.

    Rows are padded to the batch's longest, unless the model's input has a fixed length.

    >>> import tensorflow as tf
    >>> from keras_tokenize import WordPieceTokenizer
    >>> tok = WordPieceTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "play", "##ing"])
    >>> ids = keras.Input((None,), dtype="int32", name="token_ids")
    >>> encoder = keras.Model(ids, keras.layers.Embedding(6, 8)(ids))
    >>> with_text_input(encoder, tok)(tf.constant(["playing", "play"])).shape
    TensorShape([2, 4, 8])

    Args:
        model: A Functional model, such as a KerasHub backbone or task. Its inputs are fed by
            their names: `token_ids`, `padding_mask` and `segment_ids`, or `input_ids`,
            `attention_mask` and `token_type_ids`. A lone input gets the ids, whatever its name.
        tok: The model's tokenizer.
        sequence_length: Where texts are cut. By default the tokenizer's, else its
            `model_max_length`, and never more than a KerasHub backbone has positions.
        pairs: Whether the model reads pairs of texts.
    """
    if not isinstance(tok, Tokenizer) or not isinstance(model, keras.Model):
        raise TypeError("with_text_input takes a Keras model, and then a tokenizer layer.")
    if not hasattr(model, "inputs"):
        raise ValueError(f"The model {model.name!r} does not declare its inputs. {_BY_HAND}")
    structure = model.inputs[0] if isinstance(model, keras.Sequential) else model.input
    inputs = keras.tree.flatten(structure)
    names = sorted(structure) if isinstance(structure, dict) else [each.name for each in inputs]
    if isinstance(structure, dict):
        inputs = [structure[name] for name in names]
    keys = [_OUTPUT_FOR.get(name, "input_ids" if len(names) == 1 else "") for name in names]
    for name, key, tensor in zip(names, keys, inputs, strict=True):
        if not key or len(tensor.shape) != 2 or tensor.dtype == "string":
            raise ValueError(
                f"The model's input {name!r} is not one of the matrices that a tokenizer gives: "
                f"{', '.join(_OUTPUT_FOR)}. {_BY_HAND}"
            )
    fixed = next((tensor.shape[1] for tensor in inputs if tensor.shape[1]), None)
    if fixed and sequence_length not in (None, fixed):
        raise ValueError(f"sequence_length is {sequence_length}, but the model takes {fixed} ids.")
    layer = ModelInputs(
        tok,
        fixed or sequence_length or _default_length(model, tok),
        outputs=list(dict.fromkeys(keys)),
        padding="max_length" if fixed else "longest",
    )
    texts = {n: keras.Input((), dtype="string", name=n) for n in ("text", "text_pair")[: 1 + pairs]}
    encoded = layer(tuple(texts.values()) if pairs else texts["text"])
    fed = [encoded[key] for key in keys]
    if "attention_mask" in keys:
        # Such a model handles padding itself, and KerasHub's layers warn about a Keras mask on
        # the ids. A copy has none.
        fed = [keras.ops.copy(tensor) for tensor in fed]
    is_dict = isinstance(structure, dict)
    outputs = model(
        dict(zip(names, fed, strict=True))
        if is_dict
        else keras.tree.pack_sequence_as(structure, fed)
    )
    return keras.Model(texts if pairs else texts["text"], outputs, name=f"{model.name}_on_text")


def _default_length(model: Any, tok: Tokenizer) -> int | None:
    positions = getattr(getattr(model, "backbone", model), "max_sequence_length", None)
    return min(filter(None, [tok.sequence_length or tok.model_max_length, positions]), default=None)
