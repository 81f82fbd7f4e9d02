"""The layer that every tokenizer is."""

import gc
import operator
import os
import weakref
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Self, get_args

import keras
import numpy as np
import tensorflow as tf

from keras_tokenize.errors import check_choice, shown
from keras_tokenize.formats.new_tokens import read_keywords, with_new_tokens
from keras_tokenize.formats.prefix_space import with_prefix_space
from keras_tokenize.formats.transformers.options import OWN_KEYWORDS_KEY
from keras_tokenize.formats.transformers.save import save_pretrained
from keras_tokenize.layers import (
    export_trace,
    keras_hub_guard,
    shapes,
    subclasses,
    surroundings,
    tokenizer_config,
)
from keras_tokenize.layers.base import (
    TextLayer,
    as_ids,
    as_strings,
    attach_mask,
    checked_count,
    is_list_of_pairs,
    is_symbol,
    mask_for,
    refuse_symbolic,
)
from keras_tokenize.layers.labels import split_labels, with_labels
from keras_tokenize.layers.tokenizer_graphs import PaddedRows, trace_decoder, trace_encoder
from keras_tokenize.layers.vocabulary_stamp import VocabularyStamp
from keras_tokenize.pipeline import Engine, Pipeline
from keras_tokenize.spec import Side, TokenizerSpec
from keras_tokenize.text.origins import OffsetUnit
from keras_tokenize.training import train

_FIXED = frozenset(tokenizer_config.KEYWORDS) - {"name"}
_DTYPES = ("int32", "int64", "string")
_ONE_BATCH = (
    "A tokenizer takes one batch of texts. For pairs, use ModelInputs. For labels that are "
    "strings, use dataset.map(lambda text, label: (tok(text), label))."
)
_STAMP_KEY = "vocabulary_sha256"


