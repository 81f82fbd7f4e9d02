"""From pieces to tokens. Each distinct word is looked up once, and only misses reach the model.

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
from keras_tokenize.runtime.flow import branch, only_if
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.post_processors.edge_spaces import ModelEdgeSpaces
from keras_tokenize.stages.pre_tokenizers import Pieces
from keras_tokenize.stages.words.packed import CommonWords, group_repeats
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens

# Below this many bytes, packing words costs more ops than it saves.
_SHORT_TEXT = 8192
# Where words are longer than this on average, too few of them can be packed.
_SHORT_WORD = 6


class _Sorted(NamedTuple):
    """Words by what is known of them. An *entry* is a distinct word, or else simply a word.

    Attributes:
        ids: For each entry its id, if it is one token.
        missed: The other entries.
        misses: Their distinct strings.
        miss_numbers: Which of those each of `missed` is. Empty if the entries are distinct.
        entries: Each word's entry. Empty if the entries are simply the words.
    """

    ids: Tensor
    missed: Tensor
    misses: Tensor
    miss_numbers: Tensor
    entries: Tensor


class Words(tf.Module):
    def __init__(self, model: Model, edge_spaces: ModelEdgeSpaces | None) -> None:
        super().__init__()
        self._model, self._edge_spaces = model, edge_spaces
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
        if may_cut and (cuts := self._model.cuts(text, opens)) is not None:
            opens |= cuts
        edges = arrays.positions(tf.concat([opens, [True]], 0))
        starts, ends = edges[:-1], edges[1:]
        return [starts, ends] if dropped is None else keep_any(~take(dropped, starts), starts, ends)

    def _sort(self, text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
        def by_strings() -> _Sorted:
            return self._among_distinct(*tf.unique(text.substrings(starts, ends)))

        def packed() -> _Sorted:
            return branch(
                text.is_mostly_wide,
                lambda: self._among_distinct(*_distinct_pieces(text, starts, ends)),
                lambda: self._common_first(text, starts, ends),
            )

        are_long = text.is_mostly_wide & (tf.size(starts) <= text.size // _SHORT_WORD)
        return branch((text.size < _SHORT_TEXT) | are_long, by_strings, packed)

    def _among_distinct(self, distinct: Tensor, entries: Tensor) -> _Sorted:
        ids = self._whole_words.lookup(distinct)
        missed = arrays.positions(ids < 0)
        return _Sorted(ids, missed, take(distinct, missed), tf.zeros([0], tf.int32), entries)

    def _common_first(self, text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
        is_common, ids = self._common_words(text, starts, ends)
        rest = arrays.positions(~is_common)
        words = text.substrings(take(starts, rest), take(ends, rest))
        found = self._whole_words.lookup(words)
        missed, misses = keep(found < 0, rest, words)
        ids = arrays.overwrite(ids, rest, found)
        misses, numbers = tf.unique(misses)
        return _Sorted(ids, missed, misses, numbers, tf.zeros([0], tf.int32))

    def _encode(self, words: _Sorted, spans: bool) -> Tokens:
        """A row per word. Starts count from the word's start, and ends from its end."""

        def with_misses() -> Tokens:
            text = Text.from_strings(words.misses)
            split = self._model.encode(text, spans)
            if spans:
                owners = arrays.row_ids(split.splits)
                split = split._replace(
                    starts=split.starts - take(text.bounds, owners),
                    ends=split.ends - take(text.bounds, owners + 1),
                )
            return _repeated(split, words.miss_numbers).among_singles(ids, words.missed)

        ids = words.ids
        whole = Tokens(tf.range(tf.size(ids) + 1), ids, *[tf.zeros_like(ids)] * (2 * spans))
        return _repeated(only_if(tf.size(words.missed) > 0, with_misses, whole), words.entries)


def _repeated(tokens: Tokens, rows: Tensor) -> Tokens:
    """Without `rows`, the tokens as they are."""
    return only_if(tf.size(rows) > 0, lambda: tokens.take_rows(rows), tokens)


def _distinct_pieces(text: Text, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Like `tf.unique`. Outside ASCII, words are seldom one token, but their pieces repeat."""
    examples, alone, groups = group_repeats(text, starts, ends)
    grouped = text.substrings(take(starts, examples), take(ends, examples))
    others, numbers = tf.unique(text.substrings(take(starts, alone), take(ends, alone)))
    entries = arrays.overwrite(groups, alone, numbers + tf.size(examples))
    return tf.concat([grouped, others], 0), entries
