"""Cuts that split a word which the whole-word table would miss into words that it holds.

text        _  s  a  i  d  .  "  _  (  s  o      no piece holds `d.`, `."`, `_(` or an inner space
any sums                   ^  ^                  a mark that ends a word has only one path
exact sums  ^              ^  ^  ^  ^

A cut restarts the sum of scores. Unless sums are exact, that changes how later additions round, and
so which of two equal paths wins. With inexact sums, only the marks that end a word are cut off.
"""

from collections.abc import Collection

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, positions, take
from keras_tokenize.stages.models.byte_pairs import held_pairs, marks_after_letters, pair_numbers
from keras_tokenize.text import Text, between

_SPACE = 0x20


class PieceCuts(tf.Module):
    def __init__(self, pieces: Collection[bytes], unknown: bytes, sums_are_exact: bool) -> None:
        super().__init__()
        # Neighbouring unknown tokens fuse, so the byte after a cut must not be able to start one.
        is_known = [bytes([b]) in pieces and bytes([b]) != unknown[:1] for b in range(256)]
        separable = ~held_pairs(pieces) & is_known
        self._separable = tf.constant(separable.ravel())
        self.closing_marks = marks_after_letters(separable)
        self._sums_are_exact = sums_are_exact
        self.spaces_lead = bool(np.delete(separable[:, _SPACE], _SPACE).all())
        self._spaces_join = not separable[_SPACE, _SPACE]

    def __call__(self, text: Text, starts_piece: Tensor) -> Tensor:
        data = text.data
        is_mark = between(data, ord("!"), ord("/")) | between(data, ord(":"), ord("?"))
        if self._sums_are_exact:
            cuts = self._where_separable(text, is_mark)
            if not self.spaces_lead:
                return cuts
            is_space = tf.equal(data, _SPACE)
            return cuts | (is_space & ~before(is_space) if self._spaces_join else is_space)
        ends_word = after(starts_piece)
        is_free = self._where_separable(text, is_mark & (ends_word | after(ends_word)))
        return is_free & (ends_word | after(is_free))

    def _where_separable(self, text: Text, candidates: Tensor) -> Tensor:
        at = positions(candidates)
        return arrays.place(
            take(self._separable, take(pair_numbers(text), at)), at, text.size, False
        )
