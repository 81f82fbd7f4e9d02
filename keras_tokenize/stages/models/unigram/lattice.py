"""The forward pass of Viterbi, run on many stretches of units at once.

Each stretch is a *lane*, and each step handles one unit of every lane. Lanes are sorted longest
first, so the lanes that are still running are always the first few. A *slot* is one lane at one
step, and slots are stored step by step:

lane 0    a  b  c        step     0     1     2
lane 1    d  e           lanes    0 1   0 1   0
                         slots    a d   b e   c

Each step starts a *walker* at the root of the trie in every lane, carrying the lane's best score so
far, and moves all older walkers down the trie. A walker that reaches the end of a piece makes a
*bid*: its score plus the piece's. The highest bid in a lane wins the slot.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.arrays.chains import concat_list, empty_list, push
from keras_tokenize.arrays.filters import Keep, keep, keep_many
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import loop
from keras_tokenize.stages.models.unigram import grades
from keras_tokenize.stages.models.units import Units
from keras_tokenize.text.trie import SymbolTrie

_BINS = 24


class Schedule(NamedTuple):
    """The order in which lanes and their units are handled.

    Attributes:
        order: The numbers of the given lanes, longest first.
        units: The position of the unit in each slot.
        splits: Where each step's slots start, followed by the number of slots.
    """

    order: Tensor
    units: Tensor
    splits: Tensor


def schedule_lanes(starts: Tensor, lengths: Tensor) -> Schedule:
    # Sorting is slow. So lanes are put into a bin for each length, and only long ones are sorted.
    bins = tf.minimum(lengths, _BINS - 1)
    *short, long = tf.dynamic_partition(tf.range(tf.size(lengths)), bins, _BINS)
    long = take(long, tf.math.top_k(take(lengths, long), tf.size(long)).indices)
    order = tf.concat([long, *reversed(short)], 0)
    lengths = take(lengths, order)
    steps = tf.range(lengths[0])
    running = arrays.count_below(-lengths, -steps)
    lanes, splits = arrays.ranges(0, running)
    units = take(take(starts, order), lanes) + arrays.repeat(steps, running)
    return Schedule(order, units, splits)


class _Walkers(NamedTuple):
    """The walkers that are in the trie. Those that started last come first."""

    lanes: Tensor
    nodes: Tensor
    scores: Tensor


# Takes a step, its first slot and its number of lanes. Returns the scores of paths starting there.
_Entry = Callable[[Tensor, Tensor, Tensor], Tensor]
# Takes a step's walkers, their bids, each lane's bid for a single unit, and each lane's best bid.
# Returns what to keep of the step.
_Record = Callable[[_Walkers, Tensor, Tensor, Tensor], Tensor]


class Lattice(tf.Module):
    """Scores paths. Pieces are numbered by their place in the list that is given.

    The number `unknown` stands for a single unit that is no piece.
    """

    def __init__(
        self, symbols: np.ndarray, lengths: np.ndarray, scores: np.ndarray, unknown_score: float
    ) -> None:
        super().__init__()
        self._trie = SymbolTrie(symbols, lengths)
        self.max_length = int(lengths.max(initial=1))
        self.unknown = self._trie.root + 1
        # The root's entry serves every node that ends no piece.
        self.scores = tf.constant(np.append(scores, [-np.inf, unknown_score]))
        self.lengths = tf.constant(np.append(lengths, [0, 1]), tf.int32)

    def last_pieces(
        self, symbols: Tensor, schedule: Schedule, entry_scores: Tensor, graded: bool
    ) -> Tensor:
        """For each slot, the last piece of the best path that ends with the slot's unit.

        Args:
            symbols: The symbols of all units.
            schedule: The lanes.
            entry_scores: For each slot, the score of a path that starts there, or -inf.
            graded: Whether to pack each piece with the margin by which it won.
        """

        def winners(walkers: _Walkers, bids: Tensor, single: Tensor, best: Tensor) -> Tensor:
            # Among equal bids `place` keeps the last, whose walker started first.
            # Losers go to a spare place, which is cheaper than leaving them out.
            count = tf.size(best)
            places = tf.where(tf.equal(bids, take(best, walkers.lanes)), walkers.lanes, count)
            longer = tf.slice(arrays.place(walkers.nodes, places, count + 1, -1), [0], [count])
            if not graded:
                return longer
            is_winner = tf.equal(walkers.nodes, take(longer, walkers.lanes))
            rivals = tf.math.unsorted_segment_max(
                bids, tf.where(is_winner, -1, walkers.lanes), count
            )
            second = tf.maximum(rivals, tf.where(longer >= 0, single, never))
            # The root's number stands for a single unit here, which leaves the sign bit free.
            margins = tf.maximum(best - second, 0)
            return grades.graded(tf.where(longer >= 0, longer, root), margins)

        def entry(step: Tensor, first: Tensor, count: Tensor) -> Tensor:
            return tf.slice(entry_scores, first, count)

        steps, never, root = tf.size(schedule.splits) - 1, np.float64(-np.inf), self._trie.root
        longer, singles = self._run(symbols, schedule, [], entry, winners, steps, tf.int32)
        if graded:
            return tf.where(
                tf.equal(grades.piece_of(longer), root), longer - root + singles, longer
            )
        return tf.where(longer >= 0, longer, singles)

    def pieces_at(self, units: Units, starts: Tensor) -> list[Tensor]:
        """Every piece that starts at one of `starts`, shortest first.

        Returns three vectors: the index into `starts`, the length minus one, and the piece.
        """
        root = self._trie.root

        def advance(depth: Tensor, walkers: Tensor, nodes: Tensor, found: Tensor) -> tuple:
            at = take(starts, walkers) + depth
            nodes = self._trie.step(nodes, take(units.symbols, at))
            is_piece = (nodes >= 0) & (nodes < root)
            pieces = tf.where(is_piece, nodes, self.unknown)
            rows = tf.stack([walkers, tf.fill(tf.shape(walkers), depth), pieces], 1)
            found = push(found, tf.gather_nd(rows, tf.where(is_piece | tf.equal(depth, 0))))
            moves = tf.where((nodes >= 0) & ~take(units.starts_word, at + 1))
            return depth + 1, tf.gather_nd(walkers, moves), tf.gather_nd(nodes, moves), found

        state = (0, tf.range(tf.size(starts)), tf.fill(tf.shape(starts), root), empty_list([-1, 3]))
        found = loop(lambda _, left, *__: tf.size(left) > 0, advance, state)[-1]
        return tf.unstack(concat_list(found, tf.int32, [-1, 3]), 3, axis=1)

    def transfers(self, symbols: Tensor, starts: Tensor, length: int, origin: float) -> Tensor:
        """For each lane, the best score that a path can gain between each way in and each way out.

        A path can enter at any of the lane's first `max_length` boundaries between units, and leave
        at any of its last `max_length`. Entry `[lane, i, j]` is for leaving at the ith and entering
        at the jth. Sums begin at `origin`, which affects only their rounding.
        """
        ways = self.max_length
        schedule = schedule_lanes(starts, tf.fill(tf.shape(starts), length))

        def entry(step: Tensor, first: Tensor, count: Tensor) -> Tensor:
            return tf.one_hot(step, ways, origin, -np.inf, dtype=tf.float64)

        exits, _ = self._run(symbols, schedule, [ways], entry, lambda *r: r[-1], ways, tf.float64)
        by_lane = tf.transpose(tf.reshape(exits, [ways, -1, ways]) - origin, [1, 0, 2])
        return take(by_lane, tf.math.invert_permutation(schedule.order))

    def _run(
        self,
        symbols: Tensor,
        schedule: Schedule,
        score_shape: list[int],
        entry: _Entry,
        record: _Record,
        recorded_steps: Tensor,
        record_type: tf.DType,
    ) -> tuple[Tensor, Tensor]:
        """Runs all steps.

        Returns what `record` kept of the last `recorded_steps` steps, end to end, and for each slot
        the piece that its unit is by itself.
        """
        root = self._trie.root
        counts = tf.expand_dims(arrays.lengths_of(schedule.splits), 1)
        steps = tf.size(counts)
        symbols = take(symbols, schedule.units)
        # Pieces of one unit need no walker, so they are scored here, all at once.
        first_nodes = self._trie.step(root, symbols)
        singles = tf.where((first_nodes >= 0) & (first_nodes < root), first_nodes, self.unknown)
        scores = tf.reshape(self.scores, [-1] + [1] * len(score_shape))
        single_scores = take(scores, singles)
        # The walkers of a lane that has ended read past their step, and are then dropped.
        symbols = tf.concat([symbols, tf.zeros(counts[0], tf.int64)], 0)
        all_lanes = tf.range(counts[0, 0])

        def advance(
            keep: Keep, step: Tensor, first: Tensor, best: Tensor, old: _Walkers, records: Tensor
        ) -> tuple[Tensor, ...]:
            count = take(counts, step)
            running, slots = tf.squeeze(count, 0), (first, count)
            nodes = self._trie.step(old.nodes, take(symbols, old.lanes + first))
            moves = (nodes >= 0) & (old.lanes < running)
            moved = _Walkers(*keep(moves, old.lanes, nodes, old.scores))
            bids = moved.scores + take(scores, tf.minimum(moved.nodes, root))

            so_far = tf.maximum(_rows(best, [0], count), entry(step, first, count))
            single = so_far + _rows(single_scores, *slots)
            best = tf.maximum(single, tf.math.unsorted_segment_max(bids, moved.lanes, running))
            records = tf.raw_ops.TensorListSetItem(
                input_handle=records,
                index=tf.maximum(step - unrecorded_steps, 0),
                item=record(moved, bids, single, best),
            )
            new = (_rows(all_lanes, [0], count), _rows(first_nodes, *slots), so_far)
            walkers = _Walkers(*(tf.concat(pair, 0) for pair in zip(new, moved, strict=True)))
            return step + 1, first + count, best, walkers, records

        unrecorded_steps = steps - recorded_steps
        shape = [-1, *score_shape]
        records = tf.raw_ops.TensorListReserve(
            element_shape=shape, num_elements=recorded_steps, element_dtype=record_type
        )
        unreached = tf.fill([counts[0, 0], *score_shape], np.float64(-np.inf))
        nobody = _Walkers(all_lanes[:0], all_lanes[:0], unreached[:0])
        state = (0, tf.constant([0]), unreached, nobody, records)
        if not score_shape:
            # A step has about three walkers for each lane.
            is_busy = tf.broadcast_to(routes.counted_filter(3 * counts), tf.shape(counts))
            busy_steps = tf.reduce_sum(tf.cast(is_busy, tf.int32))
            state = loop(lambda step, *_: step < busy_steps, partial(advance, keep_many), state)
        records = loop(lambda step, *_: step < steps, partial(advance, keep), state)[-1]
        return concat_list(records, record_type, shape), singles


def _rows(values: Tensor, first: Tensor, count: Tensor) -> Tensor:
    """`values[first : first + count]`. The bounds are vectors of size 1, which saves ops."""
    if values.shape.rank == 1:
        return tf.slice(values, first, count)
    return tf.ensure_shape(tf.strided_slice(values, first, first + count), [None, None])
