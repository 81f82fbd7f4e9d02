"""Picks the words of a `.model` whose split may depend on the words before them.

`sentencepiece` keeps one float32 score through a text. Each word was first split by itself, in
float64, and most splits win by far more than rounding could change. Only the other words, the
*suspects*, are looked at unit by unit. The words between them only add their scores to the sum.
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.models.unigram import grades
from keras_tokenize.stages.models.unigram.rounding import PART_UNITS, Rounding, Suspects
from keras_tokenize.stages.models.unigram.viterbi import Viterbi
from keras_tokenize.stages.models.units import split_units
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens

_ERROR_PER_UNIT = 0.01  # More than one addition can be off by, below the score's reset.


class CloseCalls(tf.Module):
    def __init__(self, viterbi: Viterbi, byte_level: bool) -> None:
        super().__init__()
        self._viterbi, self._byte_level = viterbi, byte_level
        lattice = viterbi.lattice
        self._rounding = Rounding(lattice)
        self._growth = tf.constant(
            np.abs(lattice.scores) + _ERROR_PER_UNIT * lattice.lengths.numpy()
        )

    def __call__(
        self, graded: Tokens, text: Text, starts: Tensor, ends: Tensor, word_splits: Tensor
    ) -> Tokens:
        """The final pieces of each word. The arguments are those of `Model.in_context`."""
        own = Tokens(graded.splits, grades.piece_of(graded.ids))
        error, may_reset = self._limits(own.ids, take(own.splits, word_splits))
        close = arrays.few_positions(grades.may_be_within(graded.ids, error))
        owners = arrays.count_below(own.splits, close, inclusive=True) - 1
        is_suspect = arrays.mask_at(owners, tf.size(starts)) | (ends - starts > PART_UNITS)
        words = arrays.positions(is_suspect | may_reset)

        def with_suspects() -> Tokens:
            at, bounds = arrays.ranges(take(starts, words), take(ends, words))
            units = split_units(Text(take(text.data, at), bounds), self._byte_level)
            theirs = graded.take_rows(words)
            margins = tf.math.unsorted_segment_min(
                grades.margin_of(theirs.ids), arrays.row_ids(theirs.splits), tf.size(words)
            )
            suspects = Suspects(
                units, grades.piece_of(theirs.ids), margins, *_gaps(own, words, word_splits)
            )
            last_pieces = self._rounding.last_pieces(suspects)
            firsts, lasts = self._viterbi.trace_back(last_pieces, units.bounds)
            return own.with_rows(words, Tokens(units.splits(firsts), take(last_pieces, lasts)))

        return only_if(tf.size(words) > 0, with_suspects, own)

    def are_absent(self, rows: Tokens, words: Tensor) -> Tensor:
        """Whether none of the strings `words` is a suspect. `rows` holds their graded pieces."""
        error, may_reset = self._limits(grades.piece_of(rows.ids), rows.splits)
        is_close = tf.reduce_any(grades.may_be_within(rows.ids, error), 0)
        return ~(is_close | may_reset | (tf.reduce_max(tf.strings.length(words), 0) > PART_UNITS))

    def _limits(self, pieces: Tensor, row_splits: Tensor) -> tuple[Tensor, Tensor]:
        """`Rounding.limits` at the largest score that any row can reach, on any close path."""
        totals = take(arrays.splits_of(take(self._growth, pieces)), row_splits)
        largest = tf.cast(tf.reduce_max(arrays.lengths_of(totals), 0), tf.float32)
        return self._rounding.limits(PART_UNITS, tf.maximum(largest, 0))


def _gaps(tokens: Tokens, words: Tensor, word_splits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The last three fields of `Suspects`, for the suspects `words`."""
    word_bounds = arrays.count_below(words, word_splits)
    starts_row = arrays.place(True, word_bounds, tf.size(words) + 1, False)
    row_starts = arrays.repeat(word_splits[:-1], arrays.lengths_of(word_bounds))
    gap_starts = tf.where(starts_row[:-1], row_starts, arrays.before(words) + 1)
    at, splits = arrays.ranges(take(tokens.splits, gap_starts), take(tokens.splits, words))
    return take(tokens.ids, at), splits, starts_row[1:]
