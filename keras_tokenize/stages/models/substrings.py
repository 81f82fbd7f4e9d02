"""Every token that occurs anywhere in a few words, from one lookup.

A walk down a trie takes a round of ops for each unit of the longest word. For a few words that
overhead is all the cost, so it is cheaper to list every substring and look them all up at once.

words      ab     c          tokens  a  ab  c
starts     0  0   1   2
ends       2  1   2   3
strings    ab a   b   c
entries    1  0   -1  2
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, pick, take
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.stages.models.units import Units, split_units
from keras_tokenize.text import Text, between
from keras_tokenize.text.tokens import Tokens
from keras_tokenize.text.trie_table import flatten


class Found(NamedTuple):
    """The substrings of some words, by their start and then longest first. Positions count units.

    Attributes:
        words: The words, as strings.
        bounds: Where each word starts, and then the number of units.
        rests: For each unit, how many units its word has from there on.
        joined: The words as one string.
        at: Where each unit starts in bytes, and then the size. `None` if the units are bytes.
        starts: Each substring's first unit.
        ends: The unit just past each substring.
        sizes: Each substring's number of units.
        entries: The number of each substring's token, or -1.
    """

    words: Tensor
    bounds: Tensor
    rests: Tensor
    joined: Tensor
    at: Tensor | None
    starts: Tensor
    ends: Tensor
    sizes: Tensor
    entries: Tensor

    def tokens(self, firsts: Tensor, ids: Tensor, spans: bool) -> Tokens:
        """Groups tokens by word. They start at the units `firsts`, and cover all words."""
        tokens = Tokens(arrays.count_below(firsts, self.bounds), ids)
        if not spans:
            return tokens
        edges = tf.concat([firsts, self.bounds[-1:]], 0)
        edges = edges if self.at is None else pick(self.at, edges)
        return tokens._replace(starts=edges[:-1], ends=edges[1:])

    def units(self) -> Units:
        """For the rare work that is shared with the models' other route."""
        return split_units(Text.from_strings(self.words), byte_level=self.at is None)


class Substrings(tf.Module):
    """Finds `tokens`, which are distinct and not empty. A token's entry is its place among them.

    With `lists_units`, every single unit is listed, even if it is no token. Otherwise none is.
    """

    def __init__(self, tokens: Collection[bytes], byte_level: bool, lists_units: bool) -> None:
        super().__init__()
        self._entries = StaticTable(list(tokens), np.arange(len(tokens), dtype=np.int32), -1)
        self._byte_level, self._too_short = byte_level, int(not lists_units)
        data, lengths = flatten(tokens)
        starts = np.cumsum(lengths) - lengths
        if not byte_level and len(tokens):
            lengths = np.add.reduceat((data & 0xC0 != 0x80).astype(np.int32), starts)
        # Most scripts have only short tokens, so the first byte rules out most substrings.
        longest = np.ones(256, np.int32)
        np.maximum.at(longest, data[starts], lengths)
        self._longest = arrays.constant(longest)

    def __call__(self, words: Tensor) -> Found:
        """No word may be empty."""
        joined = tf.strings.reduce_join(words, axis=0)
        data = tf.io.decode_raw(joined, tf.uint8)
        at = None
        if not self._byte_level:
            at = arrays.positions(tf.concat([~between(data, 0x80, 0xBF), [True]], 0))
            data = take(data, at[:-1])
        lengths = tf.strings.length(words, "BYTE" if self._byte_level else "UTF8_CHAR")
        rests, bounds = arrays.countdowns(lengths, 0)
        longest = tf.minimum(rests, take(self._longest, tf.cast(data, tf.int32)))
        units = tf.range(tf.size(rests))
        ends, _ = arrays.countdowns(units + longest, units + 1 if self._too_short else units)
        sizes, _ = arrays.countdowns(longest, self._too_short)
        starts = ends - sizes
        entries = self.entries(joined, at, starts, ends)
        return Found(words, bounds, rests, joined, at, starts, ends, sizes, entries)

    def entries(self, joined: Tensor, at: Tensor | None, starts: Tensor, ends: Tensor) -> Tensor:
        """The entry of each span of units, or -1."""
        if at is not None:
            starts, ends = take(at, starts), take(at, ends)
        return self._entries.lookup(tf.strings.substr(joined, starts, ends - starts))
