"""The normalizer of `sentencepiece`. A space is shown as `_`, and stands for the reference's `▁`.

text        _  ﬁ  \\t _  FF ▁
rewritten   _  fi _  _  �  ▁        the longest rule at each character, from left to right
surplus     1  0  0  1  0  0
collapsed      fi _     �  _
result      _  fi _     �           without closing spaces, and with the dummy prefix
"""

from collections.abc import Collection

import numpy as np
import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor, after, before, count_below, positions, take
from keras_tokenize.ops.edits import Edits, rewrite_if, splice
from keras_tokenize.ops.text import Text, between, join_bytes
from keras_tokenize.ops.trie import Trie
from keras_tokenize.stages.normalizers.utf8 import ill_formed
from keras_tokenize.tables.sentencepiece_rules import SECOND_IN_KEY, WHOLE_KEY, Rules, build_rules

_SPACE = ord(" ")


class SentencePieceNormalizer(tf.Module):
    """Takes raw text, and writes U+FFFD for each byte that is not UTF-8."""

    def __init__(self, normalizer: spec.SentencePieceNormalizer) -> None:
        super().__init__()
        self._spec = normalizer
        rules = build_rules(normalizer)
        self._rules = _RuleMatcher(rules)
        self._blanks = _byte_ranges(rules.blanks)
        self._writes_runs = any(b"  " in string for string in set(rules.replacements.values()))

    def __call__(self, text: Text) -> Text:
        options, source = self._spec, text
        edits = self._rules(text)
        if self._blanks:
            data = tf.where(_within(text.data, self._blanks), tf.cast(_SPACE, tf.uint8), text.data)
            text = Text(data, text.bounds, text.origin)
        text = _rewrite(text, edits)

        has_dummy = arrays.lengths_of(source.bounds) > 0
        if options.remove_extra_whitespaces:
            text = _collapse_spaces(text, edits if self._writes_runs else None)
            if options.treat_whitespace_as_suffix:
                # Only a row of nothing but single spaces goes without. A deleted character counts.
                others = take(edits.starts, positions(tf.not_equal(edits.strings, " ")))
                has_others = arrays.lengths_of(count_below(others, source.bounds)) > 0
                has_dummy = has_others | (arrays.lengths_of(text.bounds) > 0)
        if options.escape_whitespaces:
            text = _unescape_spaces(text)

        ends = text.bounds[1:]
        if options.remove_extra_whitespaces:
            ends = _ends_without_spaces(text)
            if not options.treat_whitespace_as_suffix:
                has_dummy = ends > text.bounds[:-1]
        has_dummy &= options.add_dummy_prefix
        return _finish_rows(text, ends, has_dummy, options.treat_whitespace_as_suffix, source)


class _RuleMatcher(tf.Module):
    """Finds the rules that apply, and the ill-formed bytes. No key holds such a byte."""

    def __init__(self, rules: Rules) -> None:
        super().__init__()
        strings = dict.fromkeys(rules.replacements.values())
        number_of = {string: number for number, string in enumerate(strings, 1)}
        self._strings = tf.constant(["\ufffd".encode(), *strings], tf.string)
        self._trie = None
        if rules.replacements:
            self._trie = Trie({key: number_of[new] for key, new in rules.replacements.items()})
        self._whole_ascii = _byte_ranges(rules.whole_ascii)
        self._second_ascii = _byte_ranges(rules.second_ascii)
        self._before_second_ascii = _byte_ranges(rules.before_second_ascii)
        self._wide_flags = tf.constant(rules.wide_flags)

    def __call__(self, text: Text) -> Edits:
        def for_ascii() -> Tensor:
            return self._may_start_key(text, is_wide=False), tf.zeros_like(text.data, tf.bool)

        def for_wide() -> Tensor:
            return self._may_start_key(text, is_wide=True), ill_formed(text)

        may_start_key, invalid = tf.cond(text.is_ascii, for_ascii, for_wide)
        starts = positions(may_start_key | invalid)
        ends, numbers = starts + 1, tf.zeros_like(starts)
        if self._trie is not None:
            starts, ends, numbers = tf.cond(
                tf.size(starts) > 0,
                lambda: self._match(self._trie, text, starts, take(invalid, starts)),
                lambda: (starts, starts, starts),
            )
        return Edits(starts, ends, take(self._strings, numbers))

    def _may_start_key(self, text: Text, is_wide: bool) -> Tensor:
        """Characters that are a key, or that stand before the second character of one."""
        data = text.data
        whole = _within(data, self._whole_ascii)
        if self._trie is None:
            return whole
        second = _within(data, self._second_ascii)
        second &= before(_within(data, self._before_second_ascii))
        if not is_wide:
            return whole | after(second)
        chars = text.wide_chars
        last = tf.size(self._wide_flags) - 1
        flags = take(self._wide_flags, tf.minimum(chars.code_points, last))
        flags = arrays.place(flags, chars.at, text.size)
        first = after(second | ((flags & SECOND_IN_KEY) > 0))
        for _ in range(3):
            first |= after(first & text.inside_char)
        return whole | ((flags & WHOLE_KEY) > 0) | (first & ~text.inside_char)

    @staticmethod
    def _match(trie: Trie, text: Text, starts: Tensor, invalid: Tensor) -> tuple[Tensor, ...]:
        row_ends = take(text.bounds, count_below(text.bounds, starts, inclusive=True))
        ends, numbers = trie.longest(text.data, starts, row_ends)
        found = positions((numbers >= 0) | invalid)
        ends, numbers = tf.maximum(ends, starts + 1), tf.maximum(numbers, 0)
        starts, ends, numbers = (take(column, found) for column in (starts, ends, numbers))

        def leftmost() -> tuple[Tensor, ...]:
            kept = positions(arrays.follow(count_below(starts, ends), tf.constant([0])))
            return take(starts, kept), take(ends, kept), take(numbers, kept)

        overlap = tf.reduce_any(ends[:-1] > starts[1:])
        return tf.cond(overlap, leftmost, lambda: (starts, ends, numbers))


