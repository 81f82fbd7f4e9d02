"""Places where no merge can cross. Cutting there turns long words into short ones that repeat.

text    E4 B8 AD E6 96 87 20 61       中文 a
cuts    0  0  0  1  0  0  1  0        no token holds AD E6, or anything before a space
"""

from collections.abc import Collection

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, take
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.models.bpe.first_symbols import Alphabet
from keras_tokenize.stages.models.byte_pairs import held_pairs, marks_after_letters, pair_numbers
from keras_tokenize.text import Text

_SPACE = ord(" ")


class MergeCuts(tf.Module):
    """Finds the cuts in a text.

    Args:
        tokens: Every token that merging can reach.
        alphabet: The model's units.
        space_period: The length of the tokens that a long run of spaces becomes, or 0 if such runs
            are not to be cut.
    """

    def __init__(self, tokens: Collection[bytes], alphabet: Alphabet, space_period: int) -> None:
        super().__init__()
        joins = held_pairs(tokens)
        unit_count = 256 if alphabet.byte_level else 128
        may_be_unknown = np.array(
            [byte >= unit_count or byte * 4 not in alphabet.ids for byte in range(256)]
        )
        if alphabet.drops_units:
            # Once a unit is dropped, its neighbours touch and may merge.
            joins |= may_be_unknown[:, None] | may_be_unknown
        elif alphabet.unk_id is not None and alphabet.fuses_unknowns:
            joins |= may_be_unknown[:, None] & may_be_unknown
        # Even a byte-level model is not cut inside a character, which would only make more words.
        joins[:, 0x80:0xC0] = True
        self._separates = tf.constant(~joins.ravel())
        self.closing_marks = marks_after_letters(~joins)
        self._byte_level = alphabet.byte_level
        self.spaces_open_words = not np.delete(joins[:, _SPACE], _SPACE).any()
        self._space_period = space_period if self.spaces_open_words else 0
        self._space_margin = 3 * space_period + max(map(len, tokens), default=0)

    def __call__(self, text: Text) -> Tensor:
        def by_pairs() -> Tensor:
            return take(self._separates, pair_numbers(text))

        if self._byte_level:
            return only_if(
                routes.pair_cuts(text.size, text.wide_estimate), by_pairs, text.starts_row
            )
        cuts = by_pairs()
        return cuts | self._inside_long_runs(text) if self._space_period else cuts

    def _inside_long_runs(self, text: Text) -> Tensor:
        """Cuts long runs of spaces. Where their merges tie, each merge would take a whole round."""
        is_space = tf.equal(text.data, _SPACE)
        repeats = is_space & before(is_space) & ~text.starts_row
        starts = arrays.positions(after(repeats) & ~repeats)
        ends = arrays.positions(repeats & ~after(repeats)) + 1
        counts = tf.maximum(ends - starts - self._space_margin, 0) // self._space_period
        steps, _ = arrays.ranges(1, counts + 1)
        return arrays.mask_at(arrays.repeat(starts, counts) + steps * self._space_period, text.size)
