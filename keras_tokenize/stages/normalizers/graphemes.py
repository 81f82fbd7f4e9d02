"""Extended grapheme clusters, by the rules of Unicode's UAX #29.

text     e   ◌́     ␍   ␊   ❤        ZWJ      ©
data     65  CC 81  0D  0A  E2 9D A4  E2 80 8D  C2 A9
joined   0   1  0   0   1   0  0  0   1  0  0   1  0

Flags are left unpaired: only clusters under six bytes matter here, and those hold no flag.
"""

import enum

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, before, positions, take
from keras_tokenize.stages.normalizers import unicode_data
from keras_tokenize.stages.normalizers.char_table import CharTable, latest, touches_previous
from keras_tokenize.text import Text
from keras_tokenize.text.utf8 import ill_formed

_ZERO_WIDTH_JOINER = 0x200D


class _Class(enum.IntFlag):
    JOINER = enum.auto()
    PREPEND = enum.auto()
    CONTROL = enum.auto()
    TAKES_VOWEL = enum.auto()
    TAKES_TRAILER = enum.auto()
    PICTOGRAPH = enum.auto()
    EXTENDS_PICTOGRAPH = enum.auto()
    CONSONANT = enum.auto()
    LINKER = enum.auto()
    EXTENDS_CONSONANT = enum.auto()


class Graphemes(tf.Module):
    def __init__(self) -> None:
        super().__init__()
        classes = np.zeros(unicode_data.CODE_POINT_COUNT, np.int32)
        for name, flag in _Class.__members__.items():
            classes[unicode_data.char_set(f"grapheme_{name.lower()}")] |= flag.value
        self._classes = CharTable(classes)

    def joined(self, text: Text) -> Tensor:
        """A mask of the first byte of each character that continues a cluster."""
        chars, classes = self._classes.find(text, self._classes.may_start(text))
        ends = chars.at + chars.lengths
        touches = touches_previous(text, chars.at, ends)
        has = {flag: (classes & flag.value) > 0 for flag in _Class}

        def mask(at: Tensor, chosen: Tensor) -> Tensor:
            return arrays.mask_at(take(at, positions(chosen)), text.size)

        in_sequence = _in_syllable(has, chars.code_points) | _in_conjunct(has, touches)
        in_sequence |= _in_emoji(has, touches, chars.code_points)
        joins = mask(chars.at, has[_Class.JOINER] | (touches & in_sequence))
        joins |= mask(ends, has[_Class.PREPEND])

        stands_alone = (text.data < 0x20) | tf.equal(text.data, 0x7F) | ill_formed(text)
        breaks = stands_alone | before(stands_alone) | text.starts_row
        breaks |= mask(chars.at, has[_Class.CONTROL]) | mask(ends, has[_Class.CONTROL])
        return (joins & ~breaks) | ends_crlf(text)


def ends_crlf(text: Text) -> Tensor:
    return tf.equal(text.data, 0x0A) & before(tf.equal(text.data, 0x0D)) & ~text.starts_row


def _in_syllable(has: dict[_Class, Tensor], code_points: Tensor) -> Tensor:
    syllables = unicode_data.HANGUL_SYLLABLES
    is_jamo = (code_points < syllables.start) | (code_points >= syllables.stop)
    takes_vowel, takes_trailer = has[_Class.TAKES_VOWEL], has[_Class.TAKES_TRAILER]
    leader = takes_vowel & ~takes_trailer
    vowel = is_jamo & takes_vowel & takes_trailer
    trailer = is_jamo & takes_trailer & ~takes_vowel
    return (
        (before(leader) & (leader | ~is_jamo))
        | (before(takes_vowel) & vowel)
        | (before(takes_trailer) & trailer)
    )


def _in_conjunct(has: dict[_Class, Tensor], touches: Tensor) -> Tensor:
    extends = has[_Class.EXTENDS_CONSONANT] & touches
    links = has[_Class.LINKER] & _carry(has[_Class.CONSONANT], extends)
    return has[_Class.CONSONANT] & before(_carry(links, extends))


def _in_emoji(has: dict[_Class, Tensor], touches: Tensor, code_points: Tensor) -> Tensor:
    in_pictograph = _carry(has[_Class.PICTOGRAPH], has[_Class.EXTENDS_PICTOGRAPH] & touches)
    links = tf.equal(code_points, _ZERO_WIDTH_JOINER) & touches & before(in_pictograph)
    return has[_Class.PICTOGRAPH] & before(links)


def _carry(mask: Tensor, through: Tensor) -> Tensor:
    """`mask`, with each true carried on over the run of `through` that follows it."""
    return take(mask, latest(mask | ~through))
