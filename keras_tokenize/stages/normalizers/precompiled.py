"""Runs a SentencePiece charsmap as `tokenizers` does, which differs from `sentencepiece`.

If a grapheme cluster has under six bytes and starts with a key, the whole cluster is replaced by
the rule of the shortest such key. All other text is replaced character by character.

text      e  ◌́    ª  ◌́    ﬁ    ␍  ␊
cluster   └───┘    └───┘         └──┘
key       e ◌́     ª        ﬁ    ␍
result    é        a        fi   ␠
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, after, positions, take
from keras_tokenize.arrays.filters import keep
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.errors import Refusal
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.normalizers import char_table, graphemes, unicode_data
from keras_tokenize.stages.normalizers.char_table import AsciiRules, CharTable
from keras_tokenize.stages.normalizers.charsmap_file import read_charsmap
from keras_tokenize.stages.normalizers.precompiled_origin import OriginTracker
from keras_tokenize.text import Text
from keras_tokenize.text.edits import Edits, splice

_MAX_CLUSTER_BYTES = 5
# A character's value in the table is its rule's number times `_RULE`, plus these flags.
_JOINS_PREVIOUS, _JOINS_NEXT, _RULE = 1, 2, 4

# Where each replaced span starts and ends, and the number of its rule.
Spans = tuple[Tensor, Tensor, Tensor]


class Precompiled(tf.Module):
    def __init__(self, normalizer: spec.Precompiled) -> None:
        super().__init__()
        rules = _reachable_rules(normalizer.precompiled_charsmap)
        results = ["", *rules.values()]
        self._strings = tf.constant(results)
        self._origins = OriginTracker(results)
        self._graphemes = graphemes.Graphemes()
        # Rules count from 1.
        keys = [b"", *map(str.encode, rules)]
        self._rules = StaticTable(keys, np.arange(len(keys), dtype=np.int32), 0)

        values = unicode_data.char_set("grapheme_joiner") * _JOINS_PREVIOUS
        values += unicode_data.char_set("grapheme_prepend") * _JOINS_NEXT
        byte_rules = {}
        for number, (key, result) in enumerate(rules.items(), 1):
            if len(key.encode()) == len(result.encode()) == 1:
                byte_rules[ord(key)] = ord(result)
            elif len(key) == 1:
                values[ord(key)] += number * _RULE
        self._byte_map = AsciiRules(byte_rules)
        self._table = CharTable(values)

    def __call__(self, text: Text) -> Text:
        mapped = self._byte_map(text)
        may_start, crlf = self._table.may_start(text), graphemes.ends_crlf(text)

        def search() -> Text:
            spans = self._spans(text, may_start, crlf)
            return only_if(tf.size(spans[0]) > 0, lambda: replace(*spans), mapped)

        def replace(starts: Tensor, ends: Tensor, rules: Tensor) -> Text:
            if text.origin is None:
                return splice(mapped, Edits(starts, ends, take(self._strings, rules)))
            return self._origins.splice(mapped, starts, ends, rules)

        return only_if(tf.reduce_any(may_start | crlf), search, mapped)

    def _spans(self, text: Text, may_start: Tensor, crlf: Tensor) -> Spans:
        chars, values = self._table.find(text, may_start)
        ruled = positions(values >= _RULE)
        starts = take(chars.at, ruled)
        singles = starts, starts + take(chars.lengths, ruled), take(values, ruled) // _RULE

        # The second character of a cluster is a joiner or an LF, unless the first is a prepend.
        joiners = positions(((values & _JOINS_PREVIOUS) > 0) & ~take(text.starts_row, chars.at))
        joiners_at = take(chars.at, joiners)
        bases = char_table.previous_starts(text, joiners_at)
        short = joiners_at + take(chars.lengths, joiners) - bases <= _MAX_CLUSTER_BYTES
        prepends = take(chars.at, positions((values & _JOINS_NEXT) > 0))
        firsts = tf.concat(
            [take(bases, positions(short)), prepends, arrays.few_positions(crlf) - 1], 0
        )

        keyed = self._rule_within(text, firsts, tf.minimum(text.size - firsts, _MAX_CLUSTER_BYTES))
        (firsts,) = keep(keyed > 0, firsts)
        return only_if(
            tf.size(firsts) > 0,
            lambda: _overruled(text, singles, self._clusters(text, firsts)),
            singles,
        )

    def _rule_within(self, text: Text, starts: Tensor, lengths: Tensor) -> Tensor:
        """The rule for a prefix of each span, or 0. No key is a prefix of another."""
        prefixes = tf.minimum(tf.range(1, _MAX_CLUSTER_BYTES + 1), tf.expand_dims(lengths, 1))
        starts = tf.broadcast_to(tf.expand_dims(starts, 1), tf.shape(prefixes))
        starts, lengths = tf.reshape(starts, [-1]), tf.reshape(prefixes, [-1])
        rules = self._rules.lookup(text.substrings(starts, starts + lengths))
        return tf.reduce_max(tf.reshape(rules, [-1, _MAX_CLUSTER_BYTES]), 1)

    def _clusters(self, text: Text, firsts: Tensor) -> Spans:
        """The short clusters that start at `firsts` and have a rule. Only their rows are read."""
        rows, entries = tf.unique(arrays.count_below(text.bounds, firsts, inclusive=True) - 1)
        row_starts = take(text.bounds, rows)
        part = text.like(
            Text.from_strings(text.substrings(row_starts, take(text.bounds, rows + 1)))
        )
        continues = part.inside_char | self._graphemes.joined(part)
        reaches = after(continues)
        at = firsts + take(part.bounds[:-1] - row_starts, entries)
        lengths = 1 + tf.cast(take(reaches, at), tf.int32)
        for _ in range(_MAX_CLUSTER_BYTES - 1):
            reaches &= after(reaches)
            lengths += tf.cast(take(reaches, at), tf.int32)
        firsts, lengths = keep(take(~continues & ~reaches, at), firsts, lengths)
        rules = self._rule_within(text, firsts, lengths)
        starts, ends, rules = keep(rules > 0, firsts, firsts + lengths, rules)
        return starts, ends, rules


def _overruled(text: Text, singles: Spans, clusters: Spans) -> Spans:
    """Merges the two sets of spans in order. A single character inside a cluster is left out."""
    covered = arrays.mask_at(arrays.ranges(*clusters[:2])[0], text.size)
    outside = keep(~take(covered, singles[0]), *singles)
    starts, ends, rules = (tf.concat(pair, 0) for pair in zip(outside, clusters, strict=True))
    ordered = arrays.few_positions(arrays.mask_at(starts, text.size))
    order = take(arrays.place(tf.range(tf.size(starts)), starts, text.size), ordered)
    return ordered, take(ends, order), take(rules, order)


def _reachable_rules(charsmap: bytes) -> dict[str, str]:
    """The rules whose keys fit a short cluster and do not start with another key."""
    rules = read_charsmap(charsmap, _MAX_CLUSTER_BYTES)
    try:
        return {
            key.decode(): result.decode()
            for key, result in rules.items()
            if not any(key[:length] in rules for length in range(1, len(key)))
        }
    except UnicodeDecodeError as error:
        reason = "a key must be UTF-8. Save the tokenizer again."
        raise Refusal("a key of precompiled_charsmap", error.object, reason) from None
