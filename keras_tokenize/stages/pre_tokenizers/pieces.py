"""A text cut into pieces, and the ways in which a pre-tokenizer rewrites one.

text            a  b  ␣  c              with a space before each piece:
starts_piece    1  0  1  1              ␣  a  b  ␣  c      the first space is inserted,
dropped         0  0  1  0              1  0  0  1  0      and the second reuses a dropped byte
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, mask_at, positions, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Text

SPACE = ord(" ")


class Pieces(NamedTuple):
    """What the pre-tokenizers make of a text.

    Attributes:
        text: The same rows as before, possibly rewritten.
        starts_piece: A mask of the first byte of each piece. Every row starts a piece.
        dropped: A mask of the bytes of removed pieces, or `None` if no stage removes any.
    """

    text: Text
    starts_piece: Tensor
    dropped: Tensor | None = None


def prefix_spaces(pieces: Pieces, wanted: Tensor) -> Pieces:
    """Puts a space before each piece that starts at `wanted`. It takes the next byte's origin.

    Inserting moves every later byte, so a dropped byte before the piece is reused where there is
    one.
    """
    text, starts, dropped = pieces
    if dropped is not None:
        wanted &= ~dropped
        taken = dropped & (text.data < 0x80) & after(wanted & ~text.starts_row)
        unserved = ~before(taken)
        is_new = taken & tf.not_equal(text.data, SPACE)
        data = only_if(
            tf.reduce_any(is_new),
            lambda: tf.where(is_new, tf.constant(SPACE, tf.uint8), text.data),
            text.data,
        )
        origin = None if text.origin is None else tf.where(taken, after(text.origin), text.origin)
        text = Text(data, text.bounds, origin)
        pieces = Pieces(text, (starts & unserved) | taken, dropped & ~taken)
        wanted &= unserved
    return only_if(tf.reduce_any(wanted), lambda: _insert_spaces(pieces, wanted), pieces)


def as_spaces(pieces: Pieces, firsts: Tensor, length: int) -> Pieces:
    """Writes one space for each character of `length` bytes that starts at `firsts`."""

    def rewrite() -> Pieces:
        text, is_kept = pieces.text, tf.ones_like(firsts)
        for step in range(1, length):
            is_kept &= ~before(firsts, step)
        kept = positions(is_kept)
        data = tf.where(firsts, tf.constant(SPACE, tf.uint8), text.data)
        data, origin, starts, dropped = (
            None if column is None else take(column, kept)
            for column in (data, text.origin, *pieces[1:])
        )
        return Pieces(Text(data, arrays.count_below(kept, text.bounds), origin), starts, dropped)

    return only_if(tf.reduce_any(firsts), rewrite, pieces)


def _insert_spaces(pieces: Pieces, wanted: Tensor) -> Pieces:
    text, starts, dropped = pieces
    at = arrays.few_positions(wanted)
    firsts, stops = tf.concat([[0], at], 0), tf.concat([at, [text.size]], 0)

    def insert(byte: int, data: Tensor) -> Tensor:
        stretches = Text(data, text.bounds).substrings(firsts, stops)
        joined = tf.strings.reduce_join(stretches, axis=0, separator=chr(byte))
        return tf.io.decode_raw(joined, tf.uint8)

    def insert_flag(flag: bool, mask: Tensor) -> Tensor:
        return tf.cast(insert(flag, tf.cast(mask, tf.uint8)), tf.bool)

    origin = text.origin
    if origin is not None:
        origin = take(origin, arrays.ranges(firsts, tf.minimum(stops + 1, text.size))[0])
    return Pieces(
        Text(insert(SPACE, text.data), text.bounds + arrays.count_below(at, text.bounds), origin),
        insert_flag(True, starts & ~wanted),
        None if dropped is None else insert_flag(False, dropped),
    )


class ByteRespelling(tf.Module):
    """Rewrites each of the 256 bytes as a string of one or more bytes."""

    def __init__(self, strings: Sequence[bytes]) -> None:
        super().__init__()
        self._bytes = tf.constant(list(b"".join(strings)), tf.uint8)
        self._splits = arrays.splits_of(tf.constant([len(string) for string in strings]))

    def __call__(self, pieces: Pieces) -> Pieces:
        text, starts, dropped = pieces
        index = tf.cast(text.data, tf.int32)
        at, splits = arrays.ranges(take(self._splits, index), take(self._splits, index + 1))
        sources = arrays.row_ids(splits)
        origin = None if text.origin is None else take(text.origin, sources)
        return Pieces(
            Text(take(self._bytes, at), take(splits, text.bounds), origin),
            mask_at(take(splits, positions(starts)), tf.size(at)),
            None if dropped is None else take(dropped, sources),
        )
