"""Steps along runs of bytes, without a loop round for each byte of a run.

text              !  \\n \\n \\n a  \\n
seeds             0  1  0  0  0  0
through           0  1  1  1  0  1
flood             0  1  1  1  0  0
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, mask_at, positions, take
from keras_tokenize.runtime.flow import loop


def flood(seeds: Tensor, through: Tensor, step: int = 1) -> Tensor:
    """Extends each seed forwards over the run of `through` that follows it.

    With `step=-1` it extends backwards. `through` must be false where the flood would wrap around
    the vector. The stride doubles at each round.
    """

    def unfinished(reached: Tensor, fresh: Tensor, *_: Tensor) -> Tensor:
        return tf.reduce_any(fresh)

    def advance(reached: Tensor, clear: Tensor, stride: Tensor) -> tuple[Tensor, ...]:
        return reached, tf.roll(reached, stride, 0) & clear & ~reached, clear, stride

    def double(reached: Tensor, fresh: Tensor, clear: Tensor, stride: Tensor) -> tuple[Tensor, ...]:
        return advance(reached | fresh, clear & tf.roll(clear, stride, 0), stride * 2)

    return loop(unfinished, double, advance(seeds, through, tf.constant(step)))[0]


def every_nth(members: Tensor, firsts: Tensor, count: int) -> Tensor:
    """A mask of members 0, `count`, `2 * count`... of each group. `firsts` starts the groups."""
    at = positions(members)
    bounds = tf.concat([positions(take(firsts, at)), [tf.size(at)]], 0)
    chosen = tf.raw_ops.RaggedRange(starts=bounds[:-1], limits=bounds[1:], deltas=count)[1]
    return mask_at(take(at, chosen), tf.size(members))
