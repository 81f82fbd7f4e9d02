"""Matching many keys at many places. Each round moves every walker that is left by one symbol.

keys       a  abc  b
data       a  b  x  a  b  c
starts     ^  ^  ^  ^
longest    a  b  -  abc
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, positions, take
from keras_tokenize.ops.lookup import static_table
from keras_tokenize.tables.trie import SYMBOL_COUNT, build_trie, flatten


class Trie(tf.Module):
    """Byte strings, none of them empty, each with an int32 value."""

    def __init__(self, keys: Mapping[bytes, int]) -> None:
        super().__init__()
        symbols, lengths = flatten(keys)
        table = build_trie(symbols, lengths)
        self._root = len(keys)
        self._children = static_table(table.edges, table.children, -1)
        # Entry 0 stands for no key.
        self._longest_key = tf.constant(table.longest_key + 1)
        self._lengths = tf.constant(np.append(0, lengths), tf.int32)
        self._values = tf.constant(np.array([-1, *keys.values()], np.int32))

    def longest(self, data: Tensor, starts: Tensor, limits: Tensor) -> tuple[Tensor, Tensor]:
        """The end and the value of the longest key at each start that stops by its limit.

        Where there is none, the end is the start and the value is -1.
        """

        def step(
            depth: Tensor, walkers: Tensor, nodes: Tensor, stopped: Tensor, last_nodes: Tensor
        ) -> tuple[Tensor, ...]:
            at = take(starts, walkers) + depth
            children = self._children.lookup(
                tf.cast(nodes, tf.int64) * SYMBOL_COUNT + tf.cast(take(data, at), tf.int64)
            )
            moves = (children >= 0) & (at < take(limits, walkers))
            moving, stopping = positions(moves), positions(~moves)
            return (
                depth + 1,
                take(walkers, moving),
                take(children, moving),
                tf.concat([stopped, take(walkers, stopping)], 0),
                tf.concat([last_nodes, take(nodes, stopping)], 0),
            )

        data = tf.pad(data, [[0, 1]])
        count, nothing = tf.size(starts), tf.zeros([0], tf.int32)
        state = (0, tf.range(count), tf.fill([count], self._root), nothing, nothing)
        *_, stopped, last_nodes = arrays.loop(lambda _, left, *__: tf.size(left) > 0, step, state)
        keys = arrays.place(take(self._longest_key, last_nodes), stopped, count)
        return starts + take(self._lengths, keys), take(self._values, keys)
