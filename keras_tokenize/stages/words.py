"""From pieces to tokens. Each distinct word is looked up once, and only misses reach the model.

words       the  zyx  the  zyx
distinct    the  zyx
looked up   262  -               the model splits "zyx" into z, yx
ids         262  z yx 262  z yx
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, take
from keras_tokenize.ops.filters import keep_any
from keras_tokenize.ops.flow import branch
from keras_tokenize.ops.lookup import StaticTable
from keras_tokenize.ops.packed import CommonWords, group_repeats
from keras_tokenize.ops.text import Text
from keras_tokenize.ops.tokens import Tokens
from keras_tokenize.stages.edge_spaces import ModelEdgeSpaces
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.pre_tokenizers import Pieces

# Below this many bytes, packing words costs more ops than it saves.
_SHORT_TEXT = 8192
# Where words are longer than this on average, too few of them can be packed.
_SHORT_WORD = 6


class _Sorted(NamedTuple):
    """Words by what is known of them.

    Attributes:
        distinct: The words that are not known yet.
        entries: Which of those each unknown word is.
        unknown: Where the unknown words are among all.
        ids: An id for every word, which is right for the known ones. Empty if none is known.
    """

    distinct: Tensor
    entries: Tensor
    unknown: Tensor
    ids: Tensor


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
        def packed() -> _Sorted:
            return branch(
                text.is_mostly_wide,
                lambda: _without_repeats(text, starts, ends),
                lambda: self._without_common_words(text, starts, ends),
            )

        are_long = text.is_mostly_wide & (tf.size(starts) <= text.size // _SHORT_WORD)
        are_strings = (text.size < _SHORT_TEXT) | are_long
        return branch(are_strings, lambda: _by_strings(text, starts, ends), packed)

    def _without_common_words(self, text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
        is_known, ids = self._common_words(text, starts, ends)
        rest = arrays.positions(~is_known)
        words = text.substrings(take(starts, rest), take(ends, rest))
        found = self._whole_words.lookup(words)
        missed = arrays.positions(found < 0)
        distinct, entries = tf.unique(take(words, missed))
        return _Sorted(distinct, entries, take(rest, missed), arrays.overwrite(ids, rest, found))

    def _encode(self, words: _Sorted, spans: bool) -> Tokens:
        """A row per word. Starts count from the word's start, and ends from its end."""
        ids = self._whole_words.lookup(words.distinct)
        missed = arrays.positions(ids < 0)

        def with_misses() -> Tokens:
            text = Text.from_strings(take(words.distinct, missed))
            split = self._model.encode(text, spans)
            if spans:
                owners = arrays.row_ids(split.splits)
                split = split._replace(
                    starts=split.starts - take(text.bounds, owners),
                    ends=split.ends - take(text.bounds, owners + 1),
                )
            return split.among_singles(ids, missed)

        whole = Tokens(tf.range(tf.size(ids) + 1), ids, *[tf.zeros_like(ids)] * (2 * spans))
        tokens = whole.replaced_if(tf.size(missed) > 0, with_misses).take_rows(words.entries)
        return tokens.replaced_if(
            tf.size(words.ids) > 0, lambda: tokens.among_singles(words.ids, words.unknown)
        )


def _by_strings(text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
    nothing = tf.zeros([0], tf.int32)
    distinct, entries = tf.unique(text.substrings(starts, ends))
    return _Sorted(distinct, entries, nothing, nothing)


def _without_repeats(text: Text, starts: Tensor, ends: Tensor) -> _Sorted:
    """Outside ASCII, words are seldom one token, but the pieces between cuts repeat."""
    examples, alone, groups = group_repeats(text, starts, ends)
    others = _by_strings(text, take(starts, alone), take(ends, alone))
    grouped = text.substrings(take(starts, examples), take(ends, examples))
    return others._replace(
        distinct=tf.concat([grouped, others.distinct], 0),
        entries=arrays.overwrite(groups, alone, others.entries + tf.size(examples)),
    )
