"""The layer from ids to text."""

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.layers import export_trace, shapes
from keras_tokenize.layers.base import as_ids, mask_for, refuse_symbolic
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.layers.tokenizer_wrapper import TokenizerWrapper
from keras_tokenize.pipeline import Pipeline
from keras_tokenize.runtime.functions import AnyRankFunction, SerialFunction
from keras_tokenize.stages.decoders.stream import Stream
from keras_tokenize.stages.decoders.token_table import UnknownIds


@keras.saving.register_keras_serializable(package="keras_tokenize")
class Detokenizer(TokenizerWrapper):
    """Turns ragged or padded ids into strings, which have one axis less.

    Padding is left out if the ids carry a Keras mask, or if the call is given `mask=`.

    >>> from keras_tokenize import WordPieceTokenizer
    >>> tok = WordPieceTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "play", "##ing"])
    >>> Detokenizer(tok, skip_special_tokens=True)([[2, 4, 5, 3], [2, 4, 3]]).numpy().tolist()
    [b'playing', b'play']

    Args:
        tok: The tokenizer.
        skip_special_tokens: Whether to leave out special tokens.
        skip_unknown_ids: Whether to leave out an id that has no token, as a model with more logits
            than tokens can give.
    """

    takes, output_dtype = "int32", "string"

    def __init__(
        self,
        tok: Tokenizer,
        skip_special_tokens: bool = False,
        skip_unknown_ids: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(tok, **kwargs)
        self.skip_special_tokens = bool(skip_special_tokens)
        self.skip_unknown_ids = bool(skip_unknown_ids)

    def __call__(self, ids: Any, **kwargs: Any) -> Any:
        # Keras would walk long lists one id at a time, several times over.
        return super().__call__(as_ids(ids), **kwargs)

    @tf.autograph.experimental.do_not_convert
    def call(self, ids: Any, mask: Any = None) -> Any:
        return self.tok.detokenize(
            ids, self.skip_special_tokens, mask=mask, skip_unknown_ids=self.skip_unknown_ids
        )

    @tf.autograph.experimental.do_not_convert
    def step(
        self, ids: Any, emitted: Any = 0, final: Any = False, mask: Any = None
    ) -> tuple[Tensor, Tensor]:
        """The text that has become certain since the last step of a generation.

        Each piece is valid UTF-8, and a row's pieces join up to its whole decoding. An unfinished
        character, and any text that a later id could change, waits for a later step.

        Args:
            ids: All of each row's ids so far.
            emitted: What the last step returned, which marks its place in each row. At the first
                step it is 0, or a number of bytes to leave out, such as those of a prompt.
            final: True, for all rows or for each, once no more ids follow. Nothing then waits.
            mask: Zero or false for padding. By default the Keras mask of `ids`.

        Returns:
            Each row's new text, and `emitted` for the next step.
        """
        mask, ids = mask_for(ids, mask), as_ids(ids)
        refuse_symbolic(ids, "step", "a layer of your own that calls it")
        return self.tok.use_pipeline().traced(
            _trace_step, self.skip_special_tokens, export_trace.unknown_ids(self.skip_unknown_ids)
        )(ids, mask, emitted, final)

    def compute_output_shape(self, ids_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        return ids_shape[:-1]

    def compute_output_spec(self, ids: Any, mask: Any = None) -> Any:
        shape = self.compute_output_shape(ids.shape)
        return keras.KerasTensor(shape, "string", ragged=ids.ragged and None in shape[1:])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "skip_special_tokens": self.skip_special_tokens,
            "skip_unknown_ids": self.skip_unknown_ids,
        }


def _trace_step(
    pipeline: Pipeline, skip_special_tokens: bool, unknown_ids: UnknownIds
) -> Callable[..., Any]:
    stream = Stream(pipeline.decoder, skip_special_tokens, unknown_ids)

    @functools.cache
    def serial(dtype: tf.DType) -> SerialFunction:
        """One for each type of ids, since a cast would read all of them at every step."""
        return SerialFunction(stream, tf.int32, dtype, tf.int32, tf.bool)

    def step_rows(ids: Tensor, splits: Tensor, emitted: Tensor, final: Tensor) -> Any:
        emitted, final = tf.cast(emitted, tf.int32), tf.cast(final, tf.bool)
        return serial(ids.dtype)(splits, ids, tf.reshape(emitted, [-1]), tf.reshape(final, [-1]))

    # Ragged ids skip the outer trace, but the rest need not.
    rows = AnyRankFunction(step_rows)

    def step(ids: Tensor, mask: Tensor | None, emitted: Tensor, final: Tensor) -> Any:
        pieces, emitted = rows(*shapes.flat_ids(ids, mask), _flat(emitted), _flat(final))
        return shapes.strings_like(ids, pieces), shapes.strings_like(ids, emitted)

    return AnyRankFunction(step)


def _flat(values: Any) -> Any:
    """For ids with two ragged axes, a step returns `emitted` as a ragged tensor."""
    return getattr(values, "flat_values", values)