def _rewrite(text: Text, edits: Edits) -> Text:
    """The last byte of a replacement comes from the last of its key, so offsets cover the key."""

    def rewrite() -> Text:
        new = splice(text, edits)
        if text.origin is None:
            return new
        starts, ends = _new_spans(edits)
        long = positions(ends - starts > 1)
        last_origins = take(text.origin, take(edits.ends, long) - 1)
        lasts = arrays.place(last_origins, take(ends, long) - 1, new.size)
        return Text(new.data, new.bounds, tf.maximum(new.origin, lasts))

    return rewrite_if(tf.size(edits.starts) > 0, text, rewrite)


def _new_spans(edits: Edits) -> tuple[Tensor, Tensor]:
    """Where the strings of `edits` stand once they are spliced in."""
    lengths = tf.strings.length(edits.strings)
    ends = edits.ends + tf.cumsum(lengths - (edits.ends - edits.starts))
    return ends - lengths, ends


def _collapse_spaces(text: Text, applied: Edits | None) -> Text:
    """Drops opening spaces, and all of a run but its first, or but those of one `applied` edit."""
    is_space = tf.equal(text.data, _SPACE)
    surplus = is_space & (before(is_space) | text.starts_row)

    def collapse() -> Text:
        goes_on = surplus & before(surplus) & ~text.starts_row
        starts, ends = positions(surplus & ~goes_on), positions(surplus & ~after(goes_on)) + 1
        if applied is not None:
            new_starts, new_ends = _new_spans(applied)
            edit_ends = take(tf.concat([[0], new_ends], 0), count_below(new_starts, starts))
            starts = tf.minimum(tf.maximum(starts, edit_ends), ends)
        return splice(text, Edits(starts, ends, tf.constant("")))

    return rewrite_if(tf.reduce_any(surplus), text, collapse)


def _unescape_spaces(text: Text) -> Text:
    """From here on the reference cannot tell a written `▁` from a space."""
    first, second, third = (tf.equal(text.data, byte) for byte in "▁".encode())
    is_mark = first & after(second & after(third))

    def unescape() -> Text:
        starts = positions(is_mark)
        return splice(text, Edits(starts, starts + 3, tf.constant(" ")))

    return rewrite_if(tf.reduce_any(is_mark), text, unescape)


def _ends_without_spaces(text: Text) -> Tensor:
    """Where each row stops if its closing spaces are left out."""
    starts, ends = text.bounds[:-1], text.bounds[1:]
    is_space = tf.equal(text.data, _SPACE)
    opens_run = is_space & (text.starts_row | ~before(is_space))
    may_close_row = opens_run & after(is_space | text.starts_row)
    runs = positions(may_close_row)
    last_runs = take(tf.concat([[0], runs], 0), count_below(runs, ends))
    closes_with_space = take(tf.concat([[False], is_space], 0), ends) & (ends > starts)
    return tf.where(closes_with_space, last_runs, ends)


def _finish_rows(text: Text, ends: Tensor, has_dummy: Tensor, suffix: bool, source: Text) -> Text:
    """Cuts each row at its end, and adds a space, whose origin is that of the byte next to it."""

    def in_order(dummies: Tensor, bodies: Tensor) -> Tensor:
        return tf.reshape(tf.stack([bodies, dummies] if suffix else [dummies, bodies], 1), [-1])

    starts, added = text.bounds[:-1], tf.cast(has_dummy, tf.int32)
    data = join_bytes(in_order(tf.where(has_dummy, " ", ""), text.substrings(starts, ends)))
    bounds = arrays.splits_of(ends - starts + added)
    if text.origin is None:
        return Text(data, bounds)
    # A row that is left with only the space has no such byte, so it takes the source's first.
    dummies = tf.where(
        ends > starts, ends - 1 if suffix else starts, text.size + source.bounds[:-1]
    )
    came_from, _ = arrays.ranges(in_order(dummies, starts), in_order(dummies + added, ends))
    return Text(data, bounds, take(tf.concat([text.origin, source.origin], 0), came_from))


def _byte_ranges(values: Collection[int]) -> tuple[tuple[int, int], ...]:
    """The first and last of each stretch of consecutive values."""
    ordered = np.array(sorted(values), int)
    stretches = np.split(ordered, np.flatnonzero(np.diff(ordered) > 1) + 1)
    return tuple((int(stretch[0]), int(stretch[-1])) for stretch in stretches if len(stretch))


def _within(data: Tensor, ranges: tuple[tuple[int, int], ...]) -> Tensor:
    mask = tf.zeros_like(data, tf.bool)
    for low, high in ranges:
        mask |= between(data, low, high)
    return mask
