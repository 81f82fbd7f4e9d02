"""The limit on a *stretch*: a part of a text that has no seam, and so is tokenized at once.

Memory follows the size of the normalized text, which Unicode's forms can make eleven times larger.
"""

import functools
import unicodedata
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import tensorflow as tf

from keras_tokenize import limits, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.models.byte_pairs import pair_numbers
from keras_tokenize.stages.normalizers import unicode_data
from keras_tokenize.text import Text
from keras_tokenize.text.utf8 import ill_formed

Form = Literal["NFC", "NFD", "NFKC", "NFKD"]

_MOST_GROWTH = 11
_GROWTH_OF_INVALID_BYTE = len("\ufffd".encode()) - 1


def within_limit(size: Tensor) -> Any:
    """A context whose ops run only if a stretch of this many bytes is allowed."""
    return requiring(
        size <= limits.MAX_STRETCH_BYTES,
        "A text has no place to cut it in a stretch of ",
        size,
        f" bytes, counted once normalized, and the limit is {limits.MAX_STRETCH_BYTES}. Split it.",
    )


def normalized_size(normalizers: Sequence[spec.Normalizer], texts: Tensor) -> Tensor:
    """About how many bytes the last text has once normalized. A short one is not looked into."""
    growth = _growth(frozenset(filter(None, map(_form_of, normalizers))))
    size = tf.strings.length(texts)[-1]

    def grown() -> Tensor:
        text = Text.from_strings(texts[-1:])
        extra = tf.cast(ill_formed(text), tf.uint8) * _GROWTH_OF_INVALID_BYTE
        if growth.any():
            extra += take(growth, pair_numbers(text))
        return size + tf.reduce_sum(tf.cast(extra, tf.int32))

    return only_if(size > limits.MAX_STRETCH_BYTES // _MOST_GROWTH, grown, size)


def _form_of(normalizer: spec.Normalizer) -> Form | None:
    match normalizer:
        case spec.UnicodeForm(form):
            return form
        case spec.BertNormalizer():
            return "NFD"
        case spec.Precompiled(charsmap) | spec.SentencePieceNormalizer(charsmap) if charsmap:
            return "NFKC"
    return None


@functools.cache
def _growth(forms: frozenset[Form]) -> np.ndarray:
    """By a character's first two bytes, the most bytes that one of `forms` may add to it."""
    table = np.zeros((256, 256), np.uint8)
    for form in forms:
        for char in map(chr, unicode_data.decompositions(compatible="K" in form)):
            old, new = char.encode(), unicodedata.normalize(form, char).encode()
            if len(new) - len(old) > int(table[old[0], old[1]]):
                table[old[0], old[1]] = len(new) - len(old)
    return table.ravel()
