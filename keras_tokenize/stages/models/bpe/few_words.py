"""BPE for a few words, decided on all their tokens at once instead of round by round.

Each token has one merge, with its *time* in the order of firing, and its *joint*, the place where
its two parts meet. An occurrence of a token forms if no earlier merge has closed either of its
edges. If it forms, it closes its joint at its time.

    word        a   b   c   d        merges  1: c+d   2: b+cd   3: a+b
    closed at     3   2   1          if all three form
    closed at     -   2   1          `ab` cannot, since its end is closed at time 2

The two rules are applied in turn until nothing changes. An occurrence depends only on earlier
ones, so each turn settles at least one more, and the result is that of plain BPE.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, pick, take
from keras_tokenize.arrays.filters import keep
from keras_tokenize.runtime.flow import loop, only_if
from keras_tokenize.stages.models.bpe.first_symbols import Alphabet
from keras_tokenize.stages.models.bpe.merge_order import MergeOrder
from keras_tokenize.stages.models.substrings import Found, Substrings
from keras_tokenize.text.tokens import Tokens

_OPEN = np.iinfo(np.int32).max  # What a segment minimum gives where it has no values.
_FIRST_TURNS = 5  # Enough for most short texts, which then skip the loop.


class FewWords(tf.Module):
    """For a model without word affixes, in which no merge holds a stand-in or makes a unit.

    Args:
        tokens: The id of every token that merging can reach, and of every unit.
        order: The merges.
        alphabet: The model's units.
    """

    def __init__(self, tokens: Mapping[bytes, int], order: MergeOrder, alphabet: Alphabet) -> None:
        super().__init__()
        symbols = order.symbol_of_id[list(tokens.values())]
        by_symbol = dict(zip(symbols.tolist(), tokens, strict=True))
        lengths = np.zeros(len(order.ids), np.int32)
        lengths[symbols] = [len(t if alphabet.byte_level else t.decode()) for t in tokens]
        # Sorted by symbol, the merges come first, so an entry's number is its time.
        symbols = np.sort(symbols)
        keys, ids = [by_symbol[symbol] for symbol in symbols.tolist()], order.ids[symbols].tolist()
        # Line breaks often have only a byte token, and are too common for `_in_bytes`.
        lone = [b for b in range(0x80 if alphabet.byte_ids else 0) if bytes([b]) not in tokens]
        keys += [bytes([byte]) for byte in lone]
        ids += [alphabet.byte_ids[byte] for byte in lone]

        self._substrings = Substrings(keys, alphabet.byte_level, lists_units=False)
        self._ids = arrays.constant([-1, *ids], np.int32)  # Entry 0 stands for no token.
        self._joints = arrays.constant(lengths[order.left_parts], np.int32)
        self._is_complete = alphabet.is_complete
        self._byte_ids = arrays.constant(alphabet.byte_ids, np.int32) if alphabet.byte_ids else None
        self._competes = arrays.constant(order.competes) if order.competes.any() else None

    def __call__(self, words: Tensor, spans: bool) -> tuple[Tokens, Tensor | bool]:
        """The tokens, and whether they are right. Some words need the merge loop."""
        found = self._substrings(words)
        times, starts, ends = keep(found.entries >= 0, found.entries, found.starts, found.ends)
        joints = starts + take(self._joints, times)
        closed = _settle(times, starts, ends, joints, tf.size(found.rests) + 1)
        edges = arrays.positions(tf.equal(closed, _OPEN))
        firsts = edges[:-1]
        entries = self._substrings.entries(found.joined, found.at, firsts, edges[1:])
        ids = pick(self._ids, entries + 1)
        tokens = found.tokens(firsts, ids, spans)

        checks = []
        if self._competes is not None:
            checks.append(~tf.reduce_any(take(self._competes, times), 0))
        if self._byte_ids is not None:
            tokens = only_if(
                tf.reduce_min(ids, 0) < 0, lambda: self._in_bytes(found, firsts, ids, spans), tokens
            )
        elif not self._is_complete:
            checks.append(tf.reduce_min(ids, 0) >= 0)
        return tokens, checks[0] & checks[1] if len(checks) > 1 else next(iter(checks), True)

    def _in_bytes(self, found: Found, firsts: Tensor, ids: Tensor, spans: bool) -> Tokens:
        """Replaces each unknown character by a token for each of its bytes."""
        tokens = found.tokens(firsts, ids, spans=True)
        openings: Tensor = tokens.starts
        starts, splits = arrays.ranges(openings, tf.where(ids < 0, tokens.ends, openings + 1))
        data = tf.io.decode_raw(found.joined, tf.uint8)
        ids = arrays.repeat(ids, arrays.lengths_of(splits))
        ids = tf.where(ids < 0, pick(self._byte_ids, tf.cast(pick(data, starts), tf.int32)), ids)
        columns = (starts, tf.concat([starts[1:], [tf.size(data)]], 0)) if spans else ()
        return Tokens(pick(splits, tokens.splits), ids, *columns)


def _settle(times: Tensor, starts: Tensor, ends: Tensor, joints: Tensor, places: Tensor) -> Tensor:
    """For each place between units, the time at which it is closed, or `_OPEN`."""
    starts, ends = tf.expand_dims(starts, 1), tf.expand_dims(ends, 1)
    never = tf.fill(tf.shape(times), _OPEN)

    def turn(closed: Tensor) -> Tensor:
        # Of two overlapping occurrences of one merge, as in `aaa`, the left one fires. So a tie
        # stops an occurrence at its start, but not at its end.
        forms = (tf.gather_nd(closed, starts) > times) & (tf.gather_nd(closed, ends) >= times)
        closing = tf.raw_ops.Select(condition=forms, x=times, y=never)
        return tf.math.unsorted_segment_min(closing, joints, places)

    def two_turns(_: Tensor, closed: Tensor) -> tuple[Tensor, Tensor]:
        closed = turn(closed)
        return closed, turn(closed)

    state = None, tf.math.unsorted_segment_min(times, joints, places)
    for _ in range(_FIRST_TURNS // 2):
        state = two_turns(*state)
    return loop(lambda old, new: tf.reduce_any(old != new, 0), two_turns, state)[1]
