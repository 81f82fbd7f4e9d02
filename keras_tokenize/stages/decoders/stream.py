"""A step of a generation, in time that does not grow with the row.

A row is decoded from a few ids before its new ones, once without the new ids and once with them.
The difference is the new text. Most often each row has one new id, whose text is simply looked up.

ids     "Say"  " hi"  " F0 9F"  "98 80"      the last id is new, and the one before is an anchor
old                   " "
new                   " 😀"                  piece  "😀"
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.runtime.flow import branch, loop, only_if
from keras_tokenize.stages.decoders.decoder import Decoder
from keras_tokenize.stages.decoders.token_table import UnknownIds


class Stream:
    """Calling it gives each row's new text, and the row's next `emitted`.

    An `emitted` below zero is `~(2 * ids that were read + whether the row was final)`. Any other is
    a number of bytes to leave out at the start of the row's text. Silent ids at a row's start are
    not counted, because padding on the left may change its width between steps.
    """

    def __init__(
        self, decoder: Decoder, skip_special_tokens: bool, unknown_ids: UnknownIds
    ) -> None:
        self._decoder, self._unknown_ids = decoder, unknown_ids
        self._skips = skip_special_tokens
        with tf.init_scope(), tf.device("/CPU:0"):
            anchors, known = decoder.anchors(), decoder.known_ids
            is_ordinary, is_special = known.ordinary_and_special()
            is_shown = is_ordinary | (is_special & (not skip_special_tokens))
            self._needed = anchors.needed
            # As in `known`, the first and the last entry stand for all ids that are out of range.
            is_anchor = np.pad(anchors.mask[: known.size], 1) & is_shown
            self._is_anchor = arrays.constant(is_anchor, np.int32)
            self._is_plain = arrays.constant(np.pad(anchors.is_plain[: known.size], 1) & is_shown)
            self._texts = decoder.table.whole().strings()[: known.size]
            self._has_plain_ids = anchors.is_plain.any()
            is_silent = np.pad(anchors.is_silent[: known.size], 1) & is_shown
            is_silent |= is_special & skip_special_tokens
            is_silent |= ~(is_ordinary | is_special) & (unknown_ids == "skip")
            self._has_silent_ids = is_silent.any()
            self._adds_text = arrays.constant(~is_silent)

    def __call__(
        self, splits: Tensor, ids: Tensor, emitted: Tensor, final: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`ids` may have any integer type. `emitted` and `final` have one entry, or one a row."""
        floors, ends = splits[:-1], splits[1:]
        emitted = tf.broadcast_to(emitted, tf.shape(ends))
        firsts = self._first_text(ids, floors, ends) if self._has_silent_ids else floors

        def decoded() -> tuple[Tensor, Tensor]:
            finals = tf.broadcast_to(final, tf.shape(ends))
            return self._decoded(floors, firsts, ends, ids, emitted, finals)

        def last_two_are_plain() -> Tensor:
            at = tf.expand_dims(ends, 1) - [2, 1]
            return tf.reduce_all(self._look_up(self._is_plain, ids, at), [0, 1])

        if not self._has_plain_ids:
            return decoded()
        has_one_new_id = tf.equal(emitted, ~((ends - firsts - 1) * 2)) & (emitted < ~0) & ~final
        return branch(
            only_if(tf.reduce_all(has_one_new_id, 0), last_two_are_plain, False),
            lambda: (take(self._texts, _ids_at(ids, ends - 1)), emitted - 2),
            decoded,
        )

    def _decoded(
        self,
        floors: Tensor,
        firsts: Tensor,
        ends: Tensor,
        ids: Tensor,
        emitted: Tensor,
        final: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Rows span from `floors` to `ends`, and `emitted` counts their ids from `firsts`."""
        cursors = tf.maximum(~emitted, 0)
        was_final = tf.cast(cursors & 1, tf.bool)
        read = firsts + tf.minimum(tf.bitwise.right_shift(cursors, 1), ends - firsts)

        stops = ends
        if self._has_silent_ids:
            stops = self._after_last_text(ids, read, ends)
            # A finished row is often filled up with silent ids, which need no looking back.
            floors = tf.where(was_final & tf.equal(stops, read), read, floors)
            # Until a row stays final, they may be padding that the next ids overwrite.
            ends = tf.where(was_final & final, ends, stops)
        starts = self._context_starts(ids, floors, read)
        at, bounds = arrays.ranges(tf.concat([starts, starts], 0), tf.concat([read, stops], 0))
        texts = self._decoder.settled(
            _ids_at(ids, at),
            bounds,
            self._skips,
            ~tf.concat([was_final, final], 0),
            self._unknown_ids,
        )
        old_sizes, sizes = tf.split(tf.strings.length(texts), 2)
        done = old_sizes + tf.maximum(emitted, 0)
        pieces = tf.strings.substr(texts[tf.size(sizes) :], tf.minimum(done, sizes), sizes)
        cursors = tf.maximum(cursors, (ends - firsts) * 2 + tf.cast(final, tf.int32))
        # A row keeps its place until its settled text has caught up with what was handed out.
        return pieces, tf.where(done > sizes, emitted, ~cursors)

    def _first_text(self, ids: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """Where each span starts without its opening silent ids."""

        def advance(_: Tensor, width: Tensor, starts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            stops = starts + tf.minimum(width, ends - starts)
            kept = self._with_text(ids, starts, stops)
            found = take(tf.concat([kept, [tf.size(ids)]], 0), arrays.count_below(kept, starts))
            goes_on = tf.reduce_any((found >= stops) & (stops < ends), 0)
            return goes_on, width * 2, tf.minimum(found, stops)

        return loop(lambda goes_on, *_: goes_on, advance, (True, 2, starts))[-1]

    def _with_text(self, ids: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """The positions of the ids in these spans that are not silent."""
        at, _ = arrays.ranges(starts, ends)
        return take(at, positions(self._look_up(self._adds_text, ids, at)))

    def _after_last_text(self, ids: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """Where each span ends without its closing silent ids."""
        kept = self._with_text(ids, starts, ends)
        return tf.maximum(
            take(tf.concat([[0], kept + 1], 0), arrays.count_below(kept, ends)), starts
        )

    def _context_starts(self, ids: Tensor, floors: Tensor, ends: Tensor) -> Tensor:
        """For each span, a start that leaves it enough anchors, or else its floor."""

        def widen(_: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
            at, bounds = arrays.ranges(starts, ends)
            totals = take(arrays.splits_of(self._look_up(self._is_anchor, ids, at)), bounds)
            is_short = (arrays.lengths_of(totals) < self._needed) & (starts > floors)
            further = tf.maximum(starts - (ends - starts) * 3, floors)
            return tf.reduce_any(is_short, 0), tf.where(is_short, further, starts)

        nearest = tf.maximum(ends - self._needed, floors)
        return loop(lambda any_short, _: any_short, widen, (True, nearest))[1]

    def _look_up(self, table: Tensor, ids: Tensor, at: Tensor) -> Tensor:
        return take(table, self._decoder.known_ids.clipped(_ids_at(ids, at)) + 1)


def _ids_at(ids: Tensor, at: Tensor) -> Tensor:
    return tf.cast(take(ids, at), tf.int64)
