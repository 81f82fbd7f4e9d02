"""NFC and NFKC.

Most characters are *stable*: normalizing leaves them as they are. Only the others, each with the
character before it, are decomposed, sorted and composed again.

text        x   é        ◌̣   y
unstable    0   0        1    0
taken       0   1        1    0
sorted          e   ◌̣   ◌́
round 1         ẹ        ◌́         no character is ẹ with an acute, so round 2 finds nothing
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, after, before, positions, take
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.runtime.flow import loop, only_if
from keras_tokenize.stages.normalizers import char_table, decomposition, unicode_data
from keras_tokenize.stages.normalizers.char_rules import number_results
from keras_tokenize.stages.normalizers.char_table import CharTable
from keras_tokenize.stages.normalizers.unicode_data import CODE_POINT_COUNT, CharRules
from keras_tokenize.text import Chars, Text, code_points
from keras_tokenize.text.edits import splice

# A stable mark composes with nothing. It needs work only beside another mark, where it may move.
_STABLE_MARK, _UNSTABLE = 1, 2


class Composition(tf.Module):
    def __init__(self, compatible: bool) -> None:
        super().__init__()
        classes = unicode_data.combining_classes()
        decompositions = unicode_data.decompositions(compatible)
        composites = unicode_data.composites()
        self._classes = CharTable(classes)
        self._kinds = CharTable(_kinds(classes, decompositions, composites))

        entries, results = number_results(decompositions)
        results[0] = "\0"  # A character without a decomposition has one part: itself.
        self._entries = CharTable(entries)
        self._splits = tf.constant(np.cumsum([0, *map(len, results)], dtype=np.int32))
        self._parts = tf.constant(np.frombuffer("".join(results).encode("utf-32-le"), "<i4"))

        pairs = [ord(pair[0]) * CODE_POINT_COUNT + ord(pair[1]) for pair in composites.values()]
        self._composites = StaticTable(np.array(pairs), np.array(list(composites), np.int32), 0)

    def __call__(self, text: Text) -> Text:
        def change(chars: Chars, kinds: Tensor) -> Text:
            touches = char_table.touches_previous(text, chars.at, chars.at + chars.lengths)
            at = take(chars.at, positions(tf.equal(kinds, _UNSTABLE) | touches | after(touches)))
            return only_if(
                tf.size(at) > 0, lambda: self._normalize(text, _with_previous(text, at)), text
            )

        return self._kinds.rewrite(text, change, otherwise=text)

    def _normalize(self, text: Text, chars: Chars) -> Text:
        entries = self._entries(chars.code_points)
        rows, slots = decomposition.expand(text, chars, entries, self._splits)
        is_first = tf.not_equal(slots.starts, before(slots.starts)) | slots.opens
        whole = arrays.place(chars.code_points, positions(is_first), tf.size(rows))
        points = tf.where(rows > 0, take(self._parts, rows), whole)

        classes = self._classes(points)
        order = decomposition.canonical_order(classes, slots)
        columns = (take(column, order) for column in (points, classes, tf.cast(is_first, tf.int32)))
        points, weights, kept = self._compose(*columns, opens=slots.opens)

        strings = code_points.as_strings(points)
        sources = (
            None if text.origin is None else decomposition.sources_by_weight(chars.at, weights)
        )
        return splice(text, slots.keep(kept).edits(strings, sources))

    def _compose(self, *columns: Tensor, opens: Tensor) -> tuple[Tensor, ...]:
        """Returns the composed code points, their weights, and the slots that they are in.

        In each round, each starter absorbs the first unblocked part that it composes with. No
        character both absorbs and is absorbed, and none has more than four parts, so there are only
        a few rounds.
        """

        def absorb(
            _: Tensor, points: Tensor, classes: Tensor, weights: Tensor, slots: Tensor
        ) -> tuple[Tensor, ...]:
            size, first = tf.size(points), take(opens, slots)
            starters = before(char_table.latest(tf.equal(classes, 0) | first))
            unblocked = ~first & (tf.equal(before(classes), 0) | (before(classes) < classes))
            pairs = tf.cast(take(points, starters), tf.int64) * CODE_POINT_COUNT
            made = self._composites.lookup(pairs + tf.cast(points, tf.int64))
            able = positions(unblocked & (made > 0))
            bases = take(starters, able)
            earliest = positions(bases > tf.concat([[-1], bases], 0)[:-1])
            absorbed, bases = take(able, earliest), take(bases, earliest)

            made = arrays.place(take(made, absorbed), bases, size)
            points = tf.where(made > 0, made, points)
            weights += arrays.place(take(weights, absorbed), bases, size)
            kept = positions(~arrays.mask_at(absorbed, size))
            rest = (take(column, kept) for column in (points, classes, weights, slots))
            return (tf.size(absorbed) > 0, *rest)

        state = (True, *columns, tf.range(tf.size(opens)))
        _, points, _, weights, slots = loop(lambda changed, *_: changed, absorb, state)
        return points, weights, slots


def _kinds(classes: np.ndarray, decompositions: CharRules, composites: CharRules) -> np.ndarray:
    canonical = unicode_data.decompositions(compatible=False)
    kinds = np.where(classes > 0, _STABLE_MARK, 0)
    kinds[[ord(pair[1]) for pair in composites.values()]] = _UNSTABLE
    lost = [
        p for p, parts in decompositions.items() if p not in composites or parts != canonical[p]
    ]
    kinds[lost] = _UNSTABLE
    return kinds


def _with_previous(text: Text, at: Tensor) -> Chars:
    """The characters at `at`, and the well-formed one before each in its row."""
    previous = char_table.previous_starts(text, take(at, positions(~take(text.starts_row, at))))
    taken = arrays.mask_at(tf.concat([at, previous], 0), text.size)
    return char_table.chars_at(text, positions(taken & char_table.starts_char(text)))
