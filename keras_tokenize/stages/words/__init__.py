"""Turns pieces into tokens. Words are looked up whole, and only the misses reach the model.

A *word* is a piece, or a part of one if the model can cut it without changing its ids.

words       the  zyx  the  zyx
distinct    the  zyx
looked up   262  -               the model splits "zyx" into z, yx
ids         262  z yx 262  z yx
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.arrays.filters import keep, keep_any
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import branch, only_if
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.post_processors.edge_spaces import ModelEdgeSpaces
from keras_tokenize.stages.pre_tokenizers import Pieces
from keras_tokenize.stages.words.packed import CommonWords, group_repeats
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens

# So low that it stays negative when a word's number of tokens is added.
_MISSED = -(1 << 30)


class _LookedUp(NamedTuple):
    """The result of looking words up.

    It has one *entry* for each distinct word, or for each word when duplicates were not removed.

    Attributes:
        ids: For each entry its id, if it is one token.
        missed: The numbers of the other entries.
        misses: The distinct strings of those entries.
        miss_numbers: For each of `missed`, its index into `misses`. Empty if the two line up.
        entries: For each word, its entry. Empty if the two line up.
    """

    ids: Tensor
    missed: Tensor
    misses: Tensor
    miss_numbers: Tensor
    entries: Tensor


class Words(tf.Module):
    def __init__(self, model: Model, edge_spaces: ModelEdgeSpaces | None) -> None:
        super().__init__()
        self.model, self._edge_spaces = model, edge_spaces
        whole_words = model.whole_words()
        ids = np.fromiter(whole_words.values(), np.int32)
        self._whole_words = StaticTable(list(whole_words), ids, _MISSED)
        self._common_words = CommonWords(whole_words)

    def __call__(self, pieces: Pieces, spans: bool, word_ids: bool) -> tuple[Tokens, Tensor]:
        """Returns the tokens of each row, and where each row's words start.

        A token's start is the origin of its first byte, and its end is the origin of its last byte.
        Word ids count pieces from the start of the batch.
        """
        text = pieces.text
        starts, ends = self._spans(pieces, may_cut=self.model.cuts_keep_spans or not spans)
        words = self._look_up(text, starts, ends)
        words = words._replace(misses=self.model.shortened(words.misses))
        word_splits = arrays.count_below(starts, text.bounds)
        tokens = self.model.in_context(self._encode(words, spans), text, starts, ends, word_splits)

        splits = take(tokens.splits, word_splits)
        if spans or word_ids:
            owners = arrays.row_ids(tokens.splits)
        if spans:
            firsts, stops = take(starts, owners) + tokens.starts, take(ends, owners) + tokens.ends
            tokens = tokens._replace(
                starts=take(text.origin, firsts), ends=take(text.origin, stops - 1)
            )
            if self._edge_spaces is not None:
                tokens = tokens._replace(**self._edge_spaces(tokens.ids, text, firsts, stops))
        if word_ids:
            words_before = arrays.splits_of(tf.cast(take(pieces.starts_piece, starts), tf.int32))
            tokens = tokens._replace(word_ids=take(words_before[1:] - 1, owners))
            word_splits = take(words_before, word_splits)
        return tokens._replace(splits=splits), word_splits

    def _spans(self, pieces: Pieces, may_cut: bool) -> list[Tensor]:
        text, opens, dropped = pieces
        if may_cut and (cuts := self.model.cuts(text, opens)) is not None:
            opens |= cuts
        edges = arrays.positions(tf.concat([opens, [True]], 0))
        starts, ends = edges[:-1], edges[1:]
        return [starts, ends] if dropped is None else keep_any(~take(dropped, starts), starts, ends)

    def _look_up(self, text: Text, starts: Tensor, ends: Tensor) -> _LookedUp:
        def by_strings() -> _LookedUp:
            return self._among_distinct(*tf.unique(text.substrings(starts, ends)))

        def by_integers() -> _LookedUp:
            return branch(
                is_grouped,
                lambda: self._among_distinct(*_distinct_pieces(text, starts, ends)),
                lambda: self._common_first(text, starts, ends),
            )

        is_packed = routes.packed_words(text.size, text.wide_estimate)
        is_grouped = routes.grouped_words(text.size, text.wide_estimate, tf.size(starts))
        return branch(is_packed | is_grouped, by_integers, by_strings)

    def _among_distinct(self, distinct: Tensor, entries: Tensor) -> _LookedUp:
        ids = self._whole_words.lookup(distinct)
        missed = arrays.positions(ids < 0)
        return _LookedUp(ids, missed, take(distinct, missed), tf.zeros([0], tf.int32), entries)

    def _common_first(self, text: Text, starts: Tensor, ends: Tensor) -> _LookedUp:
        is_common, ids = self._common_words(text, starts, ends)
        rest = arrays.positions(~is_common)
        words = text.substrings(take(starts, rest), take(ends, rest))
        found = self._whole_words.lookup(words)
        missed, misses = keep(found < 0, rest, words)
        ids = arrays.overwrite(ids, rest, found)
        misses, numbers = tf.unique(misses)
        return _LookedUp(ids, missed, misses, numbers, tf.zeros([0], tf.int32))

    def _encode(self, words: _LookedUp, spans: bool) -> Tokens:
        """The tokens of each word. Starts are relative to the word's start, and ends to its end."""

        def with_misses() -> Tokens:
            split = self._split(words.misses, spans)
            if spans:
                owners = arrays.row_ids(split.splits)
                bounds = arrays.splits_of(tf.strings.length(words.misses))
                split = split._replace(
                    starts=split.starts - take(bounds, owners),
                    ends=split.ends - take(bounds, owners + 1),
                )
            return _repeated(split, words.miss_numbers).among_singles(ids, words.missed)

        ids = words.ids
        whole = Tokens(tf.range(tf.size(ids) + 1), ids, *[tf.zeros_like(ids)] * (2 * spans))
        return _repeated(only_if(tf.size(words.missed) > 0, with_misses, whole), words.entries)

    def _split(self, words: Tensor, spans: bool) -> Tokens:
        def split_many() -> Tokens:
            return self.model.encode(Text.from_strings(words), spans)

        if not self.model.takes_few_words:
            return split_many()
        lengths = tf.strings.length(words)
        nothing = Tokens(*[lengths] * (2 + 2 * spans)), False
        tokens, are_right = only_if(
            _are_few(lengths), lambda: self.model.encode_few(words, spans), nothing
        )
        return only_if(~are_right, split_many, tokens)

    def of_strings(self, words: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For a small batch: the ids of `words`, how many each has, and whether they are right.

        They are not if the words that the table misses are too many for `Model.encode_few`.
        """
        ids = self._whole_words.lookup(words)
        missed = tf.where(ids < 0)
        misses = tf.gather_nd(words, missed)

        def with_misses() -> tuple[Tensor, Tensor, Tensor | bool]:
            split, are_right = self.model.encode_few(misses, spans=False)
            counts = tf.tensor_scatter_nd_update(ones, missed, arrays.lengths_of(split.splits))
            # A missed word's range stays negative, and so marks the places of its tokens.
            spread, _ = arrays.ranges(ids, ids + counts)
            return (
                tf.tensor_scatter_nd_update(spread, tf.where(spread < 0), split.ids),
                counts,
                are_right,
            )

        ones, has_none = tf.ones_like(ids), tf.equal(tf.size(misses), 0)
        is_due = ~has_none & _are_few(tf.strings.length(misses))
        return only_if(is_due, with_misses, (ids, ones, has_none))


def _are_few(lengths: Tensor) -> Tensor:
    return routes.few_words(tf.reduce_sum(lengths, 0), tf.reduce_max(lengths, 0))


def _repeated(tokens: Tokens, rows: Tensor) -> Tokens:
    """The given rows of `tokens`. An empty `rows` means all of them, as they are."""
    return only_if(tf.size(rows) > 0, lambda: tokens.take_rows(rows), tokens)


def _distinct_pieces(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Like `tf.unique` on the words' strings, but short words are compared as integers.

    A word may appear more than once in the result, which costs only time.
    """
    examples, alone, groups = group_repeats(text, starts, ends)
    grouped = text.substrings(take(starts, examples), take(ends, examples))
    others, numbers = tf.unique(text.substrings(take(starts, alone), take(ends, alone)))
    entries = arrays.overwrite(groups, alone, numbers + tf.size(examples))
    return tf.concat([grouped, others], 0), entries
