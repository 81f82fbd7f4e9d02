"""Viterbi for a few words, in a round for each token of a word instead of each unit.

Every piece bids for the place where it ends: the best score at its start, plus its own. All pieces
bid at once, again and again, until no best score changes. Each sum still runs from the start of its
word, so it rounds as the reference's does.

word       a     b     c         pieces  a -1   b -1   c -1   ab -3
round 1       -1    -3    -
round 2       -1    -2    -4
round 3       -1    -2    -3
"""

from collections.abc import Collection

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor, chains, pick, take
from keras_tokenize.arrays.filters import keep
from keras_tokenize.runtime.flow import loop
from keras_tokenize.stages.models.substrings import Found, Substrings
from keras_tokenize.stages.models.unigram import grades

_FIRST_ROUNDS = 4  # Enough for most short texts, which then skip the loop.


class FewWords(tf.Module):
    """Pieces are numbered as in `Lattice`, whose `scores` and `unknown` these are."""

    def __init__(
        self, pieces: Collection[bytes], byte_level: bool, scores: Tensor, unknown: int
    ) -> None:
        super().__init__()
        self._substrings = Substrings(pieces, byte_level, lists_units=True)
        self._scores, self._unknown = scores, unknown

    def best_paths(self, words: Tensor, graded: bool) -> tuple[Found, Tensor, Tensor]:
        """The substrings, and the first unit and the number of each piece on the best paths."""
        found = self._substrings(words)
        entries = tf.where((found.entries < 0) & (found.sizes < 2), self._unknown, found.entries)
        pieces, starts, ends = keep(entries >= 0, entries, found.starts, found.ends)
        places = tf.size(found.rests) + 1
        # The place where a word starts holds the last word's score. So first pieces read place 0,
        # where no piece ends, and which keeps the score 0.
        sources = starts * take(arrays.place(0, found.bounds, places, 1), starts)
        best, bids = _best_scores(sources, ends, take(self._scores, pieces), places)

        # Of equal bids, the reference keeps the one that starts first.
        losing = tf.cast(bids < take(best, ends), tf.int32) * limits.MAX_POSITION
        numbers = tf.maximum(tf.range(tf.size(bids)), losing)
        winners = tf.math.unsorted_segment_min(numbers, ends, places)[1:]
        if graded:
            # A segment maximum skips the bids that are sent to place -1.
            rivals = tf.math.unsorted_segment_max(bids, arrays.overwrite(ends, winners, -1), places)
            pieces = grades.graded(pieces, take(best - rivals, ends))
        previous = tf.concat([[0], take(sources, winners)], 0)
        is_end = chains.reach(previous, found.bounds, 0)
        (path,) = keep(is_end[1:], winners)
        return found, pick(starts, path), pick(pieces, path)


def _best_scores(
    sources: Tensor, ends: Tensor, scores: Tensor, places: Tensor
) -> tuple[Tensor, Tensor]:
    """The best score at each place, and each piece's last bid."""
    start = arrays.place(np.float64(0), [0], places, -np.inf)
    sources = tf.expand_dims(sources, 1)

    def one_round(best: Tensor) -> tuple[Tensor, Tensor]:
        bids = tf.gather_nd(best, sources) + scores
        return tf.maximum(tf.math.unsorted_segment_max(bids, ends, places), start), bids

    def two_rounds(_: Tensor, best: Tensor, bids: Tensor) -> tuple[Tensor, ...]:
        best, _ = one_round(best)
        return best, *one_round(best)

    state = (None, start, None)
    for _ in range(_FIRST_ROUNDS // 2):
        state = two_rounds(*state)
    return loop(lambda old, new, _: tf.reduce_any(old != new, 0), two_rounds, state)[1:]
