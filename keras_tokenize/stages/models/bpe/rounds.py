"""The merge loop. Each round fires every merge that no earlier merge can spoil.

A merge's *time* is its place in the order of firing. With the merges 1: c+d, 2: b+cd and 3: a+b,
`a+b` is earlier than the pairs beside it, and yet it must wait:

    symbols          a    b    c    d
    time               3    -    1         when the pair merges
    from_right         3    2    1         when its left symbol can first be taken from the right
    fires              0    0    1         3 is later than the 2 beside it

The loop works on *cells*. A cell is an int64 that holds a symbol's position in its high half, then
a flag for the start of a word, then the symbol. So one gather moves all three.
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, take
from keras_tokenize.arrays.filters import keep, keep_many
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import loop, only_if
from keras_tokenize.stages.models.bpe.merge_order import (
    FIELD_BITS,
    MERGE_SHIFT,
    NO_ENTRY,
    NO_MERGE,
    TANGLED,
    MergeOrder,
)
from keras_tokenize.stages.models.bpe.windows import Window

_STARTS_WORD = 1 << 22
_SYMBOL = _STARTS_WORD - 1
_LEFT_SHIFT = 42  # Shifting a cell left by this leaves only its symbol.
# How often the bounds are tightened. With fewer, random text takes many more rounds.
_REFINEMENTS = 2


class MergeRounds(tf.Module):
    def __init__(self, order: MergeOrder) -> None:
        super().__init__()
        keys = (order.lefts << _LEFT_SHIFT) | order.rights
        self._entries = StaticTable(keys, order.entries, NO_ENTRY)
        self._ids = tf.constant(order.ids, tf.int32)
        self._units, self._unit_entries = order.merging_units, _unit_entries(order)
        self._priorities: Tensor = (
            None if order.priorities is None else tf.constant(order.priorities)
        )

    def __call__(self, symbols: Tensor, at: Tensor, starts_word: Tensor) -> tuple[Tensor, Tensor]:
        """The ids after merging, and for each the `at` of its first symbol. `at` ascends."""
        flags = tf.cast(starts_word, tf.int64) * _STARTS_WORD
        cells = tf.bitwise.left_shift(tf.cast(at, tf.int64), 32) | flags | symbols
        in_windows = tf.convert_to_tensor(routes.merge_windows(tf.size(cells)))
        opening = only_if(in_windows, lambda: Window.first(cells).of(cells), cells)
        first = (cells[:0], *self._look_up_units(opening))
        are_many = in_windows | _can_merge(first[-1]) & routes.counted_filter(tf.size(cells))
        done, *state = only_if(
            are_many, lambda: self._large_rounds(cells, in_windows, first), first
        )
        cells = loop(lambda *state: _can_merge(state[2]), self._small_step, tuple(state))[0]
        cells = only_if(tf.size(done) > 0, lambda: _in_order(tf.concat([done, cells], 0)), cells)
        return take(self._ids, cells & _SYMBOL), tf.cast(_position(cells), tf.int32)

    def _large_rounds(
        self, cells: Tensor, in_windows: Tensor, first: tuple[Tensor, ...]
    ) -> tuple[Tensor, ...]:
        """Runs `_large_step` while there are many cells. Windows are merged to the end."""
        empty = first[0]

        def goes_on(done: Tensor, cells: Tensor, entries: Tensor, lowest: Tensor) -> Tensor:
            return _can_merge(lowest) & (in_windows | routes.counted_filter(tf.size(cells)))

        def opened(window: Window) -> tuple[Tensor, ...]:
            return empty, *self._look_up_units(_opening_word(window.of(cells)))

        def step(_: Tensor, window: Window, state: tuple[Tensor, ...]) -> tuple:
            state = loop(goes_on, self._large_step, state)

            def advance() -> tuple:
                merged = _in_order(tf.concat(state[:2], 0)) & ~_STARTS_WORD
                following = window.following(cells, merged)
                is_due = following.start < tf.size(cells)
                result = (empty, following.settled, *state[2:])
                return is_due, following, only_if(is_due, lambda: opened(following), result)

            return only_if(in_windows, advance, (False, window, state))

        return loop(lambda is_due, *_: is_due, step, (True, Window.first(cells), first))[-1]

    def _small_step(self, cells: Tensor, entries: Tensor, lowest: Tensor) -> tuple[Tensor, ...]:
        cells, stays, _ = self._round(cells, entries, lowest)
        return self._look_up(*keep(stays, cells))

    def _large_step(
        self, done: Tensor, cells: Tensor, entries: Tensor, lowest: Tensor
    ) -> tuple[Tensor, ...]:
        """A round for many cells. If enough of them can never merge again, those move to `done`."""
        cells, stays, is_final = self._round(cells, entries, lowest)

        def set_aside() -> tuple[Tensor, ...]:
            flags = tf.cast(before(is_final), tf.int64) * _STARTS_WORD
            finished = tf.concat([done, *keep_many(is_final, cells)], 0)
            return finished, cells | flags, stays & ~is_final

        are_enough = routes.finished_symbols(
            tf.reduce_sum(tf.cast(is_final, tf.int32), 0), tf.size(cells)
        )
        finished, left, staying = only_if(are_enough, set_aside, (done, cells, stays))
        return finished, *self._look_up(*keep_many(staying, left))

    def _look_up_units(self, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """`_look_up` for the first round, when all symbols are units and fit a square table."""
        if self._units is None or self._unit_entries is None:
            return self._look_up(cells)
        last = len(self._units)
        numbers = tf.cast(cells, tf.int32) - self._units.start
        lefts, rights = tf.minimum(numbers & _SYMBOL, last), tf.minimum(after(numbers), last)
        entries = take(self._unit_entries, lefts * (last + 1) + rights)
        return cells, entries, tf.reduce_min(entries, 0)

    def _look_up(self, cells: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns the cells, the table entry of each cell and the next, and the lowest entry.

        The flag for the start of a word is part of the key. No entry has it, so no pair spans two
        words.
        """
        right = after(cells) & (_STARTS_WORD | _SYMBOL)
        entries = self._entries.lookup(tf.bitwise.left_shift(cells, _LEFT_SHIFT) | right)
        return cells, entries, tf.reduce_min(entries, 0)

    def _round(self, cells: Tensor, entries: Tensor, lowest: Tensor) -> tuple[Tensor, ...]:
        """Fires one round of merges.

        Returns the cells, with each product in the place of its left part, a mask of the cells that
        stay, and a mask of those that can never merge again.
        """
        merges = tf.bitwise.right_shift(entries, MERGE_SHIFT)
        safe, is_final = _safe_merges(tf.cast(merges, tf.int32), entries, tf.equal(entries, lowest))
        fires = safe
        if self._priorities is not None:
            is_tangled = entries & TANGLED > 0
            fires = only_if(
                tf.reduce_any(is_tangled, 0),
                lambda: tf.where(is_tangled, self._is_next(cells, merges, is_tangled), safe),
                safe,
            )
        cells += (merges - (cells & _SYMBOL)) * tf.cast(fires, tf.int64)
        return cells, before(~fires), is_final

    def _is_next(self, cells: Tensor, merges: Tensor, is_tangled: Tensor) -> Tensor:
        """In each word that holds a tangled merge, the pair that plain BPE merges next."""
        bounds = _closed(arrays.positions(cells & _STARTS_WORD > 0), cells)
        tangled_words = take(arrays.row_ids(bounds), arrays.positions(is_tangled))
        words = arrays.positions(arrays.mask_at(tangled_words, tf.size(bounds)))
        at, splits = arrays.ranges(take(bounds, words), take(bounds, words + 1))
        last = self._priorities.shape[0] - 1
        priorities = take(self._priorities, tf.minimum(take(merges, at), last))
        keys = tf.bitwise.left_shift(priorities, 32) + tf.cast(at, tf.int64)
        best = tf.math.unsorted_segment_min(keys, arrays.row_ids(splits), tf.size(words))
        return arrays.mask_at(tf.cast(best, tf.int32), tf.size(cells))


