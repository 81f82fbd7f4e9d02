"""From pieces to tokens. Each distinct word is looked up once, and only misses reach the model.

words       the  zyx  the  zyx
distinct    the  zyx
looked up   262  -               the model splits "zyx" into z, yx
ids         262  z yx 262  z yx
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import limits
from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, take
from keras_tokenize.ops.lookup import StaticTable
from keras_tokenize.ops.packed import CommonWords, representatives
from keras_tokenize.ops.text import Text
from keras_tokenize.ops.tokens import Tokens
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.pre_tokenizers import Pieces

# Below this many bytes, packing words costs more ops than it saves.
_SHORT_TEXT = 8192


class _Sorted(NamedTuple):
    """Words by what is known of them. `entries` says which of `unknown` + `known` each word is."""

    unknown: Tensor
    known_ids: Tensor
    entries: Tensor


class Words(tf.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self._model = model
        whole_words = model.whole_words()
        ids = np.fromiter(whole_words.values(), np.int32)
        self._whole_words = StaticTable(list(whole_words), ids, -1)
        self._common_words = CommonWords(whole_words)

    def __call__(self, pieces: Pieces, spans: bool, word_ids: bool) -> tuple[Tokens, Tensor]:
        """The tokens of each row, and where each row's words start.

        A span runs from the origin of a token's first byte to that of its last. Word ids count
        from the start of the batch.
        """
        text = pieces.text
        starts, ends = self._spans(pieces, may_cut=self._model.cuts_keep_spans or not spans)
        words = self._sort(text, starts, ends)
        word_splits = arrays.count_below(starts, text.bounds)
        tokens = self._model.in_context(self._encode(words, spans), text, starts, ends, word_splits)

        splits = take(tokens.splits, word_splits)
        if spans or word_ids:
            owners = arrays.row_ids(tokens.splits)
        if spans:
            tokens = tokens._replace(
                starts=take(text.origin, take(starts, owners) + tokens.starts),
                ends=take(text.origin, take(ends - 1, owners) + tokens.ends),
            )
        if word_ids:
            words_before = arrays.splits_of(tf.cast(take(pieces.starts_piece, starts), tf.int32))
            tokens = tokens._replace(word_ids=take(words_before[1:] - 1, owners))
            word_splits = take(words_before, word_splits)
        return tokens._replace(splits=splits), word_splits

    def _spans(self, pieces: Pieces, may_cut: bool) -> tuple[Tensor, Tensor]:
        text, opens, dropped = pieces
        if may_cut and (cuts := self._model.cuts(text, opens)) is not None:
            opens |= cuts
        edges = arrays.positions(tf.concat([opens, [True]], 0))
        starts, ends = edges[:-1], edges[1:]
        if dropped is None:
            return starts, ends
        kept = arrays.positions(take(~dropped, starts))
        return take(starts, kept), take(ends, kept)

    def _sort(self, text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
        return tf.cond(
            text.size < _SHORT_TEXT,
            lambda: _by_strings(text, starts, ends),
            lambda: tf.cond(
                text.is_mostly_wide,
                lambda: _without_repeats(text, starts, ends),
                lambda: self._without_common_words(text, starts, ends),
            ),
        )

    def _without_common_words(self, text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
        is_known, ids = self._common_words(text, starts, ends)
        rest = arrays.positions(~is_known)
        unknown, _, entries = _by_strings(text, take(starts, rest), take(ends, rest))
        count, first = tf.size(ids), tf.size(unknown)
        entries = arrays.place(entries, rest, count, limits.MAX_POSITION)
        return _Sorted(unknown, ids, tf.minimum(entries, tf.range(first, first + count)))

    def _encode(self, words: _Sorted, spans: bool) -> Tokens:
        """A row per word. Starts count from the word's start, and ends from its end."""
        looked_up = self._whole_words.lookup(words.unknown)
        ids = tf.concat([looked_up, words.known_ids], 0)
        count = tf.size(ids)
        whole = Tokens(tf.range(count + 1), ids, *[tf.zeros_like(ids)] * (2 * spans))
        missed = arrays.positions(looked_up < 0)

        def with_misses() -> tuple[dict[str, Tensor], Tensor]:
            text = Text.from_strings(take(words.unknown, missed))
            split = self._model.encode(text, spans)
            if spans:
                owners = arrays.row_ids(split.splits)
                split = split._replace(
                    starts=split.starts - take(text.bounds, owners),
                    ends=split.ends - take(text.bounds, owners + 1),
                )
            numbers = tf.range(count)
            pool = {"splits": tf.concat([numbers, split.splits + count], 0)}
            for name, column in whole.columns().items():
                pool[name] = tf.concat([column, getattr(split, name)], 0)
            later = arrays.place(tf.range(count, count + tf.size(missed)), missed, count)
            return pool, take(tf.maximum(later, numbers), words.entries)

        pool, rows = tf.cond(
            tf.size(missed) > 0, with_misses, lambda: (whole.tensors(), words.entries)
        )
        return Tokens(**pool).take_rows(rows)


def _by_strings(text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
    distinct, entries = tf.unique(text.substrings(starts, ends))
    return _Sorted(distinct, tf.zeros([0], tf.int32), entries)


def _without_repeats(text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
    """Outside ASCII, words are seldom one token, but the pieces between cuts repeat."""
    owners = representatives(text, starts, ends)
    count = tf.size(owners)
    rest = arrays.positions(tf.equal(owners, tf.range(count)))
    words = _by_strings(text, take(starts, rest), take(ends, rest))
    return words._replace(entries=take(arrays.place(words.entries, rest, count), owners))
