"""The signatures of a tokenizer and of a `ModelInputs` layer."""

import contextlib

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.layers.tokenizer_graphs import PaddedRows, token_strings, trace_encoder
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.serving.signature import SAMPLES, Signature, Tensors, by_sample, make_signature


def tokenizer_signatures(tok: Tokenizer) -> dict[str, Signature]:
    rows, integer = PaddedRows(tok.sequence_length, tok.require_pad_token_id()), _integer_type(tok)
    encode = tok.pipeline.traced(trace_encoder, rows, integer.name, None)

    def tokenize(text: Tensor) -> Tensors:
        with tf.device("/CPU:0"):
            ids, mask = encode(_vector(text))
            outputs = {"input_ids": ids, "attention_mask": tf.cast(mask, integer)}
            if tok.output_dtype == "string":
                outputs["tokens"] = token_strings(tok.pipeline, ids)
            return outputs

    specs = [tf.TensorSpec([None], tf.string, "text")]
    return {"serving_default": make_signature(tokenize, specs), **_decoding_signatures(tok)}


def model_inputs_signatures(layer: ModelInputs) -> dict[str, Signature]:
    keys = {*layer.output_keys, "attention_mask"} - {SAMPLES}
    if layer.stride is not None:
        keys.add(SAMPLES)
    served = ModelInputs(
        layer.tok,
        layer.sequence_length,
        layer.truncation,
        layer.stride,
        layer.padding_side,
        layer.truncation_side,
        layer.is_split_into_words,
        sorted(keys),
    )
    served.spaces_words = layer.spaces_words
    signatures = {"serving_default": _encoding_signature(served, ["text"])}
    # A length that is too short for the template of a pair still serves single texts.
    with contextlib.suppress(ValueError):
        signatures["pairs"] = _encoding_signature(served, ["text", "text_pair"])
    return signatures | _decoding_signatures(layer.tok)


def _encoding_signature(layer: ModelInputs, names: list[str]) -> Signature:
    padding = {"input_ids": layer.tok.require_pad_token_id(), "special_tokens_mask": 1}
    padding["word_ids"] = -1

    def encode(*inputs: Tensor) -> Tensors:
        if layer.is_split_into_words:
            sequences = tuple(map(_first_of_each_row, inputs[::2], inputs[1::2]))
        else:
            sequences = tuple(map(_vector, inputs))
        outputs = layer.call(sequences if len(sequences) == 2 else sequences[0])
        if layer.stride is None:
            return outputs
        return by_sample(outputs, tf.shape(inputs[0])[0], padding)

    specs = []
    for name in names:
        specs.append(tf.TensorSpec([None] * (1 + layer.is_split_into_words), tf.string, name))
        if layer.is_split_into_words:
            specs.append(tf.TensorSpec([None], tf.int32, f"{name}_length"))
    return make_signature(encode, specs)


def _decoding_signatures(tok: Tokenizer) -> dict[str, Signature]:
    def by_mask(ids: Tensor, mask: Tensor) -> Tensors:
        is_alike = tf.reduce_all(tf.equal(tf.shape(ids), tf.shape(mask)))
        with requiring(is_alike, "input_ids and attention_mask must have the same shape."):
            return {"text": tok.detokenize(tf.identity(ids), mask=tf.not_equal(mask, 0))}

    # The server's `pad_variable_length_inputs` extends a mask with its first element, mostly a 1.
    def by_length(ids: Tensor, lengths: Tensor) -> Tensors:
        return {"text": tok.detokenize(_first_of_each_row(ids, lengths))}

    integer = _integer_type(tok)
    ids, mask = (tf.TensorSpec([None, None], integer, n) for n in ("input_ids", "attention_mask"))
    length = tf.TensorSpec([None], tf.int32, "length")
    example = {"input_ids": tf.constant([[tok.vocabulary_size() - 1]], integer)}
    return {
        "detokenize": make_signature(
            by_mask, [ids, mask], [example | {"attention_mask": tf.ones([1, 1], integer)}]
        ),
        "detokenize_by_length": make_signature(
            by_length, [ids, length], [example | {"length": tf.constant([1])}]
        ),
    }


def _first_of_each_row(matrix: Tensor, lengths: Tensor) -> tf.RaggedTensor:
    rows, width = tf.unstack(tf.shape(matrix))
    fits = tf.equal(tf.size(lengths), rows) & tf.reduce_all((lengths >= 0) & (lengths <= width))
    with requiring(fits, "Each of the ", rows, " rows needs a length from 0 to ", width, "."):
        lengths = tf.identity(lengths)
    values = tf.boolean_mask(matrix, tf.sequence_mask(lengths, width))
    return tf.RaggedTensor.from_row_lengths(values, lengths, validate=False)


def _vector(text: Tensor) -> Tensor:
    """The server does not check a request against the signature's shapes."""
    is_vector = tf.equal(tf.raw_ops.Rank(input=text), 1)
    with requiring(is_vector, "Send the texts as one flat list of strings."):
        return tf.identity(text)


def _integer_type(tok: Tokenizer) -> tf.DType:
    return tf.int64 if tok.output_dtype == "int64" else tf.int32
