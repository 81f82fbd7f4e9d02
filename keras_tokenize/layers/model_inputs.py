"""The layer from texts or pairs to the dense tensors that a model takes."""

from collections.abc import Callable, Sequence
from typing import Any, Self, get_args

import keras
import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor, lengths_of, splits_of
from keras_tokenize.errors import check_choice
from keras_tokenize.layers import export_trace, shapes
from keras_tokenize.layers.base import as_strings, checked_count, is_list_of_pairs, is_tensor
from keras_tokenize.layers.labels import split_labels, with_labels
from keras_tokenize.layers.padded_inputs import SAMPLES, OutputSettings, PaddedInputs, PaddingRule
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.pipeline import Pipeline
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.functions import Function
from keras_tokenize.spec import Side
from keras_tokenize.stages.post_processors.batch import OUTPUTS, Batch, join_words
from keras_tokenize.stages.post_processors.truncation import Strategy, Truncation
from keras_tokenize.text.origins import OffsetUnit


@keras.saving.register_keras_serializable(package="keras_tokenize")
class ModelInputs(PaddedInputs):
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
            `offset_mapping`, `word_ids` and `sequence_ids` (-1 for none), and
            `overflow_to_sample_mapping`.
        padding: `"longest"` cuts at `sequence_length`, but pads only to the batch's longest row.
        pad_to_multiple_of: Rounds that width up.
        offset_unit: `"char"` for slicing Python strings, or `"byte"` for `tf.strings.substr`.
    """

    possible_outputs = OUTPUTS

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
        padding: PaddingRule = "max_length",
        pad_to_multiple_of: int | None = None,
        offset_unit: OffsetUnit = "char",
        **kwargs: Any,
    ) -> None:
        super().__init__(
            tok,
            sequence_length,
            padding_side,
            truncation_side,
            outputs,
            padding,
            pad_to_multiple_of,
            offset_unit,
            **kwargs,
        )
        self.truncation = truncation
        self.stride = checked_count("stride", stride, least=0)
        self.is_split_into_words = bool(is_split_into_words)
        self.spaces_words = self.is_split_into_words and tok.add_prefix_space is not False
        check_choice("truncation", truncation, get_args(Strategy))
        if stride is not None and self.sequence_length is None:
            raise ValueError("stride needs a sequence_length, which is the size of the windows.")
        self._truncation(is_pair=False)

    def _truncation(self, is_pair: bool, marks_failures: bool = False) -> Truncation | None:
        if self.sequence_length is None:
            return None
        room = self.tok.pipeline.templates.room(self.sequence_length, is_pair)
        options = self.stride, marks_failures, self.tok.spec.python_class is not None
        return Truncation(room, self.truncation, self.truncation_side, *options)

    def __call__(self, inputs: Any, *rest: Any, **kwargs: Any) -> Any:
        """`dataset.map` passes the parts of an element as arguments: texts, then any labels."""
        texts, labels = split_labels((inputs, *rest))
        # Keras would walk a long list of texts one by one, several times over.
        sequences = self._sequences(texts if len(texts) > 1 else texts[0])
        outputs = super().__call__(sequences if len(sequences) == 2 else sequences[0], **kwargs)
        if labels and self.stride is not None:
            raise ValueError(
                "With a stride, the rows are windows and the labels are not. Gather the labels "
                f"with the output {SAMPLES!r}, in a function of your own."
            )
        return with_labels(outputs, labels)

    def _sequences(self, inputs: Any) -> tuple[Any, ...]:
        """The texts, and the second texts if there are any. Keras passes two tensors as a list."""
        if self._is_ambiguous(inputs):
            raise ValueError(
                "These rows of two texts could be pairs, or separate texts. Pass pairs as a list "
                "of tuples, as in [(text, pair), ...], and separate texts as a tf.constant."
            )
        if is_list_of_pairs(inputs, tuple) and self._is_one_text(inputs[0][0]):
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

    def _is_ambiguous(self, inputs: Any) -> bool:
        if isinstance(inputs, tuple):
            return is_list_of_pairs(list(inputs), tuple) and self._is_one_text(inputs[0][0])
        if isinstance(inputs, np.ndarray):
            return inputs.shape[1:] == (2,) and not self.is_split_into_words
        return is_list_of_pairs(inputs, list) and self._is_one_text(inputs[0][0])

    def _is_one_text(self, value: Any) -> bool:
        if self.is_split_into_words:
            return isinstance(value, list | tuple) and all(
                isinstance(w, str | bytes) for w in value
            )
        return isinstance(value, str | bytes)

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any) -> dict[str, Tensor]:
        return self.encode(inputs, self.output_keys)

    def encode(self, inputs: Any, keys: Sequence[str]) -> dict[str, Tensor]:
        """The outputs called `keys`."""
        sequences = self._sequences(inputs)
        batch_shape = self._batch_shape(sequences[0].shape, shapes.is_ragged(sequences[0]))
        trace = export_trace.current()
        marks_failures = bool(trace and trace.takes_tensors and batch_shape.rank in (1, 2))
        with tf.device("/CPU:0"):
            flat = [vector for texts in sequences for vector in self._flat(texts)]
            *results, validity = self._graph(len(sequences) == 2, keys, marks_failures)(*flat)
            if batch_shape.rank != 1:
                sizes = _batch_sizes(sequences[0], self.is_split_into_words)
                if validity is not None:
                    validity = tf.reduce_all(tf.reshape(validity, sizes), 1)
                if self.stride is None:
                    results = shapes.unflattened(results, sizes, batch_shape)
            if trace and validity is not None:
                trace.validity.append(validity)
            outputs, mask = results
            return self.with_masks({key: outputs[key] for key in keys}, mask)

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
        self._batch_shape(texts.shape, shapes.is_ragged(texts))
        if self.is_split_into_words:
            return shapes.flat_ids(texts, None)
        return (shapes.flat_texts(texts),)

    def _graph(
        self, is_pair: bool, keys: Sequence[str], marks_failures: bool
    ) -> Callable[..., Any]:
        pipeline = self.tok.use_pipeline()
        pipeline = pipeline.with_prefix_space() if self.spaces_words else pipeline
        truncation, settings = self._truncation(is_pair, marks_failures), self.output_settings(keys)
        return pipeline.traced(_trace, is_pair, self.is_split_into_words, truncation, settings)

    def compute_output_spec(self, inputs: Any) -> dict[str, Any]:
        sequences = self._sequences(inputs)
        self._truncation(is_pair=len(sequences) == 2)
        batch = tuple(self._batch_shape(sequences[0].shape, shapes.is_ragged(sequences[0])))
        return self.output_specs(batch if self.stride is None else (None,))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "truncation": self.truncation,
            "stride": self.stride,
            "is_split_into_words": self.is_split_into_words,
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


def _trace(
    pipeline: Pipeline,
    is_pair: bool,
    is_split: bool,
    truncation: Truncation | None,
    settings: OutputSettings,
) -> Callable[..., Any]:
    width, pad_id, keys, unit, dtype = settings
    word_ids = "word_ids" in keys

    def encode(*flat: Tensor) -> tuple[dict[str, Tensor], Tensor, Tensor | None]:
        if is_split:
            word_counts = _joined([lengths_of(splits) for splits in flat[1::2]])
            tokens = pipeline.encode(tf.concat(flat[::2], 0), unit)
            tokens = join_words(tokens, splits_of(word_counts), word_ids)
        else:
            demand = truncation.demand(is_pair) if truncation else None
            tokens = pipeline.encode(_joined(flat), unit, word_ids, demand=demand)
        batch = Batch(tokens, is_pair, pipeline.templates, truncation, width, pad_id)
        return (
            {key: tf.cast(batch.output(key), dtype) for key in keys},
            batch.mask(),
            batch.validity(),
        )

    return Function(encode, *(tf.string, tf.int32)[: 1 + is_split] * (1 + is_pair))


def _is_batch(value: Any, is_split: bool) -> bool:
    if not is_tensor(value):
        return False
    return tf.TensorShape(value.shape).rank not in range(1 + is_split)


def _batch_sizes(texts: Tensor, is_split: bool) -> Tensor:
    return tf.shape(texts)[:-1] if is_split else tf.shape(texts)


def _joined(vectors: Sequence[Tensor]) -> Tensor:
    """A vector with an entry for each text, and then for each second text."""
    if len(vectors) == 1:
        return vectors[0]
    texts, pairs = map(tf.size, vectors)
    with requiring(tf.equal(texts, pairs), "There are ", texts, " texts but ", pairs, " pairs."):
        return tf.concat(vectors, 0)
