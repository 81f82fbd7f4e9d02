"""The offsets of the characters that a charsmap writes.

The reference pairs old and new characters in order, and gives any extra new characters the offset
of the last old one. It records a deletion on the new character before it, which has two effects. If
that character was an extra one, it takes the offset of the deleted character. If the row has no new
character yet, the deletion is lost, and all offsets of the row are that many characters too early.

old          ﬁ      ␁   x        ␁   x   y
new          f  i       x            x   y
aligned to   ﬁ  ␁       x            ␁   x
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, positions, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.normalizers.char_table import touches_previous
from keras_tokenize.text import Text
from keras_tokenize.text.edits import Edits, splice


class OriginTracker(tf.Module):
    def __init__(self, results: list[str]) -> None:
        """`results` is what each rule writes."""
        super().__init__()
        rows = [list(result) or [""] for result in results]
        self._chars = tf.constant([char for row in rows for char in row])
        self._splits = tf.constant(np.cumsum([0, *map(len, rows)], dtype=np.int32))
        self._deletes = tf.constant(np.array([not result for result in results]))

    def splice(self, text: Text, starts: Tensor, ends: Tensor, rules: Tensor) -> Text:
        """Replaces each span by its rule's result, in one edit per new character."""
        deletes, touches = take(self._deletes, rules), touches_previous(text, starts, ends)
        old_bytes, byte_splits = arrays.ranges(starts, ends)
        old_indices = positions(~take(text.inside_char, old_bytes))
        old_splits = arrays.count_below(old_indices, byte_splits)

        rows, splits = arrays.ranges(take(self._splits, rules), take(self._splits, rules + 1))
        spans = arrays.row_ids(splits)
        is_last = after(arrays.mask_at(splits, tf.size(rows)))
        paired = take(old_splits, spans) + arrays.ranges(0, arrays.lengths_of(splits))[0]
        limits = take(old_splits, spans + 1)
        takes_deletion = is_last & take(after(deletes & touches), spans)
        aligned = tf.minimum(paired, limits - tf.cast(~takes_deletion, tf.int32))

        at = take(starts, spans)
        edits = Edits(
            at,
            tf.where(is_last, take(ends, spans), at),
            take(self._chars, rows),
            take(old_bytes, take(old_indices, aligned)),
        )
        origin = _origin_after_lost_deletions(text, starts, ends, deletes, touches)
        return splice(Text(text.data, text.bounds, origin), edits)


def _origin_after_lost_deletions(
    text: Text, starts: Tensor, ends: Tensor, deletes: Tensor, touches: Tensor
) -> Tensor:
    opens_row = deletes & take(text.starts_row, starts)

    def shift() -> Tensor:
        extends = deletes & touches & before(deletes)
        firsts, lasts = positions(deletes & ~extends), positions(deletes & ~after(extends))
        leading = positions(take(opens_row, firsts))
        row_starts = take(starts, take(firsts, leading))
        last_bytes = take(ends, take(lasts, leading)) - 1
        numbers = tf.cumsum(tf.cast(~text.inside_char, tf.int32)) - 1
        lost = take(numbers, last_bytes) + 1 - take(numbers, row_starts)
        by_row = take(arrays.place(lost, row_starts, text.size + 1), text.bounds[:-1])
        numbers -= arrays.repeat(by_row, arrays.lengths_of(text.bounds))
        return take(text.origin, take(positions(~text.inside_char), tf.maximum(numbers, 0)))

    return only_if(tf.reduce_any(opens_row), shift, text.origin)
