"""A batch of texts as one vector of bytes.

Any byte can occur in a text, so no byte can mark the end of a row. Row bounds are kept as
positions. A *wide* character is one outside ASCII, which takes two to four bytes.

texts        "aé"      ""  "b"
data         61 C3 A9      62
bounds       0         3   3  4
starts_row   1  0  0       1
inside_char  0  0  1       0
"""

import functools
import operator
from collections.abc import Iterable
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, before, mask_at, positions, splits_of, take
from keras_tokenize.runtime import kernels
from keras_tokenize.runtime.flow import Bundle, per_graph

_SAMPLE_STEP = 61


class Chars(NamedTuple):
    """Some characters of a text: where each starts, its code point and its length in bytes."""

    at: Tensor
    code_points: Tensor
    lengths: Tensor


class Leads(NamedTuple):
    """Masks of the first bytes of well-formed characters with at least two, three or four bytes."""

    two: Tensor
    three: Tensor
    four: Tensor


class Text(Bundle):
    """Rows of bytes. A byte that is not part of well-formed UTF-8 is a character by itself.

    Attributes:
        data: The bytes of all rows, as uint8.
        bounds: Where each row starts, and then the size of `data`. Rows may be empty.
        origin: For each byte, where the character that it came from starts in the caller's
            text. `None` when nobody asked for offsets.
    """

    def __init__(self, data: Tensor, bounds: Tensor, origin: Tensor | None = None) -> None:
        self.data = data
        self.bounds = bounds
        self.origin = origin

    @classmethod
    def from_strings(cls, strings: Tensor) -> "Text":
        return cls(join_bytes(strings), splits_of(tf.strings.length(strings)))

    def tensors(self) -> tuple[Tensor, ...]:
        """The arguments that rebuild this text, to carry it out of a branch."""
        return (self.data, self.bounds) + (() if self.origin is None else (self.origin,))

    def like(self, rewritten: "Text") -> "Text":
        """`rewritten` as a `ValidText` if this text is one. Stages keep valid text valid."""
        return type(self)(*rewritten.tensors())

    def substrings(self, starts: Tensor, ends: Tensor) -> Tensor:
        """The bytes of each span, as strings."""
        return kernels.substrings(self.data, starts, ends)

    def windows(self, at: Tensor, dtype: tf.DType) -> Tensor:
        """For each position in `at`, the next 4 or 8 bytes as one little-endian integer.

        Bytes past the end of the text read as 0.
        """
        # A gather reads only aligned integers. So the data is copied `width` times, each copy one
        # byte further out of line, and every position is aligned in one of the copies.
        width = dtype.size
        blocks_per_copy = self.size // width + 2
        padding = tf.zeros([blocks_per_copy * width - 1 - self.size], tf.uint8)
        copies = tf.concat([self.data, padding] * width, 0)
        blocks = tf.bitcast(tf.reshape(copies, [-1, width]), dtype)
        block = tf.bitwise.right_shift(at, width.bit_length() - 1)
        return take(blocks, block + (at & width - 1) * blocks_per_copy)

    def strings(self) -> Tensor:
        return self.substrings(self.bounds[:-1], self.bounds[1:])

    @per_graph
    def size(self) -> Tensor:
        return tf.size(self.data)

    @per_graph
    def starts_row(self) -> Tensor:
        return mask_at(self.bounds, self.size)

    @per_graph
    def is_ascii(self) -> Tensor:
        """A scalar. Stages branch on it, so that ASCII text skips all work on wide characters."""
        return tf.reduce_max(self.data, 0) < 0x80

    @per_graph
    def wide_estimate(self) -> Tensor:
        """About how many bytes are outside ASCII. It reads a sample, and only picks routes."""
        sample = self.data[::_SAMPLE_STEP] >= 0x80
        return tf.reduce_sum(tf.cast(sample, tf.int32), 0) * _SAMPLE_STEP

    @per_graph
    def continues(self) -> Tensor:
        """A mask of bytes that validly continue a character, even one that is then cut short."""
        return between(self.data, 0x80, 0xBF) & ~(self.starts_row | self.is_out_of_range)

    @per_graph
    def is_out_of_range(self) -> Tensor:
        """A mask of second bytes that would make a character overlong, a surrogate or too large."""
        data, lead = self.data, before(self.data)
        overlong = (tf.equal(lead, 0xE0) & (data < 0xA0)) | (tf.equal(lead, 0xF0) & (data < 0x90))
        surrogate = tf.equal(lead, 0xED) & (data >= 0xA0)
        return overlong | surrogate | (tf.equal(lead, 0xF4) & (data >= 0x90))

    @per_graph
    def leads(self) -> Leads:
        has_second = after(self.continues)
        has_third = has_second & after(has_second)
        four = between(self.data, 0xF0, 0xF4) & has_third & after(has_third)
        three = (between(self.data, 0xE0, 0xEF) & has_third) | four
        return Leads((between(self.data, 0xC2, 0xDF) & has_second) | three, three, four)

    @per_graph
    def inside_char(self) -> Tensor:
        """A mask of all bytes of well-formed characters except the first of each."""
        two, three, four = self.leads
        return before(two | before(three | before(four)))

    @per_graph
    def wide_chars(self) -> Chars:
        """The well-formed characters outside ASCII."""
        return self.wide_chars_at(positions(self.leads.two))

    def wide_chars_at(self, at: Tensor) -> Chars:
        """Decodes the characters at `at`, where `leads.two` must be true."""
        window = self.windows(at, tf.int32)
        lead = window & 0xFF
        lengths = 2 + tf.cast(lead >= 0xE0, tf.int32) + tf.cast(lead >= 0xF0, tf.int32)
        payload = (lead & tf.bitwise.right_shift(0x7F, lengths)) * 0x40000 + (window & 0x3F00) * 16
        payload += tf.bitwise.right_shift(window, 10) & 0xFC0
        payload += tf.bitwise.right_shift(window, 24) & 0x3F
        return Chars(at, tf.bitwise.right_shift(payload, 24 - 6 * lengths), lengths)


class ValidText(Text):
    """Text that is known to be well-formed UTF-8, so each byte alone tells its role."""

    @per_graph
    def leads(self) -> Leads:
        return Leads(self.data >= 0xC0, self.data >= 0xE0, self.data >= 0xF0)

    @per_graph
    def inside_char(self) -> Tensor:
        return between(self.data, 0x80, 0xBF)


def between(data: Tensor, low: int, high: int) -> Tensor:
    """Whether each uint8 is in `low..high`."""
    if low == high:
        return tf.equal(data, low)
    if low in (0, 0x80) and high - low < 0x80:
        return tf.bitcast(data, tf.int8) <= high - 0x100 if low else data <= high
    # Subtracting `low` would save an op, but in-place arithmetic on bytes is slow.
    return (data >= low) & (data <= high)


def within(data: Tensor, ranges: Iterable[tuple[int, int]]) -> Tensor:
    """Whether each uint8 lies in any of `ranges`. A range includes both of its ends."""
    masks = [between(data, low, high) for low, high in ranges]
    return functools.reduce(operator.or_, masks) if masks else tf.zeros_like(data, tf.bool)


def join_bytes(strings: Tensor) -> Tensor:
    """The bytes of a vector of strings, end to end."""
    return tf.io.decode_raw(tf.strings.reduce_join(strings, axis=0), tf.uint8)
