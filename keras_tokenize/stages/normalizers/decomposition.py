"""The canonical order of decomposed characters, and their offsets.

The reference does not track which character a mark came from. It gives the first part of each
decomposition the weight 1 and the other parts 0, and the weights move with the parts when they are
sorted. Each result then uses up as many old characters as it weighs, and takes the offset of the
first of them. A result that weighs nothing takes the offset of the last character used.

old          é         ◌̣
decomposed   e   ◌́    ◌̣
weights      1   0     1
sorted       e   ◌̣    ◌́
weights      1   1     0
aligned to   é   ◌̣    ◌̣
"""

from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, positions, take
from keras_tokenize.runtime.flow import branch
from keras_tokenize.stages.normalizers.char_table import touches_previous
from keras_tokenize.text import Chars, Text
from keras_tokenize.text.edits import Edits


class Slots(NamedTuple):
    """The places that the sorted parts are written to, one for each part.

    A *stretch* is a run of old characters that touch. Parts move only within their stretch.

    Attributes:
        starts: For each slot, where its old character starts.
        opens: Whether each slot is the first of its stretch.
        stretch_ends: For each stretch, where it stops.
    """

    starts: Tensor
    opens: Tensor
    stretch_ends: Tensor

    def keep(self, indices: Tensor) -> "Slots":
        """Some of the slots, which must include the first of each stretch."""
        return Slots(take(self.starts, indices), take(self.opens, indices), self.stretch_ends)

    def edits(self, strings: Tensor, sources: Tensor | None) -> Edits:
        closes = after(self.opens)
        stretch_ends = arrays.place(self.stretch_ends, positions(closes), tf.size(closes))
        ends = tf.where(closes, stretch_ends, after(self.starts))
        return Edits(self.starts, ends, strings, sources)


def expand(text: Text, chars: Chars, entries: Tensor, splits: Tensor) -> tuple[Tensor, Slots]:
    """Looks up the parts of each character, and gives each part a slot.

    `splits` says which rows of a table of parts belong to each entry. Returns those rows for
    `entries`, end to end, and the slots.
    """
    rows, char_splits = arrays.ranges(take(splits, entries), take(splits, entries + 1))
    ends = chars.at + chars.lengths
    opens = ~touches_previous(text, chars.at, ends)
    return rows, Slots(
        arrays.repeat(chars.at, arrays.lengths_of(char_splits)),
        arrays.mask_at(take(char_splits, positions(opens)), tf.size(rows)),
        take(ends, positions(after(opens))),
    )


def canonical_order(classes: Tensor, slots: Slots) -> Tensor:
    """For each slot, the index of the part that belongs there. A negative class never moves."""
    size, marks = tf.size(classes), positions(classes > 0)
    runs = tf.cumsum(tf.cast(tf.equal(classes, 0) | slots.opens, tf.int32))
    keys = tf.cast(take(runs, marks), tf.int64) * 256 + tf.cast(take(classes, marks), tf.int64)

    def sort() -> Tensor:
        order = tf.math.top_k(-keys, tf.size(keys)).indices  # Ties keep their order.
        return tf.range(size) + arrays.place(take(marks, order) - marks, marks, size)

    return branch(tf.reduce_any(keys[1:] < keys[:-1]), sort, lambda: tf.range(size))


def sources_by_weight(old_starts: Tensor, weights: Tensor) -> Tensor:
    """The start of the old character that each result is aligned to."""
    used = tf.cumsum(weights) - tf.maximum(weights, 1)
    return take(old_starts, tf.maximum(used, 0))
