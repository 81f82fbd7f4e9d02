"""Repeats the exact float32 additions of `sentencepiece`, in many short lanes at once.

The state of a lane is its *frontier*: the best score at the current boundary between units,
followed by the best bids so far for the next boundaries. Each column below is one frontier.

lane        a     b         pieces  a -1   b -1   ab -3
frontier    -9    -10   -11
            -inf  -12   -inf
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.stages.models.unigram.lattice import Lattice
from keras_tokenize.stages.models.units import Units

RESET = 100_000.0  # `sentencepiece` subtracts a score beyond this from the whole frontier.


class Bids(NamedTuple):
    """Every piece that starts in one of the lanes, longest first.

    Attributes:
        lanes: The lane that each piece starts in.
        lasts: Each piece's last unit, which may lie beyond the lane.
        pieces: Each piece's number.
        cells: Each piece's index into the flattened `scores`.
        scores: The pieces' scores by step, length and lane, with -inf where there is no piece.
    """

    lanes: Tensor
    lasts: Tensor
    pieces: Tensor
    cells: Tensor
    scores: Tensor


def find_bids(lattice: Lattice, scores: Tensor, units: Units, starts: Tensor, ends: Tensor) -> Bids:
    at, splits = arrays.ranges(starts, ends)
    walkers, depths, pieces = (tf.reverse(x, [0]) for x in lattice.pieces_at(units, at))
    lanes, firsts = take(arrays.row_ids(splits), walkers), take(at, walkers)
    shape = [tf.reduce_max(ends - starts), lattice.max_length, tf.size(starts)]
    cells = ((firsts - take(starts, lanes)) * shape[1] + depths) * shape[2] + lanes
    dense = arrays.place(take(scores, pieces), cells, tf.reduce_prod(shape), -np.inf)
    return Bids(lanes, firsts + depths, pieces, cells, tf.reshape(dense, shape))


def replay(bids: Bids, entries: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Runs each lane from its frontier in `entries`.

    Returns each lane's last frontier as a column, and a mask of the cells whose bid beat all
    earlier bids.
    """
    unreached = tf.fill([1, tf.size(lengths)], -np.inf)

    def advance(state: tuple[Tensor, Tensor], scores: Tensor) -> tuple[Tensor, Tensor]:
        best, pending = tf.split(state[0], [1, -1])
        offset = tf.where(tf.abs(best) > RESET, best, 0.0)
        old, new = tf.concat([pending - offset, unreached], 0), (best - offset) + scores
        frontier, wins = tf.maximum(old, new), new > old
        frontier.set_shape(entries.shape)
        wins.set_shape(entries.shape)
        return frontier, wins

    entries = tf.ensure_shape(entries, bids.scores.shape[1:])
    frontiers, wins = tf.scan(advance, bids.scores, (entries, entries > 0), parallel_iterations=1)
    last_steps = tf.stack([lengths - 1, tf.range(tf.size(lengths))], 1)
    exits = tf.gather_nd(tf.transpose(frontiers, [0, 2, 1]), last_steps)
    return tf.transpose(exits), tf.reshape(wins, [-1])
