"""Finds the paths of `sentencepiece`, which keeps one float32 score from the start of a text.

Float32 rounding can change a word's own split only if the word is *fragile*: if its path wins by
less than the rounding error at its running score, or if `sentencepiece` may reset that score in it.
The work is done on *parts*. A short word is one part, and a long word is many fragile parts.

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
PART_UNITS = 32
_WINDOW_CELLS = 1 << 19
_MAX_ROUNDS = 12


class Suspects(NamedTuple):
    """The words that may be fragile. The *gap* of each is the words since the last, in its row.

    Attributes:
        units: The units of these words.
        pieces: The pieces of each word's own best path, end to end.
        margins: For each word, the smallest margin by which one of its pieces won.
        gap_pieces: The pieces of all gaps.
        gap_splits: Where each word's gap starts among them.
        ends_row: Whether each word is the last suspect of its row.
    """

    units: Units
    pieces: Tensor
    margins: Tensor
    gap_pieces: Tensor
    gap_splits: Tensor
    ends_row: Tensor


class _Parts(NamedTuple):
    """Words, or stretches of long words.

    Attributes:
        starts: Each part's first unit.
        ends: The unit just past each part.
        margins: The smallest margin by which a piece on the part's path won.
        slots: Where the part's addends start.
        next_slots: Where those of the next part start.
    """

    starts: Tensor
    ends: Tensor
    margins: Tensor
    slots: Tensor
    next_slots: Tensor


class Rounding(tf.Module):
    def __init__(self, lattice: Lattice) -> None:
        super().__init__()
        self._lattice = lattice
        self._scores = tf.cast(lattice.scores, tf.float32)
        scores = self._scores.numpy()
        self._max_gain = float(np.abs(scores[np.isfinite(scores)]).max())
        self._window_units = _WINDOW_CELLS // max(lattice.max_length, 16)

    def last_pieces(self, suspects: Suspects) -> Tensor:
        """For each unit that ends a piece of a final path, that piece."""
        units, pieces = suspects.units, suspects.pieces
        count = tf.size(units.symbols)
        lasts = tf.cumsum(take(self._lattice.lengths, pieces)) - 1
        gains = arrays.place(take(self._scores, pieces), lasts, count)
        gap_gains = take(self._scores, suspects.gap_pieces)
        parts, addends = _lay_out(suspects, _part_starts(units, lasts), gains, gap_gains)

        def advance(first: Tensor, span: Tensor, frontier: Tensor, found: Tensor) -> tuple:
            start = take(parts.starts, first)
            stop = arrays.count_below(parts.starts, [start + span])[0]
            window = _Parts(*(column[first:stop] for column in parts))
            settled, frontier, wins = self._settle(units, addends, window, frontier)
            # Work on parts that did not settle is wasted, so the window shrinks when few settle.
            span = tf.minimum(4 * (take(window.ends, settled - 1) - start), self._window_units)
            return first + settled, span, frontier, chains.push(found, wins)

        found = chains.push(chains.empty_list([-1, 2]), tf.stack([lasts, pieces], 1))
        opening = sums_in_order(addends[: parts.slots[0]])[-1]
        frontier = tf.one_hot([0], self._lattice.max_length, opening, -np.inf, axis=0)
        state = (0, self._window_units, frontier, found)
        found = loop(lambda first, *_: first < tf.size(parts.starts), advance, state)[-1]
        lasts, pieces = tf.unstack(chains.concat_list(found, tf.int32, [-1, 2]), 2, axis=1)
        # Other units get a piece of length 1, since no piece may reach back out of its word.
        return arrays.place(pieces, lasts, count, self._lattice.unknown)

    def limits(self, lengths: Tensor, magnitudes: Tensor) -> tuple[Tensor, Tensor]:
        """For parts that start at such scores: what rounding can overturn, and if a reset may come.

        Each unit adds an error of at most half a float32 step to each of two rival bids.
        """
        steps = tf.cast(lengths + 1, tf.float32)
        reach = magnitudes + steps * self._max_gain
        return steps * tf.minimum(reach, RESET) * 2.0**-23, reach >= RESET - 1

    def _is_fragile(self, parts: _Parts, magnitudes: Tensor) -> Tensor:
        errors, may_reset = self.limits(parts.ends - parts.starts, magnitudes)
        return (parts.margins <= errors) | may_reset

    def _settle(
        self, units: Units, addends: Tensor, parts: _Parts, frontier: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Makes the first parts of a window exact, and always at least one.

        Returns how many parts are exact, the frontier after them, and the winning bids of the
        replayed ones as rows of (last unit, piece).
        """
        count = tf.size(parts.starts)
        sums = _Sums(parts, addends, frontier[0])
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

    def __init__(self, parts: _Parts, addends: Tensor, entry: Tensor) -> None:
        first, stop = parts.slots[0], parts.next_slots[-1]
        self._addends = tf.concat([entry, addends[first:stop]], 0)
        # The slots that hold the score before each part and after the last, and after its gains.
        self._befores = tf.concat([parts.slots, [stop]], 0) - first
        self._afters = self._befores[:-1] + parts.ends - parts.starts

    def corrected(self, parts: Tensor, old: Tensor, new: Tensor) -> Tensor:
        """The sum at every slot, with `new` in place of `old` after each of `parts`."""
        at = take(self._afters, parts)
        corrections = arrays.place(
            tf.concat([-old, new], 0), tf.concat([at + 1, at + 2], 0), tf.size(self._addends)
        )
        return sums_in_order(self._addends + corrections)

    def before(self, totals: Tensor, parts: Tensor) -> Tensor:
        return take(totals, take(self._befores, parts))

    def after(self, totals: Tensor, parts: Tensor) -> Tensor:
        """The sum after each part's gains, and before its corrections."""
        return take(totals, take(self._afters, parts))


