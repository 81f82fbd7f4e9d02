"""A batch of texts as one vector of bytes. Any byte can occur, so none serves as a marker.

texts        "aé"      ""  "b"
data         61 C3 A9      62
bounds       0         3   3  4
starts_row   1  0  0       1
inside_char  0  0  1       0
"""

import functools
import operator
from collections.abc import Callable, Iterable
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
    """Masks of the bytes that start a well-formed character of at least this many bytes."""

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
        """`rewritten`, known to be valid if this text is. Stages keep valid text valid."""
        return type(self)(*rewritten.tensors())

    def substrings(self, starts: Tensor, ends: Tensor) -> Tensor:
        """The bytes of each span, as strings."""
        return kernels.substrings(self.data, starts, ends)

    def windows(self, at: Tensor, dtype: tf.DType) -> Tensor:
        """The bytes from each of `at` on as one little-endian integer, with zeros past the end."""
        # A gather reads aligned integers only. Each further copy lies one byte off the last.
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
        """A scalar. Branching on it spares ASCII text all work on wide characters."""
        return tf.reduce_max(self.data, 0) < 0x80

    @per_graph
    def is_mostly_wide(self) -> Tensor:
        """A scalar that picks a route: whether over an eighth of the bytes are outside ASCII."""
        return self.wide_estimate > self.size // 8

    @per_graph
    def wide_estimate(self) -> Tensor:
        """About how many bytes are outside ASCII."""
        return self.estimate(lambda data: data >= 0x80)

    def estimate(self, counts: Callable[[Tensor], Tensor]) -> Tensor:
        """About how many bytes `counts` is true of, from a sample. It is for picking a route."""
        sample = counts(self.data[::_SAMPLE_STEP])
        return tf.reduce_sum(tf.cast(sample, tf.int32), 0) * _SAMPLE_STEP

    @per_graph
    def continues(self) -> Tensor:
        """Bytes that may follow the byte before them in a character, whole or cut short."""
        return between(self.data, 0x80, 0xBF) & ~(self.starts_row | self.is_out_of_range)

    @per_graph
    def is_out_of_range(self) -> Tensor:
        """Second bytes that would make a character overlong, a surrogate or too large."""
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
        """The bytes after the first of each well-formed character."""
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
    """Well-formed UTF-8, where each byte says by itself what part of a character it is."""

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
    # Subtracting `low` would save an op, but arithmetic on bytes is slow where it works in place.
    return (data >= low) & (data <= high)


def within(data: Tensor, ranges: Iterable[tuple[int, int]]) -> Tensor:
    """Whether each uint8 is `between` the first and last of any of `ranges`."""
    masks = [between(data, low, high) for low, high in ranges]
    return functools.reduce(operator.or_, masks) if masks else tf.zeros_like(data, tf.bool)


def join_bytes(strings: Tensor) -> Tensor:
    """The bytes of a vector of strings, end to end."""
    return tf.io.decode_raw(tf.strings.reduce_join(strings, axis=0), tf.uint8)
