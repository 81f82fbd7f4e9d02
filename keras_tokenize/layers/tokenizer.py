"""The layer that every tokenizer is."""

import functools
import operator
import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self, get_args

import keras
import tensorflow as tf

from keras_tokenize import limits
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.arrays.padding import Padding
from keras_tokenize.errors import check_choice, shown
from keras_tokenize.formats.spec_string import dump_spec, load_spec
from keras_tokenize.formats.transformers.save import save_pretrained
from keras_tokenize.layers import shapes
from keras_tokenize.layers.base import (
    TextLayer,
    as_ids,
    as_strings,
    attach_mask,
    attached_mask,
    refuse_symbolic,
)
from keras_tokenize.pipeline import Engine, Pipeline
from keras_tokenize.runtime.functions import AnyRankFunction, Function, SerialFunction
from keras_tokenize.spec import TokenizerSpec
from keras_tokenize.text.origins import OffsetUnit
from keras_tokenize.training import train

FORMAT_VERSION = 1
_FIXED = ("sequence_length", "pad_token", "add_special_tokens", "split_special_tokens", "engine")
_DTYPES = ("int32", "int64", "string")


@keras.saving.register_keras_serializable(package="keras_tokenize")
class Tokenizer(TextLayer):
    """Turns strings of any rank into tokens, which add one axis.

    Build one with `from_pretrained` or a subclass. They all take these keywords.

    Args:
        sequence_length: `None` gives ragged output. A number gives dense output with a Keras mask,
            and truncation that keeps the template's closing tokens.
        pad_token: By default the source's pad token, or else its end-of-text token.
        add_special_tokens: Whether to apply the source's template, such as `<s> … </s>`.
        split_special_tokens: If true, no text yields a control id. Set it for untrusted text.
        dtype: `"int32"`, `"int64"`, or `"string"` for the tokens themselves.
    """

    def __init__(
        self,
        spec: TokenizerSpec,
        *,
        sequence_length: int | None = None,
        pad_token: str | None = None,
        add_special_tokens: bool = True,
        split_special_tokens: bool = False,
        dtype: Any = "int32",
        engine: Engine = "native",
        **kwargs: Any,
    ) -> None:
        if not isinstance(spec, TokenizerSpec):
            raise TypeError(f"To load {shown(spec)}, call keras_tokenize.from_pretrained.")
        super().__init__(**kwargs)
        self.output_dtype = keras.backend.standardize_dtype(dtype or "int32")
        check_choice("dtype", self.output_dtype, _DTYPES)
        check_choice("engine", engine, get_args(Engine))
        if sequence_length is not None:
            sequence_length = operator.index(sequence_length)
            if not 0 < sequence_length <= limits.MAX_POSITION:
                raise ValueError(f"sequence_length is {sequence_length}: give a positive int32.")
        self.sequence_length = sequence_length
        self.pad_token = pad_token
        self.add_special_tokens = bool(add_special_tokens)
        self.split_special_tokens = bool(split_special_tokens)
        self.engine = engine
        self.supports_masking = True
        self._load(spec)

    def __setattr__(self, name: str, value: Any) -> None:
        # The graphs are traced once, so a later change would apply to some calls and not others.
        if name in _FIXED and hasattr(self, name) and getattr(self, name) != value:
            raise AttributeError(f"{name} is fixed once the layer is built. Build another layer.")
        super().__setattr__(name, value)

    def _load(self, spec: TokenizerSpec) -> None:
        if self.pad_token is not None and self.pad_token not in spec.vocab:
            raise ValueError(
                f"pad_token {shown(self.pad_token)} is not in the vocabulary. Give a token's text."
            )
        pipeline = Pipeline(spec, self.split_special_tokens, self.add_special_tokens, self.engine)
        if self.output_dtype == "string":
            with tf.init_scope(), tf.device("/CPU:0"):
                pipeline.token_strings = tf.constant([token or "" for token in spec.tokens])
        self.spec, self.pipeline = spec, pipeline
        self._encoder = functools.cache(self._trace_encoder)
        self._decoder = functools.cache(self._trace_decoder)
        if self.sequence_length is not None:
            pipeline.templates.room(self.sequence_length, is_pair=False)
            self.require_pad_token_id()

    # Tokenizing

    def __call__(self, inputs: Any, **kwargs: Any) -> Any:
        # Keras would walk a long list of texts one by one, several times over.
        return super().__call__(as_strings(inputs), **kwargs)

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any) -> Any:
        return self.tokenize(inputs)

    def tokenize(self, inputs: Any) -> Any:
        """The ids of each text."""
        if isinstance(inputs, keras.KerasTensor):
            return self(inputs)
        return self._tokenize(inputs, None)[0]

    def tokenize_with_offsets(self, inputs: Any, unit: OffsetUnit = "byte") -> tuple[Any, Any, Any]:
        """`(ids, starts, ends)`, where offsets count bytes or characters of the original text.

        The template's tokens and padding have the offsets 0 and 0.
        """
        check_choice("unit", unit, get_args(OffsetUnit))
        refuse_symbolic(inputs, "tokenize_with_offsets", "ModelInputs with offset_mapping")
        ids, starts, ends = self._tokenize(inputs, unit)
        return ids, starts, ends

    @tf.autograph.experimental.do_not_convert
    def _tokenize(self, inputs: Any, unit: OffsetUnit | None) -> list[Any]:
        texts = as_strings(inputs)
        with tf.device("/CPU:0"):
            *columns, layout = self._encoder(unit)(shapes.flat_texts(texts))
            if self.sequence_length is None:
                return [shapes.ragged_like(texts, column, layout) for column in columns]
            mask = shapes.dense_like(texts, layout)
            return [attach_mask(shapes.dense_like(texts, column), mask) for column in columns]

    def _trace_encoder(self, unit: OffsetUnit | None) -> Callable[[Tensor], list[Tensor]]:
        def encode(texts: Tensor) -> list[Tensor]:
            """The columns, and then their row splits or their mask."""
            tokens = self.pipeline.encode_single(texts, unit, self.sequence_length)
            ids, offsets = tokens.ids, [tokens.starts, tokens.ends] if unit else []
            if self.sequence_length is None:
                return [self._as_output(ids), *offsets, tf.cast(tokens.splits, tf.int64)]
            padding = Padding(tokens.splits, self.sequence_length, self.spec.roles.padding_side)
            ids = self._as_output(padding.pad(ids, self.pad_token_id))
            return [ids, *(padding.pad(column, 0) for column in offsets), padding.mask()]

        return Function(encode, tf.string)

    def _as_output(self, ids: Tensor) -> Tensor:
        if self.output_dtype == "string":
            return take(self.pipeline.token_strings, ids)
        return tf.cast(ids, self.output_dtype)

    @tf.autograph.experimental.do_not_convert
    def detokenize(
        self, ids: Any, skip_special_tokens: bool = False, raw_bytes: bool = False
    ) -> Any:
        """The text of each row of ids. Padding under a Keras mask is left out.

        Args:
            ids: A list, an array, or a dense or ragged tensor.
            skip_special_tokens: Whether to leave out special tokens.
            raw_bytes: If true, bytes that are not valid UTF-8 stay instead of becoming U+FFFD.
        """
        mask, ids = attached_mask(ids), as_ids(ids)
        refuse_symbolic(ids, "detokenize", "the Detokenizer layer")
        return self._decoder(bool(skip_special_tokens), bool(raw_bytes))(ids, mask)

    def _trace_decoder(self, skip_special_tokens: bool, raw_bytes: bool) -> Callable[..., Tensor]:
        def decode_rows(ids: Tensor, splits: Tensor) -> Tensor:
            return self.pipeline.decoder(ids, splits, skip_special_tokens, raw_bytes)

        serial = SerialFunction(decode_rows, tf.int64, tf.int32)
        # Ragged ids skip the outer trace, but their cast need not.
        rows = AnyRankFunction(lambda ids, splits: serial(tf.cast(ids, tf.int64), splits))

        def decode(ids: Tensor, mask: Tensor | None) -> Tensor:
            ids = tf.reshape(ids, [1]) if ids.shape.rank == 0 else ids
            values, splits = shapes.flat_ids(ids, mask)
            return shapes.strings_like(ids, rows(values, splits))

        return AnyRankFunction(decode)

    # The vocabulary

    def vocabulary_size(self) -> int:
        """One more than the largest id, added tokens included."""
        return len(self.spec.tokens)

    def get_vocabulary(self) -> list[str]:
        """The tokens in the order of their ids, with `""` for an id that is skipped."""
        return [token or "" for token in self.spec.tokens]

    def token_to_id(self, token: str) -> int:
        if token not in self.spec.vocab:
            raise ValueError(f"The token {shown(token)} is not in the vocabulary.")
        return self.spec.vocab[token]

    def id_to_token(self, id: int) -> str:
        index = operator.index(id)
        token = self.spec.tokens[index] if 0 <= index < self.vocabulary_size() else None
        if token is None:
            raise ValueError(f"The id {index} is not in the vocabulary.")
        return token

    @property
    def pad_token_id(self) -> int | None:
        if self.pad_token is not None:
            return self.token_to_id(self.pad_token)
        return self.end_token_id if self.spec.roles.pad is None else self.spec.roles.pad

    @property
    def start_token_id(self) -> int | None:
        return self.spec.roles.start

    @property
    def end_token_id(self) -> int | None:
        return self.spec.roles.end

    @property
    def mask_token_id(self) -> int | None:
        return self.spec.roles.mask

    @property
    def unk_token_id(self) -> int | None:
        return self.spec.roles.unk

    @property
    def special_token_ids(self) -> list[int]:
        return sorted(self.spec.special_ids)

    def require_pad_token_id(self) -> int:
        """`pad_token_id`, or an error that asks for a pad token."""
        if self.pad_token_id is None:
            raise ValueError(
                "The tokenizer has no pad or end-of-text token. Name one with pad_token=."
            )
        return self.pad_token_id

    # Training and saving

    def adapt(self, data: Any, vocabulary_size: int | None = None, progress: bool = True) -> None:
        """Trains a new vocabulary, and keeps the rest of the pipeline.

        Args:
            data: A list of texts, paths of text files, or a `tf.data.Dataset` of strings.
            vocabulary_size: By default the present size.
            progress: Whether to show a progress bar.
        """
        size = self.vocabulary_size() if vocabulary_size is None else vocabulary_size
        self._load(train(self.spec, data, size, progress))

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes files that `from_pretrained` and Hugging Face both load."""
        roles = self.spec.roles
        if self.pad_token is not None:
            roles = replace(roles, pad=self.pad_token_id)
        save_pretrained(replace(self.spec, roles=roles), folder)

    # Keras

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape, self.sequence_length)

    def compute_output_spec(self, inputs: Any) -> Any:
        is_ragged = inputs.ragged or (self.sequence_length is None and len(inputs.shape) > 0)
        shape = self.compute_output_shape(inputs.shape)
        return keras.KerasTensor(shape, self.output_dtype, ragged=is_ragged)

    def get_config(self) -> dict[str, Any]:
        """Holds the vocabulary itself, so that no file is needed to rebuild the layer."""
        return {
            "name": self.name,
            "format_version": FORMAT_VERSION,
            "spec": dump_spec(self.spec),
            "sequence_length": self.sequence_length,
            "pad_token": self.pad_token,
            "add_special_tokens": self.add_special_tokens,
            "split_special_tokens": self.split_special_tokens,
            "dtype": self.output_dtype,
            "engine": self.engine,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        keywords = dict(config)
        if (version := keywords.pop("format_version", None)) != FORMAT_VERSION:
            raise ValueError(
                f"The stored tokenizer has format_version {shown(version)}, and this release "
                f"reads {FORMAT_VERSION}. Upgrade keras-tokenize."
            )
        # A subclass's constructor reads files, and a config must never name one.
        layer = cls.__new__(cls)
        Tokenizer.__init__(layer, load_spec(keywords.pop("spec", None)), **keywords)
        return layer
