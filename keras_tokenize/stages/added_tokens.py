"""Added tokens are cut out of the text first, and put back after the rest is tokenized.

rows       "a<s>b"         "c"
gaps       "a"      "b"    "c"        later stages see these as rows
result     a   <s>  b      c
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, after, chains, count_below, take
from keras_tokenize.arrays.filters import keep
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.post_processors.edge_spaces import edge_spaces
from keras_tokenize.text import Text, between, join_bytes
from keras_tokenize.text.char_masks import CharClasses
from keras_tokenize.text.tokens import Tokens
from keras_tokenize.text.trie import Trie


class Matches(NamedTuple):
    """Occurrences of added tokens. `kinds` says which token each is, by its place in the tables."""

    kinds: Tensor
    rows: Tensor
    starts: Tensor
    ends: Tensor

    def select(self, mask: Tensor) -> "Matches":
        at = arrays.positions(mask)
        return Matches(*(take(column, at) for column in self))


class Extracted(NamedTuple):
    """The added tokens that were cut out of a batch.

    Attributes:
        tokens: The added tokens of each row.
        gaps_before: For each added token, how many gaps of the batch come before it.
    """

    tokens: Tokens
    gaps_before: Tensor


class AddedTokens(tf.Module):
    """Finds added tokens in a text, and cuts them out.

    Args:
        tokens: The tokens, keyed by the bytes that they match.
        split_special_tokens: Special tokens stay in the text. As in the reference, they still hide
            the other added tokens that overlap them.
        trims: Also count the spaces at each token's edges, for `trim_offsets`.
        python_spaces: Tokens strip Python's white space, which includes four ASCII separators.
    """

    def __init__(
        self,
        tokens: Mapping[bytes, spec.AddedToken],
        split_special_tokens: bool,
        trims: bool,
        python_spaces: bool = False,
    ) -> None:
        super().__init__()
        self._trie = Trie({content: kind for kind, content in enumerate(tokens)})
        self._openings = Openings(list(tokens))
        self._ids = arrays.constant([token.id for token in tokens.values()], np.int32)

        def flags(values: list[bool]) -> Tensor | None:
            return arrays.constant(values) if any(values) else None

        self._is_left_in = flags([t.special and split_special_tokens for t in tokens.values()])
        self._single_word = flags([token.single_word for token in tokens.values()])
        self._lstrip = flags([token.lstrip for token in tokens.values()])
        self._rstrip = flags([token.rstrip for token in tokens.values()])
        if any(t.single_word or t.lstrip or t.rstrip for t in tokens.values()):
            self._classes = CharClasses()
        self._trims, self._python_spaces = trims, python_spaces

    def extract(self, text: Text) -> tuple[Text, Extracted]:
        """Returns a text with a row for each gap between added tokens, and what `restore` needs."""
        may_open = self._openings(text.data)

        def cut_out(matches: Matches) -> tuple[Text, Extracted]:
            splits = count_below(matches.rows, tf.range(tf.size(text.bounds)))
            gaps_before = matches.rows + tf.range(1, tf.size(matches.rows) + 1)
            gaps = _gaps(text, matches, splits, gaps_before)
            return gaps, Extracted(self._tokens(text, matches, splits), gaps_before)

        def search() -> tuple[Text, Extracted]:
            matches = self._find(text, arrays.few_positions(may_open))
            return only_if(tf.size(matches.rows) > 0, lambda: cut_out(matches), nothing)

        empty, names = tf.zeros([0], tf.int32), ["splits", "ids"]
        if text.origin is not None:
            names += ["starts", "ends"]
            names += ["leading_spaces", "trailing_spaces"] if self._trims else []
        nothing = text, Extracted(Tokens(**dict.fromkeys(names, empty)), empty)
        return only_if(tf.reduce_any(may_open, 0), search, nothing)

    def _find(self, text: Text, starts: Tensor) -> Matches:
        """The matches that the reference takes: the leftmost first, and of those the longest."""
        ends, kinds = self._trie.longest(text, starts)
        kinds, starts, ends = keep(kinds >= 0, kinds, starts, ends)
        rows = arrays.row_ids(count_below(starts, text.bounds))
        matches = Matches(kinds, rows, starts, ends)
        overlaps = tf.reduce_any(matches.ends[:-1] > matches.starts[1:], 0)
        is_taken = only_if(
            overlaps,
            lambda: chains.follow(count_below(matches.starts, matches.ends), tf.constant([0])),
            tf.ones_like(matches.starts, tf.bool),
        )
        if self._is_left_in is not None:
            is_taken &= ~take(self._is_left_in, matches.kinds)
        if self._single_word is not None:
            is_word = self._classes(text).is_word
            touches_word = take(arrays.before(is_word) & ~text.starts_row, matches.starts)
            touches_word |= take(after(is_word & ~text.starts_row), matches.ends - 1)
            is_taken &= ~(touches_word & take(self._single_word, matches.kinds))
        matches = matches.select(is_taken)
        if self._lstrip is None and self._rstrip is None:
            return matches
        strips = [take(f, matches.kinds) for f in (self._lstrip, self._rstrip) if f is not None]
        return only_if(
            tf.reduce_any(tf.concat(strips, 0), 0), lambda: self._strip(text, matches), matches
        )

    def _strip(self, text: Text, matches: Matches) -> Matches:
        """Extends the matches of `lstrip` and `rstrip` tokens over the white space beside them."""
        is_solid = ~self._classes(text).is_whitespace
        if self._python_spaces:
            is_solid &= ~between(text.data, 0x1C, 0x1F)
        solid = tf.concat([[-1], arrays.positions(is_solid), [text.size]], 0)
        starts, ends = matches.starts, matches.ends
        if self._rstrip is not None:
            reach = take(solid, count_below(solid, ends))
            reach = tf.minimum(reach, take(text.bounds, matches.rows + 1))
            ends = tf.where(take(self._rstrip, matches.kinds), reach, ends)
        if self._lstrip is not None:
            reach = take(solid, count_below(solid, starts) - 1) + 1
            floor = tf.maximum(tf.concat([[0], ends[:-1]], 0), take(text.bounds, matches.rows))
            starts = tf.where(take(self._lstrip, matches.kinds), tf.maximum(reach, floor), starts)
        return matches._replace(starts=starts, ends=ends).select(starts < ends)

    def _tokens(self, text: Text, matches: Matches, splits: Tensor) -> Tokens:
        tokens = Tokens(splits, take(self._ids, matches.kinds))
        if text.origin is None:
            return tokens
        starts, ends = matches.starts, matches.ends
        tokens = tokens._replace(starts=take(text.origin, starts), ends=take(text.origin, ends - 1))
        return (
            tokens._replace(**edge_spaces(text.substrings(starts, ends))) if self._trims else tokens
        )


def restore(tokens: Tokens, word_splits: Tensor, extracted: Extracted) -> tuple[Tokens, Tensor]:
    """Undoes `extract`: joins the gaps' tokens and the added tokens into the original rows.

    `word_splits` is updated too. Each added token counts as one word.
    """
    added, gaps_before = extracted

    def joined() -> tuple[Tokens, Tensor]:
        numbers = tf.range(tf.size(added.ids))
        first_gaps = added.splits + tf.range(tf.size(added.splits))
        cuts = take(tokens.splits, gaps_before)
        stretches = tf.concat([[0], cuts, [tf.size(tokens.ids)]], 0)
        shifts = tf.range(tf.size(cuts) + 1)
        targets, _ = arrays.ranges(stretches[:-1] + shifts, stretches[1:] + shifts)
        gaps, inserted = tokens, added
        if tokens.word_ids is not None:
            gaps = tokens._replace(word_ids=tokens.word_ids + targets - tf.range(tf.size(targets)))
            inserted = added._replace(word_ids=take(word_splits, gaps_before) + numbers)
        targets = tf.concat([targets, cuts + numbers], 0)
        columns = {
            name: arrays.place(
                tf.concat([column, getattr(inserted, name)], 0), targets, tf.size(targets)
            )
            for name, column in gaps.columns().items()
        }
        rows = Tokens(take(tokens.splits, first_gaps) + added.splits, **columns)
        return rows, take(word_splits, first_gaps) + added.splits

    return only_if(tf.size(added.ids) > 0, joined, (tokens, word_splits))


def _gaps(text: Text, matches: Matches, splits: Tensor, gaps_before: Tensor) -> Text:
    first_gaps = splits + tf.range(tf.size(splits))
    opened = tf.concat([first_gaps[:-1], gaps_before], 0)
    closed = tf.concat([first_gaps[1:], gaps_before], 0) - 1
    count = tf.size(opened)
    starts = arrays.place(tf.concat([text.bounds[:-1], matches.ends], 0), opened, count)
    ends = arrays.place(tf.concat([text.bounds[1:], matches.starts], 0), closed, count)
    # A token that starts with white space can begin inside what the one before it stripped.
    ends = tf.maximum(starts, ends)
    origin = None if text.origin is None else take(text.origin, arrays.ranges(starts, ends)[0])
    return Text(join_bytes(text.substrings(starts, ends)), arrays.splits_of(ends - starts), origin)


class Openings(tf.Module):
    """A cheap first test: a mask of the bytes where an added token may start."""

    def __init__(self, contents: list[bytes]) -> None:
        super().__init__()
        # Punctuation is rare, so its first byte is test enough. Other tokens are tested by two.
        is_mark = [0x20 < c[0] < 0x7F and not c[:1].isalnum() for c in contents]
        openings = {c[: 1 if mark else 2] for c, mark in zip(contents, is_mark, strict=True)}
        self._few = frozenset(openings if routes.compared_openings(len(openings)) else ())
        if not self._few:
            table = np.zeros((256, 256), bool)
            for content in contents:
                table[tuple(content[:2])] = True
            self._table = tf.constant(table.ravel())

    def __call__(self, data: Tensor) -> Tensor:
        if not self._few:
            return take(self._table, tf.cast(data, tf.int32) * 256 + tf.cast(after(data), tf.int32))
        mask = None
        for opening in sorted(self._few):
            opens = tf.equal(data, opening[0])
            if len(opening) > 1:
                opens &= tf.equal(after(data), opening[1])
            mask = opens if mask is None else mask | opens
        return mask
