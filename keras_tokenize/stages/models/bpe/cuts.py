"""Places where no merge can cross. Cutting there turns long words into short ones that repeat.

text    E4 B8 AD E6 96 87 20 61       中文 a
cuts    0  0  0  1  0  0  1  0        no token holds AD E6, or anything before a space
"""

from collections.abc import Collection
from functools import partial

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, take
from keras_tokenize.runtime.flow import branch, only_if
from keras_tokenize.stages.models.bpe.first_symbols import Alphabet
from keras_tokenize.stages.models.byte_pairs import KindCuts, held_pairs, pair_numbers
from keras_tokenize.text import Text

_SPACE = ord(" ")
_LONG_WORD = 32


class MergeCuts(tf.Module):
    """Args:
    tokens: Every token that merging can reach.
    space_period: A long run of spaces becomes tokens of this many, or 0 if that is not known.
    """

    def __init__(self, tokens: Collection[bytes], alphabet: Alphabet, space_period: int) -> None:
        super().__init__()
        joins = held_pairs(tokens)
        unit_count = 256 if alphabet.byte_level else 128
        may_be_unknown = np.array(
            [byte >= unit_count or byte * 4 not in alphabet.ids for byte in range(256)]
        )
        if alphabet.drops_units:
            # The neighbours of a dropped unit meet.
            joins |= may_be_unknown[:, None] | may_be_unknown
        elif alphabet.unk_id is not None and alphabet.fuses_unknowns:
            joins |= may_be_unknown[:, None] & may_be_unknown
        # Even where the unit is a byte, whole characters make fewer words to handle.
        joins[:, 0x80:0xC0] = True
        self._separates = tf.constant(~joins.ravel())
        self._byte_level = alphabet.byte_level
        spaces_open_words = not np.delete(joins[:, _SPACE], _SPACE).any()
        self._by_kinds = KindCuts(joins) if spaces_open_words else None
        self._space_period = space_period if spaces_open_words else 0
        self._space_margin = 3 * space_period + max(map(len, tokens), default=0)

    def __call__(self, text: Text) -> Tensor:
        def by_pairs() -> Tensor:
            return take(self._separates, pair_numbers(text))

        # Most ASCII words are short and known already, so looking at every pair would not pay.
        if self._byte_level:
            return only_if(text.is_mostly_wide, by_pairs, text.starts_row)
        if self._by_kinds is None:
            cuts = by_pairs()
        else:
            spaces = text.estimate(lambda data: tf.equal(data, _SPACE))
            pairs_pay = text.is_mostly_wide | (spaces < text.size // _LONG_WORD)
            cuts = branch(pairs_pay, by_pairs, partial(self._by_kinds, text))
        return cuts | self._inside_long_runs(text) if self._space_period else cuts

    def _inside_long_runs(self, text: Text) -> Tensor:
        """Where scores tie, spaces merge one at a time, so a huge run has to be cut up."""
        is_space = tf.equal(text.data, _SPACE)
        repeats = is_space & before(is_space) & ~text.starts_row
        starts = arrays.positions(after(repeats) & ~repeats)
        ends = arrays.positions(repeats & ~after(repeats)) + 1
        counts = tf.maximum(ends - starts - self._space_margin, 0) // self._space_period
        steps, _ = arrays.ranges(1, counts + 1)
        return arrays.mask_at(arrays.repeat(starts, counts) + steps * self._space_period, text.size)
