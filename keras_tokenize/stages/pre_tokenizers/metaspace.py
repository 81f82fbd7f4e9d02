"""Pre-tokenizer steps that change the text.

text         a  ␣  b          Metaspace with the replacement "_"
result    _  a  _  b
starts    1  0  1  0
origin    0  0  1  2
"""

import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.regex.literals_and_runs import Literal
from keras_tokenize.spelling import BYTE_ALPHABET
from keras_tokenize.stages.pre_tokenizers.pieces import (
    SPACE,
    ByteRespelling,
    Pieces,
    as_spaces,
    prefix_spaces,
)
from keras_tokenize.text import Text


class InsistentMetaspace(spec.Metaspace):
    """Prepends even to a text that starts with a space. Only `with_plain_spaces` makes one."""


class Metaspace(tf.Module):
    """Replaces spaces, prepends the replacement, and splits before it.

    With a space as the replacement and no split, this also adds ByteLevel's prefix space. With
    `plain_spaces`, the result has a space wherever the reference's has the replacement.
    """

    def __init__(self, stage: spec.Metaspace, plain_spaces: bool = False) -> None:
        super().__init__()
        self._scheme, self._split = stage.prepend_scheme, stage.split
        self._insists = isinstance(stage, InsistentMetaspace)
        self._written = Literal(stage.replacement.encode()) if plain_spaces else None
        replacement = b" " if plain_spaces else stage.replacement.encode()
        self._replacement = Literal(replacement)
        strings = [replacement if byte == SPACE else bytes([byte]) for byte in range(256)]
        self._respell = None if replacement == b" " else ByteRespelling(strings)

    def __call__(self, pieces: Pieces, keep_origin: bool = True) -> Pieces:
        if self._written is not None:
            firsts = self._written.first_bytes(pieces.text, pieces.starts_piece)
            pieces = as_spaces(pieces, firsts, self._written.length)
        text, starts, _ = pieces
        if self._scheme != "never":
            wanted = starts if self._insists else starts & tf.not_equal(text.data, SPACE)
            if self._respell is not None:
                wanted &= ~self._replacement.first_bytes(text, starts)
            if self._scheme == "first":
                wanted &= tf.equal(text.origin, 0)
            if not keep_origin:
                pieces = pieces._replace(text=Text(text.data, text.bounds))
            pieces = prefix_spaces(pieces, wanted)
        if self._respell is not None:
            pieces = self._respell(pieces)
        if not self._split:
            return pieces
        text, starts, dropped = pieces
        return Pieces(text, starts | self._replacement.first_bytes(text, starts), dropped)


def byte_alphabet() -> ByteRespelling:
    return ByteRespelling([char.encode() for char in BYTE_ALPHABET])
