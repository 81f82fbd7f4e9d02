"""Runs any number of steps that lowercase, remove or decompose characters, in one pass.

text       A   É       ␀   b        BERT's uncased steps
data       41  C3 89   00  62
byte map   61  C3 89   00  62
edits          "e"     ""
result     a   e           b
"""

import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.runtime.flow import branch
from keras_tokenize.stages.normalizers import decomposition
from keras_tokenize.stages.normalizers.char_rules import Chain, DecomposedChar, fuse
from keras_tokenize.stages.normalizers.char_table import AsciiRules, CharTable, touches_previous
from keras_tokenize.text import Chars, Text
from keras_tokenize.text.edits import Edits, splice


class CharMap(tf.Module):
    def __init__(self, chain: Chain) -> None:
        super().__init__()
        byte_rules, entries, results = fuse(chain)
        self._byte_map = AsciiRules(byte_rules)
        self._table = CharTable(entries)
        self._strings = tf.constant(["".join(part.text for part in row) for row in results])
        # The order of marks that are all removed cannot matter.
        keeps_mark = [any(p.combining_class > 0 and p.text for p in row) for row in results]
        self._reordering = Reordering(results, keeps_mark) if any(keeps_mark) else None

    def __call__(self, text: Text) -> Text:
        def change(chars: Chars, entries: Tensor) -> Text:
            edits = Edits(chars.at, chars.at + chars.lengths, take(self._strings, entries))
            if self._reordering is not None:
                edits = self._reordering(text, chars, entries, edits)
            return splice(mapped, edits)

        mapped = self._byte_map(text)
        return self._table.rewrite(text, change, otherwise=mapped)


class Reordering(tf.Module):
    """Sorts combining marks into canonical order after a decomposition.

    If any mark might move, each edit of a whole character is replaced by an edit for each of its
    parts.
    """

    def __init__(self, results: list[tuple[DecomposedChar, ...]], keeps_mark: list[bool]) -> None:
        super().__init__()
        strings, classes, weights = zip(*(part for row in results for part in row), strict=True)
        self._strings = tf.constant(strings)
        self._classes = tf.constant(np.array(classes, np.int32))
        self._weights = tf.constant(np.array(weights, np.int32))
        self._splits = tf.constant(np.cumsum([0, *map(len, results)], dtype=np.int32))
        self._keeps_mark = tf.constant(np.array(keeps_mark))
        self._extends_run = tf.constant(np.array([row[0].combining_class != 0 for row in results]))

    def __call__(self, text: Text, chars: Chars, entries: Tensor, whole: Edits) -> Edits:
        def by_part() -> tuple[Tensor, ...]:
            rows, slots = decomposition.expand(text, chars, entries, self._splits)
            ordered = take(rows, decomposition.canonical_order(take(self._classes, rows), slots))
            sources = slots.starts
            if text.origin is not None:
                old_starts = take(slots.starts, positions(take(self._weights, rows) > 0))
                sources = decomposition.sources_by_weight(old_starts, take(self._weights, ordered))
            return tuple(slots.edits(take(self._strings, ordered), sources))

        def if_marks_meet() -> tuple[Tensor, ...]:
            meet = take(self._extends_run, entries) & touches_previous(text, *whole[:2])
            return branch(tf.reduce_any(meet), by_part, by_char)

        def by_char() -> tuple[Tensor, ...]:
            return (*whole[:3], whole.starts)

        keeps_mark = tf.reduce_any(take(self._keeps_mark, entries))
        return Edits(*branch(keeps_mark, if_marks_meet, by_char))
