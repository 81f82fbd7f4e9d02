"""Matching many keys at many places. Each round moves every walker that is left by one symbol.

keys       a  abc  b
data       a  b  x  a  b  c
starts     ^  ^  ^  ^
longest    a  b  -  abc
"""

from collections.abc import Callable, Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, take
from keras_tokenize.ops.flow import loop
from keras_tokenize.ops.lookup import StaticTable
from keras_tokenize.tables.trie import SYMBOL_COUNT, build_trie, flatten

NO_SYMBOL = SYMBOL_COUNT - 1


class SymbolTrie(tf.Module):
    """Distinct, non-empty keys of int64 symbols. Key number k ends at node k."""

    def __init__(self, symbols: np.ndarray, lengths: np.ndarray) -> None:
        super().__init__()
        table = build_trie(symbols, lengths)
        self.root = len(lengths)
        self.node_count = len(table.longest_key)
        self._children = StaticTable(table.edges, table.children, -1)
        self._longest_key = arrays.constant(table.longest_key)

    def step(self, nodes: Tensor, symbols: Tensor) -> Tensor:
        """The node that each symbol leads to, or -1, from which nothing leads on."""
        return self._children.lookup(tf.cast(nodes, tf.int64) * SYMBOL_COUNT + symbols)

    def longest_keys(self, count: Tensor, read: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """The number of the longest key that each of `count` walkers reads, or -1.

        `read(walkers, depth)` gives their next symbols, and `NO_SYMBOL` to stop one.
        """

        def advance(
            depth: Tensor, walkers: Tensor, nodes: Tensor, stopped: Tensor, last_nodes: Tensor
        ) -> tuple[Tensor, ...]:
            children = self.step(nodes, read(walkers, depth))
            moving, stopping = tf.where(children >= 0), tf.where(children < 0)
            return (
                depth + 1,
                tf.gather_nd(walkers, moving),
                tf.gather_nd(children, moving),
                tf.concat([stopped, tf.gather_nd(walkers, stopping)], 0),
                tf.concat([last_nodes, tf.gather_nd(nodes, stopping)], 0),
            )

        nothing = tf.zeros([0], tf.int32)
        state = (0, tf.range(count), tf.fill([count], self.root), nothing, nothing)
        *_, stopped, nodes = loop(lambda _, left, *__: tf.size(left) > 0, advance, state)
        return arrays.place(take(self._longest_key, nodes), stopped, count)


class Trie(tf.Module):
    """Byte strings, none of them empty, each with an int32 value."""

    def __init__(self, keys: Mapping[bytes, int]) -> None:
        super().__init__()
        symbols, lengths = flatten(keys)
        self._trie = SymbolTrie(symbols, lengths)
        # Entry 0 stands for no key.
        self._lengths = arrays.constant(np.append(0, lengths), np.int32)
        self._values = arrays.constant([-1, *keys.values()], np.int32)

    def longest(self, data: Tensor, starts: Tensor, limits: Tensor) -> tuple[Tensor, Tensor]:
        """The end and the value of the longest key at each start that stops by its limit.

        Where there is none, the end is the start and the value is -1.
        """
        padded = tf.concat([data, [0]], 0)

        def read(walkers: Tensor, depth: Tensor) -> Tensor:
            at = take(starts, walkers) + depth
            symbols = tf.cast(take(padded, at), tf.int64)
            return tf.where(at < take(limits, walkers), symbols, NO_SYMBOL)

        entries = self._trie.longest_keys(tf.size(starts), read) + 1
        return starts + take(self._lengths, entries), take(self._values, entries)
