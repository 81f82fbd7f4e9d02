"""Tokens after which a row's text no longer depends on what came before.

An *anchor* holds a character that no later decoder step removes or matches. No match and no
unfinished character reaches across it, so a stream can decode from there instead of from the start.

tokens     "Hi"  " "  "."  F0 9F  98 80      later steps  Replace(" .", ".")
is_anchor  1     0    0    0      0
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_tokenize.stages.decoders.token_table import STAND_IN
from keras_tokenize.text import Text, between
from keras_tokenize.text.char_sets import CharSet
from keras_tokenize.text.utf8 import ill_formed


class Anchors(NamedTuple):
    """What a stream needs to know of a decoder.

    Attributes:
        mask: Which ids are anchors.
        needed: How many anchors a stream must decode again.
        is_plain: The anchors that add just their own text when they follow one another.
        is_silent: The ids that leave a text as it is when they close its row, as padding may.
    """

    mask: np.ndarray
    needed: int
    is_plain: np.ndarray
    is_silent: np.ndarray


def has_barrier(tokens: Text, touched: Sequence[CharSet]) -> np.ndarray:
    """For each row of an eager text, whether it has a character that is in none of `touched`."""
    if not touched:
        # With no step to follow, it is enough that a character starts here.
        is_barrier = ~between(tokens.data, 0x80, 0xBF).numpy()
    else:
        # A closing U+FFFD is held back, since it may yet become a character.
        untouched = ~CharSet.union([*touched, CharSet.of(STAND_IN)])
        data, wide = tokens.data.numpy(), tokens.wide_chars
        is_barrier = (data < 0x80) & untouched.holds(np.arange(256))[data]
        is_barrier[wide.at.numpy()] = untouched.holds(wide.code_points.numpy())
    return _any_in_row(tokens, is_barrier)


def is_finished(tokens: Text) -> np.ndarray:
    """For each row of an eager text, whether it is well-formed and has no U+FFFD."""
    is_unfinished, wide = ill_formed(tokens).numpy(), tokens.wide_chars
    is_unfinished[wide.at.numpy()] = wide.code_points.numpy() == ord(STAND_IN)
    return ~_any_in_row(tokens, is_unfinished)


def is_empty(tokens: Text) -> np.ndarray:
    """For each row of an eager text, whether it has no bytes."""
    return np.diff(tokens.bounds.numpy()) == 0


def _any_in_row(tokens: Text, mask: np.ndarray) -> np.ndarray:
    return np.diff(np.cumsum(np.append(0, mask))[tokens.bounds.numpy()]) > 0
