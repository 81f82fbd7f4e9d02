"""The signatures of a tokenizer, a `ModelInputs` layer and a `Prompt`."""

import contextlib

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.layers import export_trace
from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.layers.padded_inputs import SAMPLES
from keras_tokenize.layers.prompt import Prompt
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.layers.tokenizer_graphs import PaddedRows, token_strings, trace_encoder
from keras_tokenize.pipeline import Framing
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.serving.outputs import Tensors, servable
from keras_tokenize.serving.signature import Signature, make_signature, text_spec

ServedLayer = Tokenizer | ModelInputs | Prompt


def layer_signatures(layer: ServedLayer) -> dict[str, Signature]:
    if isinstance(layer, Tokenizer):
        return {"serving_default": _tokenizer_signature(layer), **_decoding_signatures(layer)}
    if isinstance(layer, Prompt):
        return {"serving_default": _prompt_signature(layer), **_decoding_signatures(layer.tok)}
    signatures = {"serving_default": _model_inputs_signature(layer, ["text"])}
    # A length that is too short for the template of a pair still serves single texts.
    with contextlib.suppress(ValueError):
        signatures["pairs"] = _model_inputs_signature(layer, ["text", "text_pair"])
    return signatures | _decoding_signatures(layer.tok)


def checking_signature(layer: Tokenizer | ModelInputs) -> Signature:
    """For `verify`, each text's ids as one string of numbers, which has no width to vary."""

    def tokenize(text: Tensor) -> Tensors:
        if isinstance(layer, ModelInputs):
            keys = {*layer.output_keys, "input_ids", "attention_mask", SAMPLES}
            outputs = layer.encode(text, sorted(keys))
            first_windows = tf.searchsorted(
                tf.cast(outputs[SAMPLES], tf.int32), tf.range(tf.size(text))
            )
            ids, mask = (
                tf.gather(outputs[key], first_windows) for key in ("input_ids", "attention_mask")
            )
            rows = tf.ragged.boolean_mask(ids, mask > 0)
        else:
            framing = Framing(layer.sequence_length, layer.spec.options.truncation_side)
            tokens = layer.use_pipeline().encode(text, framing=framing)
            rows = tf.RaggedTensor.from_row_splits(tokens.ids, tokens.splits, validate=False)
        return {"ids": tf.strings.reduce_join(tf.strings.as_string(rows), 1, separator=" ")}

    return make_signature(tokenize, [text_spec("text")])


def _tokenizer_signature(tok: Tokenizer) -> Signature:
    rows, integer = PaddedRows(tok.sequence_length, tok.require_pad_token_id()), _integer_type(tok)

    def tokenize(text: Tensor) -> Tensors:
        encode = tok.use_pipeline().traced(trace_encoder, rows, integer.name, None)
        with tf.device("/CPU:0"):
            ids, mask = encode(text)
            outputs = {"input_ids": ids, "attention_mask": tf.cast(mask, integer)}
            if tok.output_dtype == "string":
                outputs["tokens"] = token_strings(tok.pipeline, ids)
            return outputs

    return make_signature(tokenize, [text_spec("text")], takes_empty_batch=True)


def _model_inputs_signature(layer: ModelInputs, names: list[str]) -> Signature:
    keys = sorted({*layer.output_keys, "attention_mask"} - {SAMPLES})
    keys += [SAMPLES] if layer.stride is not None else []
    padding = {"input_ids": layer.tok.require_pad_token_id(), "special_tokens_mask": 1}
    padding |= {"word_ids": -1, "sequence_ids": -1}

    def encode(*inputs: Tensor) -> Tensors:
        sequences = inputs
        if layer.is_split_into_words:
            sequences, fits = zip(*map(_first_of_each_row, inputs[::2], inputs[1::2]), strict=True)
            trace = export_trace.current()
            assert trace is not None
            trace.validity.extend(fits)
        outputs = layer.encode(sequences if len(sequences) == 2 else sequences[0], keys)
        return servable(outputs, inputs[0], padding)

    specs = []
    for name in names:
        specs.append(tf.TensorSpec([None] * (1 + layer.is_split_into_words), tf.string, name))
        if layer.is_split_into_words:
            specs.append(tf.TensorSpec([None], tf.int32, f"{name}_length"))
    return make_signature(encode, specs)


def _prompt_signature(layer: Prompt) -> Signature:
    slots, keys = layer.layout.slots, sorted({*layer.output_keys, "attention_mask"})

    def encode(*texts: Tensor) -> Tensors:
        return layer.encode(dict(zip(slots, texts, strict=True)), keys)

    return make_signature(encode, list(map(text_spec, slots)))


def _decoding_signatures(tok: Tokenizer) -> dict[str, Signature]:
    def by_mask(ids: Tensor, mask: Tensor) -> Tensors:
        is_alike = tf.reduce_all(tf.equal(tf.shape(ids), tf.shape(mask)))
        with requiring(is_alike, "input_ids and attention_mask must have the same shape."):
            return {"text": tok.detokenize(tf.identity(ids), mask=tf.not_equal(mask, 0))}

    def by_length(ids: Tensor, lengths: Tensor) -> Tensors:
        rows, fits = _first_of_each_row(ids, lengths)
        return {"text": tf.where(fits, tok.detokenize(rows), "\ufffd")}

    integer = _integer_type(tok)
    ids, mask = (tf.TensorSpec([None, None], integer, n) for n in ("input_ids", "attention_mask"))
    length = tf.TensorSpec([None], tf.int32, "length")
    return {
        "detokenize": make_signature(by_mask, [ids, mask]),
        "detokenize_by_length": make_signature(by_length, [ids, length]),
    }


def _first_of_each_row(matrix: Tensor, lengths: Tensor) -> tuple[tf.RaggedTensor, Tensor]:
    """The rows, and whether each length is possible. A row whose length is not is empty."""
    rows, width = tf.unstack(tf.shape(matrix))
    with requiring(tf.equal(tf.size(lengths), rows), "Each of the ", rows, " rows needs a length."):
        fits = (lengths >= 0) & (lengths <= width)
    lengths = tf.where(fits, lengths, 0)
    values = tf.boolean_mask(matrix, tf.sequence_mask(lengths, width))
    return tf.RaggedTensor.from_row_lengths(values, lengths, validate=False), fits


def _integer_type(tok: Tokenizer) -> tf.DType:
    return tf.int64 if tok.output_dtype == "int64" else tf.int32