def _part_starts(units: Units, lasts: Tensor) -> Tensor:
    """Cuts long words between the pieces that end at `lasts`, about every `PART_UNITS` units.

    In a run of one character, frontiers repeat with the run's best piece. Parts that start in step
    with it all have the same frontier, so the first guess fits them.
    """
    _, marks = tf.raw_ops.RaggedRange(
        starts=units.bounds[:-1], limits=units.bounds[1:], deltas=PART_UNITS, Tsplits=tf.int32
    )
    firsts = tf.concat([[0], lasts + 1], 0)
    owners = tf.cumsum(arrays.place(1, firsts[1:], firsts[-1] + 1))
    return positions(arrays.mask_at(take(firsts, take(owners, marks)), firsts[-1]))


def _lay_out(
    suspects: Suspects, starts: Tensor, gains: Tensor, gap_gains: Tensor
) -> tuple[_Parts, Tensor]:
    """The parts, and the addends: a 0, then each part's gap, gains and two corrections."""
    bounds, gap_splits = suspects.units.bounds, suspects.gap_splits
    splits = positions(take(suspects.units.starts_word, tf.concat([starts, bounds[-1:]], 0)))
    count, firsts = tf.size(starts), splits[:-1]
    ends = tf.concat([starts[1:], bounds[-1:]], 0)
    gaps = arrays.lengths_of(gap_splits)
    slots = starts + 2 * tf.range(count) + tf.cumsum(arrays.place(gaps, firsts, count)) + 1
    corrections = slots + ends - starts
    size = corrections[-1] + 2

    word_slots = take(slots, firsts)
    row_ends = take(corrections, take(splits, positions(suspects.ends_row) + 1) - 1)
    absorbing = tf.fill(tf.shape(row_ends), _ABSORBING)
    targets = [
        arrays.ranges(word_slots - gaps, word_slots)[0],
        arrays.ranges(slots, corrections)[0],
        row_ends,
        row_ends + 1,
    ]
    addends = tf.concat([gap_gains, gains, absorbing, -absorbing], 0)
    margins = tf.where(arrays.lengths_of(bounds) > PART_UNITS, 0.0, suspects.margins)
    parts = _Parts(
        starts, ends, arrays.place(margins, firsts, count), slots, tf.concat([slots[1:], [size]], 0)
    )
    return parts, arrays.place(addends, tf.concat(targets, 0), size)


def _moved(frontiers: Tensor, scores: Tensor) -> Tensor:
    """Shifts each frontier so that its first entry is the one in `scores`.

    Between words, a frontier has no other finite entry, so there the shift is exact.
    """
    return tf.concat([[scores], frontiers[1:] + (scores - frontiers[0])], 0)


def _first(mask: Tensor) -> Tensor:
    """Where `mask` is first true, or its size."""
    return positions(tf.concat([mask, [True]], 0))[0]
