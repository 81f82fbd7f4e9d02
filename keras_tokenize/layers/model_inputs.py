"""The layer from texts or pairs to the dense tensors that a model takes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self, get_args

import keras
import tensorflow as tf

from keras_tokenize.arrays import Tensor, lengths_of, splits_of
from keras_tokenize.errors import check_choice
from keras_tokenize.layers import shapes
from keras_tokenize.layers.base import as_strings, attach_mask, checked_count, is_list_of_pairs
from keras_tokenize.layers.labels import split_labels, with_labels
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.layers.tokenizer_wrapper import TokenizerWrapper
from keras_tokenize.pipeline import Pipeline
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.functions import Function
from keras_tokenize.spec import Side
from keras_tokenize.stages.post_processors.batch import OUTPUTS, Batch, join_words
from keras_tokenize.stages.post_processors.truncation import Strategy, Truncation
from keras_tokenize.text.origins import OffsetUnit

_EMBEDDED = ("input_ids", "token_type_ids")
_SAMPLES = "overflow_to_sample_mapping"


@keras.saving.register_keras_serializable(package="keras_tokenize")
class ModelInputs(TokenizerWrapper):
    """Turns texts or pairs into a dict of dense tensors.

    Pairs are the tuple `(texts, pairs)`, or a list of tuples. `input_ids` and `token_type_ids`
    carry a Keras mask.

    >>> from keras_tokenize import WordPieceTokenizer
    >>> tok = WordPieceTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "play", "##ing"])
    >>> batch = ModelInputs(tok, 7, outputs=("input_ids", "token_type_ids"))([("play", "playing")])
    >>> batch["input_ids"].numpy().tolist(), batch["token_type_ids"].numpy().tolist()
    ([[2, 4, 3, 4, 5, 3, 0]], [[0, 0, 0, 1, 1, 1, 0]])

    Args:
        tok: The tokenizer, which supplies the template, the pad token and the integer type.
        sequence_length: The length that rows are cut and padded to. By default the tokenizer's,
            and if it has none, nothing is cut and rows are padded to the longest.
        truncation: Which text of a pair is cut: `"longest_first"`, `"only_first"` or
            `"only_second"`.
        stride: With a number, 0 included, what is cut off comes back as further rows, each
            repeating that many tokens of the row before.
        padding_side: `"left"` or `"right"`. By default the tokenizer's.
        truncation_side: The same.
        is_split_into_words: If true, each text is a row of words, in lists or a ragged tensor.
            Each word is read as if a space came before it, unless the tokenizer was built with
            `add_prefix_space=False`.
        outputs: Any of `input_ids`, `attention_mask`, `token_type_ids`, `special_tokens_mask`,
            `offset_mapping` (characters), `word_ids` (-1 for none) and
            `overflow_to_sample_mapping`.
    """

    def __init__(
        self,
        tok: Tokenizer,
        sequence_length: int | None = None,
        truncation: Strategy = "longest_first",
        stride: int | None = None,
        padding_side: Side | None = None,
        truncation_side: Side | None = None,
        is_split_into_words: bool = False,
        outputs: Sequence[str] = ("input_ids", "attention_mask"),
        **kwargs: Any,
    ) -> None:
        super().__init__(tok, **kwargs)
        if sequence_length is None:
            sequence_length = tok.sequence_length
        self.sequence_length = checked_count("sequence_length", sequence_length, least=1)
        self.truncation = truncation
        self.stride = checked_count("stride", stride, least=0)
        self.padding_side = tok.spec.roles.padding_side if padding_side is None else padding_side
        self.truncation_side = (
            tok.spec.options.truncation_side if truncation_side is None else truncation_side
        )
        self.is_split_into_words = bool(is_split_into_words)
        self.spaces_words = self.is_split_into_words and tok.add_prefix_space is not False
        self.output_dtype = "int64" if tok.output_dtype == "int64" else "int32"
        # Keras takes an attribute named `outputs` for a model's.
        self.output_keys = (outputs,) if isinstance(outputs, str) else tuple(outputs)

        check_choice("truncation", truncation, get_args(Strategy))
        check_choice("padding_side", self.padding_side, get_args(Side))
        check_choice("truncation_side", self.truncation_side, get_args(Side))
        for name in self.output_keys or [None]:
            check_choice("An entry of outputs", name, OUTPUTS)
        if stride is not None and sequence_length is None:
            raise ValueError("stride needs a sequence_length, which is the size of the windows.")
        self._truncation(is_pair=False)
        tok.require_pad_token_id()

    def _truncation(self, is_pair: bool) -> Truncation | None:
        if self.sequence_length is None:
            return None
        room = self.tok.pipeline.templates.room(self.sequence_length, is_pair)
        return Truncation(room, self.truncation, self.truncation_side, self.stride)

    def __call__(self, inputs: Any, *rest: Any, **kwargs: Any) -> Any:
        """`dataset.map` passes the parts of an element as arguments: texts, then any labels."""
        texts, labels = split_labels((inputs, *rest))
        # Keras would walk a long list of texts one by one, several times over.
        sequences = self._sequences(texts if len(texts) > 1 else texts[0])
        outputs = super().__call__(sequences if len(sequences) == 2 else sequences[0], **kwargs)
        if labels and self.stride is not None:
            raise ValueError(
                "With a stride, the rows are windows and the labels are not. Gather the labels "
                f"with the output {_SAMPLES!r}, in a function of your own."
            )
        return with_labels(outputs, labels)

    def _sequences(self, inputs: Any) -> tuple[Any, ...]:
        """The texts, and the second texts if there are any. Keras passes two tensors as a list."""
        if is_list_of_pairs(inputs, tuple | list) and self._is_one_text(inputs[0][0]):
            if isinstance(inputs[0], list):
                raise ValueError(
                    "Lists of two texts could be pairs, or rows of separate texts. Pass pairs as "
                    "tuples, as in [(text, pair), ...], and separate texts as a tf.constant."
                )
            inputs = tuple(map(list, zip(*inputs, strict=True)))
        is_two_batches = (
            isinstance(inputs, list)
            and len(inputs) == 2
            and all(_is_batch(part, self.is_split_into_words) for part in inputs)
        )
        if not (is_two_batches or isinstance(inputs, tuple)):
            return (as_strings(inputs),)
        if len(inputs) != 2:
            raise ValueError(
                f"A tuple means (texts, pairs), and this one has {len(inputs)} items. "
                "Pass a batch of texts as a list."
            )
        return tuple(map(as_strings, inputs))

    def _is_one_text(self, value: Any) -> bool:
        if self.is_split_into_words:
            return isinstance(value, list | tuple) and all(
                isinstance(w, str | bytes) for w in value
            )
        return isinstance(value, str | bytes)

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any) -> dict[str, Tensor]:
        sequences = self._sequences(inputs)
        with tf.device("/CPU:0"):
            batch_shape = self._batch_shape(sequences[0].shape, _is_ragged(sequences[0]))
            flat = [vector for texts in sequences for vector in self._flat(texts)]
            outputs, mask = self._graph(len(sequences) == 2)(*flat)
            if self.stride is None and batch_shape.rank != 1:
                sizes = _batch_sizes(sequences[0], self.is_split_into_words)
                outputs, mask = tf.nest.map_structure(
                    lambda rows: _unflatten(rows, sizes, batch_shape), (outputs, mask)
                )
        return {
            name: attach_mask(outputs[name], mask) if name in _EMBEDDED else outputs[name]
            for name in self.output_keys
        }

    def _batch_shape(self, shape: Any, is_ragged: bool) -> tf.TensorShape:
        shape = tf.TensorShape(shape)
        if is_ragged and not (self.is_split_into_words and shape.rank == 2):
            raise ValueError(
                "ModelInputs takes uneven lists or a ragged tensor only as one row of words for "
                "each text, with is_split_into_words=True."
            )
        if self.is_split_into_words and shape.rank == 0:
            raise ValueError("With is_split_into_words=True each text is a list of words.")
        return shape[:-1] if self.is_split_into_words else shape

    def _flat(self, texts: Tensor) -> tuple[Tensor, ...]:
        """The strings and, if they are words, the splits between texts."""
        self._batch_shape(texts.shape, _is_ragged(texts))
        if self.is_split_into_words:
            return shapes.flat_ids(texts, None)
        return (shapes.flat_texts(texts),)

    def _graph(self, is_pair: bool) -> Callable[..., Any]:
        pipeline = self.tok.use_pipeline()
        settings = _Settings(
            is_pair,
            self.is_split_into_words,
            self._truncation(is_pair),
            self.sequence_length,
            self.padding_side,
            self.tok.require_pad_token_id(),
            tuple(self.output_keys),
            self.output_dtype,
        )
        pipeline = pipeline.with_prefix_space() if self.spaces_words else pipeline
        return pipeline.traced(_trace, settings)

    def compute_output_spec(self, inputs: Any) -> dict[str, Any]:
        sequences = self._sequences(inputs)
        self._truncation(is_pair=len(sequences) == 2)
        batch = tuple(self._batch_shape(sequences[0].shape, _is_ragged(sequences[0])))
        batch = batch if self.stride is None else (None,)
        per_token = (*batch, self.sequence_length)
        shape_of = {"offset_mapping": (*per_token, 2), _SAMPLES: batch}
        return {
            name: keras.KerasTensor(shape_of.get(name, per_token), self.output_dtype)
            for name in self.output_keys
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "sequence_length": self.sequence_length,
            "truncation": self.truncation,
            "stride": self.stride,
            "padding_side": self.padding_side,
            "truncation_side": self.truncation_side,
            "is_split_into_words": self.is_split_into_words,
            "outputs": list(self.output_keys),
            "spaces_words": self.spaces_words,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        keywords = dict(config)
        # Format 1 lacks this key, and its models were trained on words without spaces.
        spaces_words = bool(keywords.pop("spaces_words", False))
        layer = super().from_config(keywords)
        layer.spaces_words = spaces_words
        return layer


class _Settings(NamedTuple):
    """All that the layer's graph depends on, beside the pipeline."""

    is_pair: bool
    is_split: bool
    truncation: Truncation | None
    length: int | None
    padding_side: Side
    pad_id: int
    keys: tuple[str, ...]
    dtype: str


