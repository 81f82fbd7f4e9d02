"""A huge word is merged one window at a time, because a round is far slower on huge vectors.

A row of tokens is BPE's result exactly if each two neighbours are its result for their own text. So
the results of two windows can be joined at a token that both of them have.

word        a a a a a a a a a a a
window 1    aa  aa  aa  a           the end may change once more text follows
window 2        aa  aa  aa  a       it starts at a token of window 1, and gives that token again

If a window does not give that token again, the whole word is merged at once.
"""

from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime import routes

# Each window copies the tokens so far, so their number must not grow with the word.
_MOST_WINDOWS = 12


class Window(NamedTuple):
    """Cells are those of `rounds`, so they ascend.

    Attributes:
        start: The first of the word's cells that the window holds.
        width: How many it holds, unless the word ends sooner.
        settled: The merged cells before it.
        opening: The merged cell that its result must start with. Empty for the first window.
    """

    start: Tensor
    width: Tensor
    settled: Tensor
    opening: Tensor

    @classmethod
    def first(cls, cells: Tensor) -> "Window":
        width = tf.maximum(routes.WINDOW_SYMBOLS, tf.size(cells) // _MOST_WINDOWS)
        return cls(tf.constant(0), width, cells[:0], cells[:0])

    def of(self, cells: Tensor) -> Tensor:
        """This window's cells. It is empty once all are settled."""
        return cells[self.start : self.start + self.width]

    def following(self, cells: Tensor, merged: Tensor) -> "Window":
        """The next window, given the result of this one."""
        own = self.of(cells)
        is_last = self.start + self.width >= tf.size(cells)
        margin = self.width // 32 + 1
        count = arrays.count_below(merged, own[-margin:][:1])[0] - 1
        count = tf.where(is_last, tf.size(merged), count)
        holds = (count > 0) & tf.reduce_all(merged[: tf.size(self.opening)] == self.opening)
        # A merged cell has the position of its first symbol in its high half.
        opening = merged[count:][:1]
        steps = arrays.count_below(own, opening & -(1 << 32))
        steps = tf.concat([steps, [tf.size(own)]], 0)[0]
        kept = tf.cast(holds, tf.int32)
        return Window(
            kept * (self.start + steps),
            tf.where(holds, self.width, tf.size(cells)),
            tf.concat([self.settled, merged[:count]], 0)[: kept * (tf.size(self.settled) + count)],
            opening[:kept],
        )