def _unit_entries(order: MergeOrder) -> Tensor | None:
    """The entries of all pairs of merging units, and a last row and column for any other."""
    units = order.merging_units
    if units is None or not routes.square_table(len(units)):
        return None
    table = np.full((len(units) + 1,) * 2, NO_ENTRY)
    at = np.flatnonzero((order.lefts >= units.start) & (order.rights >= units.start))
    table[order.lefts[at] - units.start, order.rights[at] - units.start] = order.entries[at]
    return arrays.constant(table.ravel())


def _safe_merges(times: Tensor, entries: Tensor, is_lowest: Tensor) -> tuple[Tensor, Tensor]:
    """Returns a mask of the pairs that may merge now, and a mask of the symbols that never can.

    A pair may merge if no neighbour can take either of its symbols before the pair's own time.
    """
    from_left = tf.cast(tf.bitwise.right_shift(entries, FIELD_BITS), tf.int32) & NO_MERGE
    from_right = tf.cast(entries, tf.int32) & NO_MERGE
    # A neighbour has to grow before it can take a symbol, and may be taken itself before that.
    left_bound, right_bound = before(from_left), after(from_right)
    for _ in range(_REFINEMENTS):
        left_bound = before(_clip(left_bound, from_left, times))
        own_right_bound = _clip(right_bound, from_right, times)
        right_bound = after(own_right_bound)
    is_final = tf.equal(tf.minimum(left_bound, own_right_bound), NO_MERGE)
    left_is_safe, right_is_safe = times < left_bound, times <= right_bound
    repeats = tf.equal(times, before(times)) & (times < NO_MERGE)
    safe = ((left_is_safe & right_is_safe) | is_lowest) & ~repeats

    def alternate() -> Tensor:
        """In a run of one pair, such as `=====`, every other pair fires, from the first."""
        at = arrays.positions(repeats)
        begins = arrays.positions(at - before(at) != 1)
        heads = arrays.repeat(take(at, begins) - 1, arrays.lengths_of(_closed(begins, at)))
        in_step = tf.equal((at - heads) & 1, 0) & take(left_is_safe | is_lowest, heads)
        in_run = arrays.place(in_step, at, tf.size(times), False)
        return safe | (in_run & (right_is_safe | is_lowest))

    # Only long runs need this. A short one finishes at most one round later without it.
    return only_if(tf.reduce_any(repeats & before(repeats, 2), 0), alternate, safe), is_final


def _in_order(cells: Tensor) -> Tensor:
    at = _position(cells)
    at -= tf.reduce_min(at, 0)
    spread = arrays.place(cells, at, tf.reduce_max(at, 0) + 1, -1)
    return keep_many(spread >= 0, spread)[0]


def _opening_word(cells: Tensor) -> Tensor:
    """Makes the first cell start a word, so that the last is not paired with it."""
    return tf.concat([cells[:1] | _STARTS_WORD, cells[1:]], 0)


def _can_merge(lowest_entry: Tensor) -> Tensor:
    return lowest_entry < NO_MERGE << MERGE_SHIFT


def _closed(starts: Tensor, values: Tensor) -> Tensor:
    return tf.concat([starts, [tf.size(values)]], 0)


def _clip(values: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return tf.raw_ops.ClipByValue(t=values, clip_value_min=low, clip_value_max=high)


def _position(cells: Tensor) -> Tensor:
    return tf.bitwise.right_shift(cells, 32)