@keras.saving.register_keras_serializable(package="keras_tokenize")
class Tokenizer(TextLayer):
    """Turns strings of any rank into tokens, which add one axis.

    Build one with `from_pretrained` or a subclass. They all take these keywords, where `None`
    means as the source says.

    >>> from keras_tokenize import WordPieceTokenizer
    >>> vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "play", "##ing"]
    >>> tok = WordPieceTokenizer(vocab, sequence_length=5)
    >>> ids = tok(["playing", "play"])
    >>> ids.numpy().tolist()
    [[2, 4, 5, 3, 0], [2, 4, 3, 0, 0]]
    >>> tok.detokenize(ids).numpy().tolist()
    [b'[CLS] playing [SEP]', b'[CLS] play [SEP]']

    Args:
        sequence_length: `None` gives ragged output. A number gives dense output with a Keras mask,
            and truncation that keeps the template's tokens.
        added_tokens: Tokens to add to the vocabulary. A text that holds one is cut there.
        special_tokens: The same for control tokens, which decoding can skip. They are added last.
        pad_token: By default the source's pad token, or else its end-of-text token.
        add_special_tokens: Whether to apply the source's template, such as `<s> … </s>`.
        split_special_tokens: If true, no text yields a control id. Set it for untrusted text.
        add_prefix_space: Whether a text's first word is read as if a space came before it.
        padding_side: `"left"` or `"right"`.
        truncation_side: `"right"` cuts off a long text's end, and `"left"` its start.
        dtype: `"int32"`, `"int64"`, or `"string"` for the tokens themselves.
    """

    def __init__(
        self,
        spec: TokenizerSpec,
        *,
        sequence_length: int | None = None,
        added_tokens: Iterable[Any] = (),
        special_tokens: Iterable[Any] = (),
        pad_token: str | None = None,
        add_special_tokens: bool = True,
        split_special_tokens: bool | None = None,
        add_prefix_space: bool | None = None,
        padding_side: Side | None = None,
        truncation_side: Side | None = None,
        dtype: Any = "int32",
        engine: Engine = "native",
        **kwargs: Any,
    ) -> None:
        if not isinstance(spec, TokenizerSpec):
            raise TypeError(f"To load {shown(spec)}, call keras_tokenize.from_pretrained.")
        earlier = vars(self).keys() - vars(type(self).__new__(type(self))).keys()
        super().__init__(**kwargs)
        saved = spec.options.carried.get(OWN_KEYWORDS_KEY, {})
        split_special_tokens = (
            saved.get("split_special_tokens")
            if split_special_tokens is None
            else split_special_tokens
        )
        add_prefix_space = (
            saved.get("add_prefix_space") if add_prefix_space is None else add_prefix_space
        )
        self.output_dtype = keras.backend.standardize_dtype(dtype or "int32")
        check_choice("dtype", self.output_dtype, _DTYPES)
        check_choice("engine", engine, get_args(Engine))
        if not tokenizer_config.is_installed(engine):
            raise ImportError(
                'engine="sentencepiece" needs tensorflow-text, which is not installed and has no '
                "wheel for Windows. Leave `engine` out: the default gives the same ids."
            )
        self.sequence_length = checked_count("sequence_length", sequence_length, least=1)
        self.pad_token = pad_token
        self.add_special_tokens = bool(add_special_tokens)
        self.split_special_tokens = _flag(split_special_tokens)
        self.add_prefix_space = _flag(add_prefix_space)
        self.padding_side = padding_side
        self.truncation_side = truncation_side
        self.engine = engine
        self.supports_masking = True
        self.checks_keras_hub = True
        self._calling_graphs: weakref.WeakSet[tf.Graph] = weakref.WeakSet()
        spec = with_new_tokens(spec, read_keywords(added_tokens, special_tokens))
        self._load(self._with_keywords(spec))
        self._inherited = frozenset(vars(self).keys() - earlier)

    def __setattr__(self, name: str, value: Any) -> None:
        # The graphs are traced once, so a later change would apply to some calls and not others.
        if name in _FIXED and hasattr(self, name) and getattr(self, name) != value:
            raise AttributeError(f"{name} is fixed once the layer is built. Build another layer.")
        super().__setattr__(name, value)

    def _with_keywords(self, spec: TokenizerSpec) -> TokenizerSpec:
        if self.add_prefix_space and spec.python_class and not spec.dictionary:
            name = f"{spec.python_class.name}Tokenizer"
            raise ValueError(f"{name} has no prefix space. Leave add_prefix_space out.")
        if self.add_prefix_space is not None:
            spec = with_prefix_space(spec, self.add_prefix_space)
        if self.padding_side is not None:
            check_choice("padding_side", self.padding_side, get_args(Side))
            spec = replace(spec, roles=replace(spec.roles, padding_side=self.padding_side))
        if self.truncation_side is not None:
            check_choice("truncation_side", self.truncation_side, get_args(Side))
            spec = replace(
                spec, options=replace(spec.options, truncation_side=self.truncation_side)
            )
        return spec

    def _load(self, spec: TokenizerSpec) -> None:
        surroundings.check_runnable()
        if self.pad_token is not None and self.pad_token not in spec.vocab:
            raise ValueError(
                f"pad_token {shown(self.pad_token)} is not in the vocabulary. Give a token's text, "
                "or add a new token by listing it in special_tokens too."
            )
        pipeline = Pipeline(spec, self.split_special_tokens, self.add_special_tokens, self.engine)
        self.spec, self.pipeline = spec, pipeline
        self.vocabulary_stamp = VocabularyStamp(spec)
        if self.sequence_length is not None:
            pipeline.templates.room(self.sequence_length, is_pair=False)
            self.require_pad_token_id()

    def use_pipeline(self) -> Pipeline:
        """The pipeline, for a call. A graph that is being traced will hold on to its tables."""
        if not tf.executing_eagerly():
            graph = tf.compat.v1.get_default_graph()
            while getattr(getattr(graph, "outer_graph", None), "building_function", False):
                graph = graph.outer_graph
            self._calling_graphs.add(graph)
        surroundings.offer_to_transform(self.pipeline)
        if trace := export_trace.current():
            trace.pipelines.append(self.pipeline)
        return self.pipeline

    def _padded_rows(self) -> PaddedRows | None:
        if self.sequence_length is None:
            return None
        return PaddedRows(self.sequence_length, self.require_pad_token_id())

    # Tokenizing

    def __call__(self, inputs: Any, *labels: Any, **kwargs: Any) -> Any:
        """A label and a weight, as `dataset.map` passes them, come back beside the ids."""
        (inputs, *others), labels = split_labels((inputs, *labels))
        if others or (labels and isinstance(inputs, tuple)):
            raise TypeError(_ONE_BATCH)
        if self.checks_keras_hub:
            keras_hub_guard.check_caller(self)
        # Keras would walk a long list of texts one by one, several times over.
        return with_labels(super().__call__(_one_batch(inputs), **kwargs), labels)

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any) -> Any:
        return self.tokenize(inputs)

    def tokenize(self, inputs: Any) -> Any:
        """The ids of each text."""
        if is_symbol(inputs):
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
        texts, rows = _one_batch(inputs), self._padded_rows()
        encode = self.use_pipeline().traced(trace_encoder, rows, self.output_dtype, unit)
        with tf.device("/CPU:0"):
            *columns, layout = encode(shapes.flat_texts(texts))
            if self.sequence_length is None:
                return [shapes.ragged_like(texts, column, layout) for column in columns]
            mask = shapes.dense_like(texts, layout)
            return [attach_mask(shapes.dense_like(texts, column), mask) for column in columns]

    @tf.autograph.experimental.do_not_convert
    def detokenize(
        self,
        ids: Any,
        skip_special_tokens: bool = False,
        raw_bytes: bool = False,
        mask: Any = None,
        skip_unknown_ids: bool = False,
    ) -> Any:
        """The text of each row of ids, without its padding.

        Args:
            ids: A list, an array, or a dense or ragged tensor.
            skip_special_tokens: Whether to leave out special tokens.
            raw_bytes: If true, bytes that are not valid UTF-8 stay instead of becoming U+FFFD.
            mask: Zero or false for padding. By default the Keras mask of `ids`. Without either,
                rows as long as the layer's `sequence_length` lose the pad ids on their padded side.
            skip_unknown_ids: Whether an id that has no token is left out, instead of being an
                error. Some models have more logits than their tokenizer has tokens.
        """
        mask, ids = mask_for(ids, mask), as_ids(ids)
        refuse_symbolic(ids, "detokenize", "the Detokenizer layer")
        options = (
            bool(skip_special_tokens),
            bool(raw_bytes),
            export_trace.unknown_ids(skip_unknown_ids),
        )
        return self.use_pipeline().traced(trace_decoder, self._padded_rows(), *options)(ids, mask)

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

    @property
    def model_max_length(self) -> int | None:
        """The most tokens that the model takes, if the source's configs say so."""
        return self.spec.options.model_max_length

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
            data: Texts in a list or a `tf.data.Dataset`, a file's path, or a list of `Path`s.
            vocabulary_size: By default the present size, or 30,000 if nothing is learned yet.
            progress: Whether to show a progress bar.
        """
        if self._calling_graphs:
            gc.collect()  # A graph refers to itself, so it outlives its last user until now.
        if self._calling_graphs:
            raise RuntimeError(
                "This tokenizer is part of a dataset.map, a tf.function or a model that has run, "
                "and that would keep the old vocabulary. Call adapt before you use the layer "
                "there, or adapt a new layer."
            )
        self._load(train(self.spec, data, vocabulary_size, progress))

    def save_pretrained(self, folder: str | os.PathLike[str]) -> None:
        """Writes files that `from_pretrained` and Hugging Face both load."""
        roles, options = self.spec.roles, self.spec.options
        if self.pad_token is not None:
            roles = replace(roles, pad=self.pad_token_id)
        if self.split_special_tokens is not None:
            options = replace(options, split_special_tokens=self.split_special_tokens)
        # These two say more than `transformers` has a setting for.
        telling = {"split_special_tokens": True, "add_prefix_space": False}
        own = {name: value for name, value in telling.items() if getattr(self, name) is value}
        carried = {**options.carried, OWN_KEYWORDS_KEY: own}
        options = replace(options, carried=carried)
        save_pretrained(replace(self.spec, roles=roles, options=options), folder)

    # Keras

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return (*input_shape, self.sequence_length)

    def compute_output_spec(self, inputs: Any) -> Any:
        is_ragged = inputs.ragged or (self.sequence_length is None and len(inputs.shape) > 0)
        shape = self.compute_output_shape(inputs.shape)
        return keras.KerasTensor(shape, self.output_dtype, ragged=is_ragged)

    def save_own_variables(self, store: Any) -> None:
        super().save_own_variables(store)
        store[_STAMP_KEY] = np.frombuffer(self.vocabulary_stamp.serialize().encode(), np.uint8)

    def load_own_variables(self, store: Any) -> None:
        values = {key: store[key] for key in store.keys()}  # noqa: SIM118 It is not iterable.
        if _STAMP_KEY in values:
            self.vocabulary_stamp.deserialize(np.asarray(values.pop(_STAMP_KEY)).tobytes())
        super().load_own_variables(values)

    def get_config(self) -> dict[str, Any]:
        """Holds the vocabulary itself, so that no file is needed to rebuild the layer."""
        return tokenizer_config.dump(self, subclasses.stored_attributes(self, self._inherited))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return tokenizer_config.rebuild(cls, Tokenizer, config)


def _one_batch(inputs: Any) -> Any:
    if is_list_of_pairs(inputs, tuple):
        raise TypeError(_ONE_BATCH)
    return as_strings(inputs)


def _flag(value: Any) -> bool | None:
    return None if value is None else bool(value)
