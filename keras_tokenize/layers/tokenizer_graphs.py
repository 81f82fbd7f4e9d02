"""The graphs behind a tokenizer layer's calls. `Pipeline.traced` traces each of them once."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor, take
from keras_tokenize.arrays.padding import Padding, Width
from keras_tokenize.layers import shapes
from keras_tokenize.pipeline import Framing, Pipeline
from keras_tokenize.pipeline.decoding import decoding_any_size
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.functions import AnyRankFunction, Function
from keras_tokenize.spec import TemplateToken
from keras_tokenize.stages.decoders.token_table import UnknownIds
from keras_tokenize.stages.post_processors.batch import padded
from keras_tokenize.text.origins import OffsetUnit


class PaddedRows(NamedTuple):
    """Rows that `pad_id` fills up to `length`, or with `None` to the longest row's length."""

    length: int | None
    pad_id: int


def trace_encoder(
    pipeline: Pipeline, rows: PaddedRows | None, dtype: str, unit: OffsetUnit | None
) -> Callable[[Tensor], list[Tensor]]:
    """From a vector of texts to the ids, any offsets, and then the row splits or the mask."""
    framing = Framing(rows.length if rows else None, pipeline.spec.options.truncation_side)

    def encode(texts: Tensor) -> list[Tensor]:
        tokens = pipeline.encode(texts, unit, framing=framing)
        if rows is None:
            layout = tf.cast(tokens.splits, tf.int64)
        else:
            padding = Padding(tokens.splits, Width(rows.length, pipeline.spec.roles.padding_side))
            tokens, layout = padded(tokens, padding, rows.pad_id), padding.mask()
        ids = (
            token_strings(pipeline, tokens.ids) if dtype == "string" else tf.cast(tokens.ids, dtype)
        )
        return [ids, *([tokens.starts, tokens.ends] if unit else []), layout]

    return Function(encode, tf.string)


def token_strings(pipeline: Pipeline, ids: Tensor) -> Tensor:
    return take(pipeline.traced(_vocabulary), ids)


def _vocabulary(pipeline: Pipeline) -> Tensor:
    with tf.init_scope(), tf.device("/CPU:0"):
        return tf.constant([token or "" for token in pipeline.spec.tokens])


def trace_decoder(
    pipeline: Pipeline,
    rows: PaddedRows | None,
    skip_special_tokens: bool,
    raw_bytes: bool,
    unknown_ids: UnknownIds,
) -> Callable[..., Tensor]:
    """From ids of any rank, and their mask or `None`, to texts. `rows` is what the layer gives."""
    flat = decoding_any_size(pipeline.decoder, skip_special_tokens, raw_bytes, unknown_ids)

    def decode(ids: Tensor, mask: Tensor | None) -> Tensor:
        ids = tf.reshape(ids, [1]) if ids.shape.rank == 0 else ids
        if mask is None and rows is not None and isinstance(ids, tf.Tensor):
            mask = _mask_of_own_padding(pipeline, rows, ids)
        values, splits = shapes.flat_ids(ids, mask)
        return shapes.strings_like(ids, flat(values, splits))

    return AnyRankFunction(decode)


def _mask_of_own_padding(pipeline: Pipeline, rows: PaddedRows, ids: Tensor) -> Tensor:
    """Slicing, NumPy and tf.data all drop a Keras mask. The width still tells the layer's rows."""
    is_right = pipeline.spec.roles.padding_side == "right"
    is_pad = tf.equal(tf.cast(ids, tf.int64), rows.pad_id) & tf.equal(
        tf.shape(ids)[-1], rows.length
    )
    is_padding = tf.equal(tf.cumsum(tf.cast(~is_pad, tf.int32), -1, reverse=is_right), 0)
    edge = pipeline.templates.layout(is_pair=False)[-1 if is_right else 0]
    if isinstance(edge, TemplateToken) and edge.id == rows.pad_id:
        # The first of these ids is the template's, as in CLIP.
        is_padding &= tf.cumsum(tf.cast(is_padding, tf.int32), -1, reverse=not is_right) > 1
    if rows.pad_id in pipeline.spec.special_ids:
        return ~is_padding
    with requiring(
        ~tf.reduce_any(is_padding),
        "These ids have no mask, and the pad token is ordinary text too, so their padding cannot "
        "be told from their text. Pass mask=.",
    ):
        return tf.identity(~is_padding)
