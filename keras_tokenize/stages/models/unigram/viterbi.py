"""The best path through each word, without a step of the lattice for each unit of a long word.

word       a b c d e f g h i j k l
segments   a b c|d e f g h i j k l      no piece holds "cd", so every path stops between them
lanes      a b c|d e f g h
                       g h i j k l      a segment that is still too long is run in chunks

A long word is cut into segments where no piece can cross. A segment that is still too long is split
into chunks, which overlap so that every piece lies inside one of them. A first pass finds the score
that each chunk adds between each way in and each way out. Chaining those gives the true scores at
the start of every chunk.

The reference adds float64 scores from the start of the word, and its rounding decides between paths
of equal score. A word's first lane makes exactly the same additions. Its other segments start from
the score `_FAR`, so that they round as the reference does once its sum has grown.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, chains, positions, take
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.models.unigram import grades
from keras_tokenize.stages.models.unigram.lattice import Lattice, schedule_lanes
from keras_tokenize.stages.models.units import Units
from keras_tokenize.text.trie_table import inner_positions

_FAR = -1024.0
_UNITS_PER_CUT = 16


class _Lanes(NamedTuple):
    """The stretches that the lattice runs on: segments, or the chunks of long segments.

    Attributes:
        starts: Each lane's first unit.
        lengths: Each lane's number of units.
        scores: The score at each lane's start.
        chunks: The lanes that continue the lane before them.
        chunk_scores: For each of `chunks`, the scores at its first boundaries between units.
    """

    starts: Tensor
    lengths: Tensor
    scores: Tensor
    chunks: Tensor
    chunk_scores: Tensor


class Viterbi(tf.Module):
    def __init__(
        self, symbols: np.ndarray, lengths: np.ndarray, scores: np.ndarray, unknown_score: float
    ) -> None:
        super().__init__()
        self.lattice = Lattice(symbols, lengths, scores, unknown_score)
        # Scores that come from SentencePiece are float32 values, so their float64 sums are exact.
        # JSON may have changed a last bit, but that error rounds away after a few additions. Sums
        # of other scores round at every step, so their words are cut much later.
        all_scores = np.append(scores, unknown_score)
        error = np.abs(all_scores - np.round(all_scores * 2**30) / 2**30).max()
        self.score_error = float(error)
        self.sums_are_exact = bool(error == 0)
        self._uncut_units = 32 if error < 1e-13 else 1024
        self._lane_units = self._uncut_units + max(96, 4 * self.lattice.max_length)

        inside = inner_positions(lengths)
        pairs = np.unique(np.append(_pair(symbols[inside - 1], symbols[inside]), -1))
        self._joins = StaticTable(pairs, np.ones(len(pairs), np.int32), 0)

    def best_paths(self, units: Units, graded: bool) -> tuple[Tensor, Tensor]:
        """The first unit and the number of each piece. An unknown unit gets `lattice.unknown`."""
        bounds = only_if(
            tf.reduce_max(arrays.lengths_of(units.bounds)) > self._uncut_units,
            lambda: self._segment_bounds(units),
            units.bounds,
        )
        last_pieces = self._last_pieces(units, bounds, graded)
        numbers = grades.piece_of(last_pieces) if graded else last_pieces
        firsts, lasts = self.trace_back(numbers, bounds)
        return firsts, take(last_pieces, lasts)

    def trace_back(self, last_pieces: Tensor, bounds: Tensor) -> tuple[Tensor, Tensor]:
        """Follows `last_pieces` backwards through each stretch between two of `bounds`.

        Returns the first and the last unit of each piece on those paths.
        """
        count = tf.size(last_pieces)
        starts_segment = arrays.mask_at(bounds, count)

        def previous(lasts: Tensor) -> Tensor:
            ends_before = lasts - take(self.lattice.lengths, take(last_pieces, lasts))
            return tf.where(take(starts_segment, ends_before + 1), count, ends_before)

        lasts = chains.visit(previous, bounds[1:] - 1, count)
        return tf.concat([[0], lasts + 1], 0)[:-1], lasts

    def _segment_bounds(self, units: Units) -> Tensor:
        starts, ends = units.bounds[:-1], units.bounds[1:]
        tail_starts = tf.minimum(starts + self._uncut_units, ends)
        at, _ = arrays.ranges(tail_starts, ends)
        offsets, _ = arrays.ranges(0, ends - tail_starts)
        pairs = _pair(take(units.symbols, at - 1), take(units.symbols, at))
        free = positions(tf.equal(self._joins.lookup(pairs), 0))
        # Many tiny lanes are costly to sort, so each block of units keeps only its first cut.
        blocks = take(at - (offsets & (_UNITS_PER_CUT - 1)), free)
        is_first = blocks > tf.concat([[-1], blocks], 0)[:-1]
        cuts = take(at, take(free, positions(is_first)))
        return positions(units.starts_word | arrays.mask_at(cuts, tf.size(units.starts_word)))

    def _last_pieces(self, units: Units, bounds: Tensor, graded: bool) -> Tensor:
        """For each unit, the last piece of the best path that ends with it."""
        starts, lengths = bounds[:-1], arrays.lengths_of(bounds)
        scores = tf.cast(~take(units.starts_word, starts), tf.float64) * _FAR
        ways = self.lattice.max_length
        whole = _Lanes(
            starts, lengths, scores, tf.zeros([0], tf.int32), tf.zeros([0, ways], tf.float64)
        )
        lanes = only_if(
            tf.reduce_max(lengths) > self._lane_units, lambda: self._in_chunks(units, whole), whole
        )
        schedule = schedule_lanes(lanes.starts, lanes.lengths)
        # A lane's place in the order is its first slot.
        first_slots = tf.math.invert_permutation(schedule.order)
        step_slots = take(schedule.splits, tf.minimum(tf.range(ways), tf.size(schedule.splits) - 1))
        chunk_slots = tf.expand_dims(take(first_slots, lanes.chunks), 1) + step_slots
        entry_scores = arrays.place(
            tf.concat([lanes.scores, tf.reshape(lanes.chunk_scores, [-1])], 0),
            tf.concat([first_slots, tf.reshape(chunk_slots, [-1])], 0),
            tf.size(schedule.units),
            -np.inf,
        )
        by_slot = self.lattice.last_pieces(units.symbols, schedule, entry_scores, graded)
        # Where two chunks overlap, the earlier one has seen every piece. It reaches those units at
        # a later step, so its result is the one that `place` keeps.
        return arrays.place(by_slot, schedule.units, tf.size(units.symbols))

    def _in_chunks(self, units: Units, segments: _Lanes) -> _Lanes:
        ways = self.lattice.max_length
        stride = self._lane_units - (ways - 1)
        counts = tf.maximum((segments.lengths - ways) // stride, 0) + 1
        numbers, splits = arrays.ranges(0, counts)
        owners = arrays.row_ids(splits)
        starts = take(segments.starts, owners) + numbers * stride
        lengths = tf.minimum(take(segments.lengths, owners) - numbers * stride, self._lane_units)
        scores = take(segments.scores, owners)

        chunks = positions(numbers > 0)
        feeders = chunks - 1
        transfers, kinds = self._distinct_transfers(units, take(starts, feeders))
        # A segment's first chunk has one way in, and does not depend on the chunk before it.
        opens = tf.equal(take(numbers, feeders), 0)
        openings = tf.expand_dims(take(scores, feeders), 1) + tf.one_hot(
            0, ways, 0.0, -np.inf, dtype=tf.float64
        )

        def carry(before: Tensor, feeder: tuple[Tensor, ...]) -> Tensor:
            kind, is_first, opening = feeder
            return tf.reduce_max(take(transfers, kind) + tf.where(is_first, opening, before), 1)

        chunk_scores = tf.scan(
            carry, (kinds, opens, openings), tf.zeros([ways], tf.float64), parallel_iterations=1
        )
        return _Lanes(starts, lengths, scores, chunks, chunk_scores)

    def _distinct_transfers(self, units: Units, starts: Tensor) -> tuple[Tensor, Tensor]:
        """The transfers of the distinct chunks, and for each chunk which of them is its own.

        A long run of one character has very few distinct chunks.
        """
        spans = take(units.at, starts), take(units.at, starts + self._lane_units)
        distinct, kinds = tf.unique(units.words.substrings(*spans))
        examples = arrays.place(starts, kinds, tf.size(distinct))
        return self.lattice.transfers(units.symbols, examples, self._lane_units, _FAR), kinds


def _pair(left: Tensor, right: Tensor) -> Tensor:
    """Two symbols as one int64. The product may wrap around, but different pairs stay different."""
    return left * (1 << 32) + right
