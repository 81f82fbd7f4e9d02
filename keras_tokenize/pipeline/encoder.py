"""What the routes for large batches and long texts need of a pipeline."""

import functools
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.pipeline import resuming, stretches
from keras_tokenize.pipeline.seams import Seams
from keras_tokenize.pipeline.seams.rules import AddedTokens
from keras_tokenize.runtime.functions import Function, SerialFunction
from keras_tokenize.spelling import Spelling
from keras_tokenize.text.origins import OffsetUnit


class LongTexts:
    """What all graphs of one pipeline share. The arguments are those of `Seams`."""

    def __init__(
        self, tokenizer: spec.TokenizerSpec, spelling: Spelling, raw: AddedTokens, late: AddedTokens
    ) -> None:
        self.seams = Seams(tokenizer, spelling, raw, late)
        self.count_chars = SerialFunction(resuming.count_chars, tf.string)
        self.normalized_size = SerialFunction(
            functools.partial(stretches.normalized_size, tokenizer.normalizers), tf.string
        )


class Encoder(NamedTuple):
    """The traced stages, and how their texts may be cut.

    Attributes:
        chunk: From a vector of texts to their tokens, each row whole.
        unit: What offsets count, if the tokens have any.
        closing_count: How many tokens of the template `chunk` puts after each text.
        long_texts: The pipeline's.
    """

    chunk: Function
    unit: OffsetUnit | None
    closing_count: int
    long_texts: LongTexts

    @property
    def seams(self) -> Seams:
        return self.long_texts.seams

    @property
    def has_word_ids(self) -> bool:
        return self.chunk.outputs.word_ids is not None
