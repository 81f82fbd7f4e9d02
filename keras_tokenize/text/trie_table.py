"""The edges of a trie, built one level at a time.

keys    "a" "abc" "b"        node k is where key k ends, and the root comes after the keys
edges   3 -a-> 0   3 -b-> 2   0 -b-> 4   4 -c-> 1
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

SYMBOL_COUNT = 1 << 33  # Room for four bytes and a flag.


class TrieTable(NamedTuple):
    """A trie as arrays. Nodes are numbered with int32.

    Attributes:
        edges: Each edge as the int64 `parent * SYMBOL_COUNT + symbol`.
        children: The node that each edge leads to.
        longest_key: For each node, the longest key that ends at it or above it, or -1.
    """

    edges: np.ndarray
    children: np.ndarray
    longest_key: np.ndarray


def flatten(keys: Collection[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all keys end to end, and the length of each."""
    lengths = np.fromiter(map(len, keys), np.int32, len(keys))
    return np.frombuffer(b"".join(keys), np.uint8), lengths


def inner_positions(lengths: np.ndarray) -> np.ndarray:
    """For non-empty keys that lie end to end, the positions of all symbols that start no key."""
    return np.delete(np.arange(lengths.sum()), np.cumsum(lengths) - lengths)


def build_trie(symbols: np.ndarray, lengths: np.ndarray) -> TrieTable:
    """The keys lie end to end in `symbols`. They are distinct, and none is empty."""
    root = len(lengths)
    node_count = root + 1
    longest_key = np.full(node_count + len(symbols), -1, np.int32)
    edges, children = [np.array([-1])], [np.array([-1])]  # A hash table may not be empty.

    keys, nodes, ends = np.arange(root), np.full(root, root), np.cumsum(lengths)
    at = ends - lengths
    while len(keys):
        level, edge_of_key = np.unique(nodes * SYMBOL_COUNT + symbols[at], return_inverse=True)
        at = at + 1
        goes_on = at < ends[keys]
        child = np.full(len(level), -1)
        child[edge_of_key[~goes_on]] = keys[~goes_on]
        is_inner = child < 0
        inherited = longest_key[level // SYMBOL_COUNT]
        child[is_inner] = node_count + np.arange(is_inner.sum())
        node_count += is_inner.sum()
        longest_key[child] = np.where(is_inner, inherited, child)
        edges.append(level)
        children.append(child)
        keys, nodes, at = keys[goes_on], child[edge_of_key[goes_on]], at[goes_on]
    return TrieTable(
        np.concatenate(edges), np.concatenate(children).astype(np.int32), longest_key[:node_count]
    )
