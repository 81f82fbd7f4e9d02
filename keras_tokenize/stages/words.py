"""From pieces to tokens. Each distinct word is looked up once, and only misses reach the model.

words       the  zyx  the  zyx
distinct    the  zyx
looked up   262  -               the model splits "zyx" into z, yx
ids         262  z yx 262  z yx
"""

import numpy as np
import tensorflow as tf

from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, take
from keras_tokenize.ops.lookup import static_table
from keras_tokenize.ops.text import Text
from keras_tokenize.ops.tokens import Tokens
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.pre_tokenizers import Pieces


class Words(tf.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model = model
        whole_words = model.whole_words()
        ids = np.fromiter(whole_words.values(), np.int32)
        self._whole_words = static_table(list(whole_words), ids, -1)

    def __call__(self, pieces: Pieces, spans: bool, word_ids: bool) -> tuple[Tokens, Tensor]:
        """The tokens of each row, and where each row's words start.

        A span runs from the origin of a token's first byte to that of its last. Word ids
        count from the start of the batch.
        """
        text = pieces.text
        cuts = self._model.cuts(text) if self._model.cuts_keep_spans or not spans else None
        edges = arrays.positions(
            tf.concat(
                [pieces.starts_piece if cuts is None else pieces.starts_piece | cuts, [True]], 0
            )
        )
        starts, ends = edges[:-1], edges[1:]
        if pieces.dropped is not None:
            kept = arrays.positions(take(~pieces.dropped, starts))
            starts, ends = take(starts, kept), take(ends, kept)
        distinct, which = tf.unique(text.substrings(starts, ends))
        tokens = self._encode(distinct, spans).take_rows(which)

        word_splits = arrays.count_below(starts, text.bounds)
        splits = take(tokens.splits, word_splits)
        if spans:
            word_starts = arrays.repeat(starts, arrays.lengths_of(tokens.splits))
            tokens = tokens._replace(
                starts=take(text.origin, word_starts + tokens.starts),
                ends=take(text.origin, word_starts + tokens.ends - 1),
            )
        if word_ids:
            words_before = arrays.splits_of(tf.cast(take(pieces.starts_piece, starts), tf.int32))
            numbers = arrays.repeat(words_before[1:] - 1, arrays.lengths_of(tokens.splits))
            tokens, word_splits = tokens._replace(word_ids=numbers), take(words_before, word_splits)
        return tokens._replace(splits=splits), word_splits

    def _encode(self, words: Tensor, spans: bool) -> Tokens:
        """A row of tokens per word, with spans that count from the word's start."""
        ids = self._whole_words.lookup(words)
        count = tf.size(ids)
        whole = Tokens(tf.range(count + 1), ids)
        if spans:
            whole = whole._replace(starts=tf.zeros_like(ids), ends=tf.strings.length(words))
        missed = arrays.positions(ids < 0)

        def with_misses() -> dict[str, Tensor]:
            text = Text.from_strings(take(words, missed))
            split = self._model.encode(text, spans)
            if spans:
                bases = arrays.repeat(text.bounds[:-1], arrays.lengths_of(split.splits))
                split = split._replace(starts=split.starts - bases, ends=split.ends - bases)
            # The model's rows go after the looked-up ones.
            pool = Tokens(
                tf.concat([whole.splits[:-1], split.splits + count], 0),
                **{
                    name: tf.concat([column, getattr(split, name)], 0)
                    for name, column in whole.columns().items()
                },
            )
            later = arrays.place(tf.range(count, count + tf.size(missed)), missed, count)
            return pool.take_rows(tf.maximum(later, whole.splits[:-1])).tensors()

        return Tokens(**tf.cond(tf.size(missed) > 0, with_misses, whole.tensors))
