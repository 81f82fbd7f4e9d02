"""Finds the paths of `sentencepiece`, which keeps one float32 score from the start of a text.

Each word was first split by itself, in float64. Float32 rounding can change that split only in a
*fragile* word: one whose path wins by less than the rounding error at its running score, or one in
which `sentencepiece` may reset that score. The work is done on *parts*. A short word is one part,
and a long word is many parts that are all fragile.

parts      the            ab             so
fragile                   ^
addends    -4  0  0       -2  +6  -6.1   -7  0  0       its gains, then two corrections
sums       -4             -6   0  -6.1   -13.1

One running sum over the pieces' scores guesses the score before each part. Each fragile part is
then replayed from that guess. Two corrections follow it in the sum: the first cancels the guessed
score, and the second adds the replayed one. That can move later sums, so the step is repeated. A
part depends only on the parts before it, so everything before the first sum that moved is exact.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, chains, positions, take
from keras_tokenize.runtime.flow import branch, loop
from keras_tokenize.runtime.kernels import sums_in_order
from keras_tokenize.stages.models.unigram.lattice import Lattice
from keras_tokenize.stages.models.unigram.replay import RESET, find_bids, replay
from keras_tokenize.stages.models.units import Units

MAX_FLOAT32_SCORE = 1e15
# Adding this and subtracting it again rounds any running score to 0, which restarts the sum.
_ABSORBING = 2.0**100
_PART_UNITS = 32
_WINDOW_CELLS = 1 << 19
_MAX_ROUNDS = 12


class _Parts(NamedTuple):
    """Words, or stretches of long words.

    Attributes:
        starts: Each part's first unit.
        ends: The unit just past each part.
        margins: The smallest margin by which a piece on the part's path won.
        ends_row: Whether the part ends a text, so that the score restarts after it.
    """

    starts: Tensor
    ends: Tensor
    margins: Tensor
    ends_row: Tensor


class Rounding(tf.Module):
    def __init__(self, lattice: Lattice) -> None:
        super().__init__()
        self._lattice = lattice
        self._scores = tf.cast(lattice.scores, tf.float32)
        scores = self._scores.numpy()
        self._max_gain = float(np.abs(scores[np.isfinite(scores)]).max())
        self._window_units = _WINDOW_CELLS // max(lattice.max_length, 16)

    def last_pieces(
        self, units: Units, pieces: Tensor, margins: Tensor, word_splits: Tensor
    ) -> Tensor:
        """For each unit that ends a piece of a final path, that piece.

        Args:
            units: The units of all words.
            pieces: The pieces of each word's own best path, end to end.
            margins: For each word, the smallest margin by which one of its pieces won.
            word_splits: Where each row's words start.
        """
        count = tf.size(units.symbols)
        lasts = tf.cumsum(take(self._lattice.lengths, pieces)) - 1
        gains = arrays.place(take(self._scores, pieces), lasts, count)
        parts = _parts_of(units, margins, word_splits)

        def advance(first: Tensor, span: Tensor, frontier: Tensor, found: Tensor) -> tuple:
            start = take(parts.starts, first)
            stop = arrays.count_below(parts.starts, [start + span])[0]
            window = _Parts(*(column[first:stop] for column in parts))
            settled, frontier, wins = self._settle(units, gains, window, frontier)
            # Work on parts that did not settle is wasted, so the window shrinks when few settle.
            span = tf.minimum(4 * (take(window.ends, settled - 1) - start), self._window_units)
            return first + settled, span, frontier, chains.push(found, wins)

        found = chains.push(chains.empty_list([-1, 2]), tf.stack([lasts, pieces], 1))
        frontier = tf.one_hot([0], self._lattice.max_length, 0.0, -np.inf, axis=0)
        state = (0, self._window_units, frontier, found)
        found = loop(lambda first, *_: first < tf.size(parts.starts), advance, state)[-1]
        lasts, pieces = tf.unstack(chains.concat_list(found, tf.int32, [-1, 2]), 2, axis=1)
        # Other units get a piece of length 1, since no piece may reach back out of its word.
        return arrays.place(pieces, lasts, count, self._lattice.unknown)

    def _is_fragile(self, parts: _Parts, magnitudes: Tensor) -> Tensor:
        """Whether rounding, or a reset, could change each part's path.

        Each unit adds an error of at most half a float32 step to each of two rival bids.
        """
        steps = tf.cast(parts.ends - parts.starts + 1, tf.float32)
        reach = magnitudes + steps * self._max_gain
        return (parts.margins <= steps * reach * 2.0**-23) | (reach >= RESET - 1)

    def _settle(
        self, units: Units, gains: Tensor, parts: _Parts, frontier: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Makes the first parts of a window exact, and always at least one.

        Returns how many parts are exact, the frontier after them, and the winning bids of the
        replayed ones as rows of (last unit, piece).
        """
        count = tf.size(parts.starts)
        sums = _Sums(parts, gains, frontier[0])
        guesses = sums.corrected(tf.zeros([0], tf.int32), tf.zeros([0]), tf.zeros([0]))
        magnitudes = tf.abs(sums.before(guesses, tf.range(count)))
        # After a reset the guesses are useless, so those parts wait for the next window.
        is_in_reach = (magnitudes < 1.02 * RESET) | tf.equal(tf.range(count), 0)
        is_chosen = is_in_reach & self._is_fragile(parts, 1.01 * magnitudes)
        chosen = positions(is_chosen)

        def first_overlooked(totals: Tensor) -> Tensor:
            is_fragile = self._is_fragile(parts, tf.abs(sums.before(totals, tf.range(count))))
            return _first(is_fragile & ~is_chosen)

        def without_replay() -> tuple[Tensor, ...]:
            settled = first_overlooked(guesses)
            after = _moved(frontier, sums.before(guesses, [settled]))
            return settled, after, tf.zeros([0, 2], tf.int32)

        def with_replay() -> tuple[Tensor, ...]:
            starts, ends = take(parts.starts, chosen), take(parts.ends, chosen)
            bids = find_bids(self._lattice, self._scores, units, starts, ends)

            def again(
                rounds: Tensor, steady: Tensor, totals: Tensor, entries: Tensor, *_: Tensor
            ) -> tuple:
                exits, wins = replay(bids, entries, ends - starts)
                totals = sums.corrected(chosen, sums.after(totals, chosen), exits[0])
                exits = tf.concat([frontier, exits], 1)
                new = _moved(exits[:, :-1], sums.before(totals, chosen))
                steady = _first(tf.reduce_any(tf.not_equal(new, entries), 0))
                return rounds + 1, steady, totals, new, exits, wins

            def unsettled(rounds: Tensor, steady: Tensor, *_: Tensor) -> Tensor:
                return (rounds < _MAX_ROUNDS) & (steady < tf.size(chosen))

            # The first guess reuses the window's frontier. In a run of one character it often fits.
            entries = _moved(frontier, sums.before(guesses, chosen))
            state = (0, 0, guesses, entries, entries, tf.zeros([0], tf.bool))
            _, steady, totals, _, exits, wins = loop(unsettled, again, state)

            settled = tf.minimum(
                take(tf.concat([chosen, [count]], 0), steady), first_overlooked(totals)
            )
            lanes = arrays.count_below(chosen, [settled])
            after = _moved(tf.gather(exits, lanes, axis=1), sums.before(totals, [settled]))
            kept = positions(take(wins, bids.cells) & (bids.lanes < lanes))
            return settled, after, take(tf.stack([bids.lasts, bids.pieces], 1), kept)

        return branch(tf.size(chosen) > 0, with_replay, without_replay)


