"""Matching many keys at many places at once.

A *walker* starts at each place. Each round moves every walker down the trie by one symbol, and
drops those that cannot go on.

keys       a  abc  b
data       a  b  x  a  b  c
starts     ^  ^  ^  ^
longest    a  b  -  abc
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.arrays.chains import concat_list, empty_list, push
from keras_tokenize.arrays.filters import Keep, keep, keep_many
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import loop
from keras_tokenize.text import Text
from keras_tokenize.text.trie_table import SYMBOL_COUNT, build_trie, flatten

NO_SYMBOL = SYMBOL_COUNT - 1
_NO_BYTE = 0x100


class SymbolTrie(tf.Module):
    """A trie whose keys are distinct, non-empty sequences of int64. Key number k ends at node k."""

    def __init__(self, symbols: np.ndarray, lengths: np.ndarray) -> None:
        super().__init__()
        table = build_trie(symbols, lengths)
        self.root = len(lengths)
        self.node_count = len(table.longest_key)
        self._children = StaticTable(table.edges, table.children, -1)
        self._longest_key = arrays.constant(table.longest_key)

    def step(self, nodes: Tensor, symbols: Tensor) -> Tensor:
        """The child of each node for each symbol, or -1. A step from -1 gives -1 again."""
        return self._children.lookup(tf.cast(nodes, tf.int64) * SYMBOL_COUNT + symbols)

    def longest_keys(self, count: Tensor, read: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """For each of `count` walkers, the number of the longest key that it reads, or -1.

        `read(walkers, depth)` must give the next symbol of each walker, or `NO_SYMBOL` to stop it.
        """

        def advance(
            keep: Keep, depth: Tensor, walkers: Tensor, nodes: Tensor, steps: list[Tensor]
        ) -> tuple[Any, ...]:
            nodes = self.step(nodes, read(walkers, depth))
            moved = keep(nodes >= 0, walkers, nodes)
            return depth + 1, *moved, [push(*pair) for pair in zip(steps, moved, strict=True)]

        def are_many(depth: Tensor, walkers: Tensor, *_: Any) -> Tensor:
            size = tf.size(walkers)
            return (size > 0) & routes.counted_filter(size)

        state = (0, tf.range(count), tf.fill([count], self.root), [empty_list([-1])] * 2)
        state = loop(are_many, partial(advance, keep_many), state)
        steps = loop(lambda _, left, *__: tf.size(left) > 0, partial(advance, keep), state)[-1]
        # The last value wins in `place`, which leaves each walker's deepest node.
        walkers, nodes = (concat_list(items, tf.int32, [-1]) for items in steps)
        return take(self._longest_key, arrays.place(nodes, walkers, count, self.root))


class Trie(tf.Module):
    """A trie from non-empty byte strings to int32 values."""

    def __init__(self, keys: Mapping[bytes, int]) -> None:
        super().__init__()
        symbols, lengths = flatten(keys)
        self._trie = SymbolTrie(symbols, lengths)
        # Entry 0 stands for no key.
        self._lengths = arrays.constant(np.append(0, lengths), np.int32)
        self._values = arrays.constant([-1, *keys.values()], np.int32)

    def longest(self, text: Text, starts: Tensor) -> tuple[Tensor, Tensor]:
        """For each start, the end and the value of the longest key there that stays within the row.

        Where no key matches, the end equals the start and the value is -1.
        """
        # The first byte of a row gets a flag that no key has, so a walker from the row before stops
        # there. `read` removes the flag for a walker's own first byte.
        symbols = tf.cast(text.data, tf.int32) + tf.cast(text.starts_row, tf.int32) * _NO_BYTE
        symbols = tf.concat([symbols, [_NO_BYTE]], 0)

        def read(walkers: Tensor, depth: Tensor) -> Tensor:
            found = take(symbols, take(starts, walkers) + depth)
            return tf.cast(found & tf.where(depth > 0, -1, _NO_BYTE - 1), tf.int64)

        entries = self._trie.longest_keys(tf.size(starts), read) + 1
        return starts + take(self._lengths, entries), take(self._values, entries)
