"""The normalizer of `sentencepiece`.

It writes a plain space where the reference writes `▁`. Below, `_` shows a space.

text        _  ﬁ  \\t _  FF ▁
rewritten   _  fi _  _  �  ▁        the longest rule at each character, from left to right
surplus     1  0  0  1  0  0
collapsed      fi _     �  _
result      _  fi _     �           without closing spaces, and with the dummy prefix
"""

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, after, before, count_below, positions, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.normalizers.sentencepiece_matches import RuleMatcher
from keras_tokenize.stages.normalizers.sentencepiece_rules import build_rules
from keras_tokenize.text import Text, join_bytes
from keras_tokenize.text.edits import Edits, splice

_SPACE = ord(" ")


class SentencePieceNormalizer(tf.Module):
    """Takes raw text, and writes U+FFFD for each byte that is not UTF-8."""

    def __init__(self, normalizer: spec.SentencePieceNormalizer) -> None:
        super().__init__()
        self._spec = normalizer
        rules = build_rules(normalizer)
        self._rules = RuleMatcher(rules)
        self._writes_runs = any(b"  " in string for string in set(rules.replacements.values()))

    def __call__(self, text: Text) -> Text:
        options, source = self._spec, text
        edits = self._rules(text)
        text = _rewrite(self._rules.with_blanks(text), edits)

        has_dummy = arrays.lengths_of(source.bounds) > 0
        if options.remove_extra_whitespaces:
            text = _collapse_spaces(text, edits if self._writes_runs else None)
            if options.treat_whitespace_as_suffix:
                # A row gets no dummy space if it held only spaces. A deleted character is not one.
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


def _rewrite(text: Text, edits: Edits) -> Text:
    """Applies `edits`, so that the offsets of each replacement cover its whole key."""

    def rewrite() -> Text:
        new = splice(text, edits)
        if text.origin is None:
            return new
        starts, ends = _new_spans(edits)
        long = positions(ends - starts > 1)
        last_origins = take(text.origin, take(edits.ends, long) - 1)
        lasts = arrays.place(last_origins, take(ends, long) - 1, new.size)
        return Text(new.data, new.bounds, tf.maximum(new.origin, lasts))

    return only_if(tf.size(edits.starts) > 0, rewrite, text)


def _new_spans(edits: Edits) -> tuple[Tensor, Tensor]:
    """Where the strings of `edits` stand once they are spliced in."""
    lengths = tf.strings.length(edits.strings)
    ends = edits.ends + tf.cumsum(lengths - (edits.ends - edits.starts))
    return ends - lengths, ends


def _collapse_spaces(text: Text, applied: Edits | None) -> Text:
    """Drops the spaces that open a row, and shortens every other run to its first space.

    If that first space was written by one of the `applied` edits, all that edit's spaces stay.
    """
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

    return only_if(tf.reduce_any(surplus), collapse, text)


def _unescape_spaces(text: Text) -> Text:
    """Turns each `▁` of the text into a space, since the reference no longer tells them apart."""
    first, second, third = (tf.equal(text.data, byte) for byte in "▁".encode())
    is_mark = first & after(second & after(third))

    def unescape() -> Text:
        starts = positions(is_mark)
        return splice(text, Edits(starts, starts + 3, tf.constant(" ")))

    return only_if(tf.reduce_any(is_mark), unescape, text)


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
    """Cuts each row at its entry of `ends`, and adds the dummy space where `has_dummy` is true.

    The space takes the origin of the byte next to it.
    """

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