class _Sums:
    """The running scores through a window, rounded as the reference's loop rounds them."""

    def __init__(self, parts: _Parts, gains: Tensor, entry: Tensor) -> None:
        first, lengths = parts.starts[0], parts.ends - parts.starts
        # The slot that holds the score before each part, and after the last.
        self._bounds = arrays.splits_of(lengths + 2)
        slots, _ = arrays.ranges(self._bounds[:-1] + 1, self._bounds[1:] - 1)
        row_ends = take(self._bounds, positions(parts.ends_row) + 1)
        absorbing = tf.fill(tf.shape(row_ends), _ABSORBING)
        self._addends = arrays.place(
            tf.concat([entry, gains[first : parts.ends[-1]], absorbing, -absorbing], 0),
            tf.concat([[0], slots, row_ends - 1, row_ends], 0),
            self._bounds[-1] + 1,
        )

    def corrected(self, parts: Tensor, old: Tensor, new: Tensor) -> Tensor:
        """The sum at every slot, with `new` in place of `old` after each of `parts`."""
        at = take(self._bounds, parts + 1)
        corrections = arrays.place(
            tf.concat([-old, new], 0), tf.concat([at - 1, at], 0), tf.size(self._addends)
        )
        return sums_in_order(self._addends + corrections)

    def before(self, totals: Tensor, parts: Tensor) -> Tensor:
        return take(totals, take(self._bounds, parts))

    def after(self, totals: Tensor, parts: Tensor) -> Tensor:
        """The sum after each part's gains, and before its corrections."""
        return take(totals, take(self._bounds, parts + 1) - 2)


def _parts_of(units: Units, margins: Tensor, word_splits: Tensor) -> _Parts:
    starts, ends = units.bounds[:-1], units.bounds[1:]
    splits, bounds = tf.raw_ops.RaggedRange(
        starts=starts, limits=ends, deltas=_PART_UNITS, Tsplits=tf.int32
    )
    count = tf.size(bounds)
    margins = tf.where(ends - starts > _PART_UNITS, 0.0, margins)
    return _Parts(
        bounds,
        tf.concat([bounds, units.bounds[-1:]], 0)[1:],
        arrays.place(margins, splits[:-1], count),
        arrays.mask_at(take(splits, word_splits), count + 1)[1:],
    )


def _moved(frontiers: Tensor, scores: Tensor) -> Tensor:
    """Shifts each frontier so that its first entry is the one in `scores`.

    Between words, a frontier has no other finite entry, so there the shift is exact.
    """
    return tf.concat([[scores], frontiers[1:] + (scores - frontiers[0])], 0)


def _first(mask: Tensor) -> Tensor:
    """Where `mask` is first true, or its size."""
    return positions(tf.concat([mask, [True]], 0))[0]