def _trace(pipeline: Pipeline, settings: _Settings) -> Callable[..., Any]:
    is_pair, is_split, truncation, length, side, pad_id, keys, dtype = settings
    unit: OffsetUnit | None = "char" if "offset_mapping" in keys else None
    word_ids = "word_ids" in keys

    def encode(*flat: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        if is_split:
            word_counts = _joined([lengths_of(splits) for splits in flat[1::2]])
            tokens = pipeline.encode(tf.concat(flat[::2], 0), unit)
            tokens = join_words(tokens, splits_of(word_counts), word_ids)
        else:
            tokens = pipeline.encode(_joined(flat), unit, word_ids)
        batch = Batch(tokens, is_pair, pipeline.templates, truncation, length, side, pad_id)
        return {key: tf.cast(batch.output(key), dtype) for key in keys}, batch.mask()

    return Function(encode, *(tf.string, tf.int32)[: 1 + is_split] * (1 + is_pair))


def _is_ragged(texts: Any) -> bool:
    return isinstance(texts, tf.RaggedTensor) or getattr(texts, "ragged", False)


def _is_batch(value: Any, is_split: bool) -> bool:
    if not isinstance(value, tf.Tensor | tf.RaggedTensor | keras.KerasTensor):
        return False
    return tf.TensorShape(value.shape).rank not in range(1 + is_split)


def _batch_sizes(texts: Tensor, is_split: bool) -> Tensor:
    return tf.shape(texts)[:-1] if is_split else tf.shape(texts)


def _unflatten(rows: Tensor, sizes: Tensor, batch_shape: tf.TensorShape) -> Tensor:
    shaped = tf.reshape(rows, tf.concat([sizes, tf.shape(rows)[1:]], 0))
    shaped.set_shape(batch_shape.concatenate(rows.shape[1:]))
    return shaped


def _joined(vectors: Sequence[Tensor]) -> Tensor:
    """A vector with an entry for each text, and then for each second text."""
    if len(vectors) == 1:
        return vectors[0]
    texts, pairs = map(tf.size, vectors)
    with requiring(tf.equal(texts, pairs), "There are ", texts, " texts but ", pairs, " pairs."):
        return tf.concat(vectors, 0)
