"""Fills a prompt's slots and tokenizes the result, cutting the slots until it fits.

Tokens can merge across a slot's edge, so it is the joined text that is tokenized. For the same
reason a slot is cut as text, at the edge of a token, and the prompt is then tokenized again.

parts      "Q: "      slot 0         "\\nA:"
tokens     Q   :   ␣Why  ␣not   ?    \\n  A   :
owners     -1  -1  0     0      0    -1  -1  -1
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.errors import naming
from keras_tokenize.formats.prompts import PromptLayout
from keras_tokenize.pipeline import Pipeline
from keras_tokenize.pipeline.markers import markers, with_markers
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.stages.post_processors.edge_spaces import edge_spaces
from keras_tokenize.text import Text
from keras_tokenize.text.origins import OffsetUnit
from keras_tokenize.text.tokens import Tokens

_WHITE_SPACE = "".join(rf"\x{{{point:x}}}" for point in range(0x3001) if chr(point).isspace())
_AT_EDGE = {"left": rf"\A[{_WHITE_SPACE}]+", "right": rf"[{_WHITE_SPACE}]+\z"}


class _Encoded(NamedTuple):
    """The tokens of the joined texts. A *field* is one place for a slot, in one row.

    Attributes:
        splits: Where each row's tokens start, and then the number of tokens.
        ids: The tokens of all rows.
        fields: The field that each token overlaps, or -1 if it is the template's alone.
        starts: Where each token starts within the text that was given for its field, in bytes.
        ends: Where it stops.
    """

    splits: Tensor
    ids: Tensor
    fields: Tensor
    starts: Tensor
    ends: Tensor


class PromptEncoder:
    """`pipeline` has to match markers. `room` is the most tokens that a row may have."""

    def __init__(
        self, pipeline: Pipeline, layout: PromptLayout, room: int | None, side: spec.Side
    ) -> None:
        self._pipeline, self._trims, self._room, self._side = pipeline, layout.trims, room, side
        with naming(pipeline.spec.source):
            self._parts = [
                with_markers(part, pipeline.spec) if isinstance(part, str) else part
                for part in layout.parts
            ]
        self._places = [at for at, part in enumerate(self._parts) if isinstance(part, int)]
        fixed = b"".join(part for part in self._parts if isinstance(part, bytes))
        is_marker = np.zeros(len(pipeline.spec.tokens), bool)
        is_marker[[t.id for marker, t in markers(pipeline.spec).items() if marker in fixed]] = True
        self._is_marker = is_marker

    def __call__(self, slots: list[Tensor], unit: OffsetUnit | None) -> Tokens:
        """`word_ids` holds each token's slot, and offsets count from the start of its text."""
        numbers = [part for part in self._parts if isinstance(part, int)]
        texts = tf.stack([slots[number] for number in numbers], 1)
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")
        starts, ends = tf.zeros_like(texts, tf.int32), tf.strings.length(texts)
        encoded = (self._encode if self._room is None else self._encode_to_fit)(texts, starts, ends)
        slot_of_token = take(tf.constant(numbers), encoded.fields % len(numbers))
        tokens = Tokens(
            encoded.splits, encoded.ids, word_ids=tf.where(encoded.fields < 0, -1, slot_of_token)
        )
        if unit is None:
            return tokens
        starts, ends = encoded.starts, encoded.ends
        text = Text.from_strings(tf.reshape(texts, [-1]))
        first = take(text.bounds, tf.maximum(encoded.fields, 0))
        if self._pipeline.templates.trims:
            starts, ends = _without_edge_spaces(
                text.substrings(first + starts, first + ends), starts, ends
            )
        if unit == "char":
            chars_before = arrays.splits_of(tf.cast(~text.inside_char, tf.int32))
            starts, ends = (
                take(chars_before, first + at) - take(chars_before, first) for at in (starts, ends)
            )
        no_spaces = tf.zeros_like(starts)
        return tokens._replace(
            starts=starts, ends=ends, leading_spaces=no_spaces, trailing_spaces=no_spaces
        )

    def _encode(self, texts: Tensor, starts: Tensor, ends: Tensor) -> _Encoded:
        """Tokenizes the prompts whose fields hold the bytes `starts..ends` of `texts`."""
        parts, starts = self._trimmed(tf.strings.substr(texts, starts, ends - starts), starts)
        tokens = self._pipeline.encode(tf.strings.join(parts), "byte")

        # From here on, positions count the bytes of all rows, end to end.
        sizes = tf.strings.length(tf.stack(parts, 1))
        part_starts = tf.reshape(
            tf.cumsum(tf.reshape(sizes, [-1]), exclusive=True), tf.shape(sizes)
        )
        field_starts, field_sizes = (
            tf.reshape(tf.gather(matrix, self._places, axis=1), [-1])
            for matrix in (part_starts, sizes)
        )
        row_starts = arrays.repeat(part_starts[:, 0], arrays.lengths_of(tokens.splits))
        firsts, stops = tokens.starts + row_starts, tokens.ends + row_starts
        filled = arrays.positions(field_sizes > 0)
        passed = arrays.count_below(
            take(field_starts + field_sizes, filled), firsts, inclusive=True
        )
        # This is the first field with text that ends after the token starts, if there is one.
        fields = take(tf.concat([filled, [0]], 0), passed)
        field_start, size = take(field_starts, fields), take(field_sizes, fields)
        overlaps = (passed < tf.size(filled)) & (stops > field_start)
        # A special token with `lstrip` or `rstrip` can swallow spaces from a slot beside it, and
        # still belongs to the template.
        overlaps &= ~take(self._is_marker, tokens.ids)
        skipped = take(tf.reshape(starts, [-1]), fields)
        offsets = (
            tf.where(overlaps, skipped + tf.clip_by_value(at - field_start, 0, size), 0)
            for at in (firsts, stops)
        )
        return _Encoded(tokens.splits, tokens.ids, tf.where(overlaps, fields, -1), *offsets)

    def _trimmed(self, fields: Tensor, starts: Tensor) -> tuple[list[Tensor], Tensor]:
        """Each part after the template's trimming, and where the fields start then."""
        parts = [
            tf.fill(tf.shape(fields)[:1], part) if isinstance(part, bytes) else None
            for part in self._parts
        ]
        skipped = dict(zip(self._places, tf.unstack(starts, len(self._places), 1), strict=True))
        for column, at in enumerate(self._places):
            parts[at] = fields[:, column]
        for trim in self._trims:
            for side in ["left"] * trim.left + ["right"] * trim.right:
                is_edge = tf.constant(True)
                for at in range(trim.first, trim.stop)[:: 1 if side == "left" else -1]:
                    stripped = tf.strings.regex_replace(parts[at], _AT_EDGE[side], "", False)
                    stripped = tf.where(is_edge, stripped, parts[at])
                    if side == "left" and at in skipped:
                        skipped[at] += tf.strings.length(parts[at]) - tf.strings.length(stripped)
                    # Trimming goes on into the next part where it has emptied this one.
                    parts[at], is_edge = stripped, is_edge & tf.equal(stripped, "")
        return parts, tf.stack(list(skipped.values()), 1)

    def _encode_to_fit(self, texts: Tensor, starts: Tensor, ends: Tensor) -> _Encoded:
        def step(_: Tensor, starts: Tensor, ends: Tensor, __: _Encoded) -> tuple[Tensor, ...]:
            encoded = self._encode(texts, starts, ends)
            new_starts, new_ends = self._cut(encoded, starts, ends)
            was_cut = tf.reduce_any(new_ends - new_starts < ends - starts)
            return was_cut, new_starts, new_ends, encoded

        nothing = _Encoded(*[tf.zeros([0], tf.int32)] * len(_Encoded._fields))
        matrix, vector = tf.TensorShape([None, len(self._places)]), tf.TensorShape([None])
        *_, encoded = tf.while_loop(
            lambda was_cut, *_: was_cut,
            step,
            (True, starts, ends, nothing),
            (tf.TensorShape([]), matrix, matrix, _Encoded(*[vector] * len(nothing))),
        )
        longest = tf.reduce_max(arrays.lengths_of(encoded.splits))
        with requiring(longest <= self._room, "The template alone has ", longest, " tokens."):
            return encoded._replace(splits=tf.identity(encoded.splits))

    def _cut(self, encoded: _Encoded, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """The fields' bounds once each row has lost its excess, from its longest fields first."""
        in_fields = arrays.positions(encoded.fields >= 0)
        fields = take(encoded.fields, in_fields)
        flat_counts = tf.math.unsorted_segment_sum(tf.ones_like(fields), fields, tf.size(starts))
        counts = tf.reshape(flat_counts, tf.shape(starts))
        excess = tf.maximum(arrays.lengths_of(encoded.splits) - self._room, 0)[:, None]
        total = tf.reduce_sum(counts, 1, keepdims=True)
        kept = _shared_out(counts, tf.maximum(total - excess, 0))
        firsts = tf.reshape(arrays.splits_of(flat_counts)[:-1], tf.shape(starts))
        # Where a row is too long although no token overlaps a field, its fields are emptied.
        gives_up = (excess > 0) & tf.equal(total, 0)
        if self._side == "right":
            at = take(tf.concat([take(encoded.starts, in_fields), [0]], 0), firsts + kept)
            return starts, tf.where(gives_up, starts, tf.where(kept < counts, at, ends))
        at = take(tf.concat([[0], take(encoded.ends, in_fields)], 0), firsts + counts - kept)
        return tf.where(gives_up, ends, tf.where(kept < counts, at, starts)), ends


def _without_edge_spaces(covered: Tensor, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
    """Trims offsets by the slot's own text, since a token's space may be the template's."""
    leading, trailing = edge_spaces(covered, " ").values()
    starts += leading
    return starts, tf.maximum(ends - trailing, starts)


def _shared_out(counts: Tensor, room: Tensor) -> Tensor:
    """The counts of each row, with the largest lowered until they add up to at most its `room`."""
    # If the j smallest stay whole, the others share the rest. The best j gives the highest cap.
    whole = tf.cumsum(tf.sort(counts, 1), 1, exclusive=True)
    cap = tf.reduce_max((room - whole) // tf.range(tf.shape(counts)[1], 0, -1), 1, keepdims=True)
    kept = tf.minimum(counts, cap)
    is_cut = tf.cast(counts > kept, tf.int32)
    spare = room - tf.reduce_sum(kept, 1, keepdims=True)
    return kept + is_cut * tf.cast(tf.cumsum(is_cut, 1) <= spare, tf.int32)
