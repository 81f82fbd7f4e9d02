"""WordPiece: greedy longest matches from the start of each word.

The longest piece is first found at every unit. Each piece says where the next one starts, so a
word's tokens are the chain that begins at its first unit.

pieces    un  ##a  ##able  ##b
word      u   n   a       b    l   e
longest   un  -   ##able  ##b  -   -
chain     ^       ^
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, limits, spec
from keras_tokenize.arrays import Tensor, chains, pick, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.models.substrings import Substrings
from keras_tokenize.stages.models.units import Units, spell_in_units, split_units
from keras_tokenize.stages.models.wordlevel import unknown_id
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens
from keras_tokenize.text.trie import NO_SYMBOL, SymbolTrie

# This flag is added to the first symbol of each word, and of each piece that has no prefix. So only
# those pieces match at the start of a word, and a walker from the word before stops there.
_STARTS_WORD = 1 << 32


class WordPiece(Model):
    takes_few_words = True

    def __init__(self, model: spec.WordPiece, spelling: Spelling) -> None:
        super().__init__()
        self._model, self._spelling = model, spelling
        self._unknown_id = unknown_id(model)
        self._max_units = min(model.max_input_chars_per_word, limits.MAX_POSITION)

        prefix = model.continuing_subword_prefix
        opening = spelling.spell_all(model.vocab)
        continuing = spelling.spell_all(
            {t.removeprefix(prefix): i for t, i in model.vocab.items() if t.startswith(prefix)}
        )
        symbols, lengths = spell_in_units([*opening, *continuing], spelling.byte_level)
        symbols[(np.cumsum(lengths) - lengths)[: len(opening)]] += _STARTS_WORD
        self._trie = SymbolTrie(symbols, lengths)
        # Entry 0 stands for no piece.
        self._lengths = tf.constant(np.append(0, lengths), tf.int32)
        self._ids = tf.constant(np.array([-1, *opening.values(), *continuing.values()], np.int32))

        strings = opening | continuing
        self._substrings = Substrings(strings, spelling.byte_level, lists_units=True)
        # Each entry has an id inside a word and one at its start. Entry 0 stands for no piece.
        by_place = [[-1, *(ids.get(each, -1) for each in strings)] for ids in (continuing, opening)]
        self._ids_by_place = arrays.constant(np.ravel(by_place), np.int32)
        self._opening_entries = len(strings) + 1

    def whole_words(self) -> dict[bytes, int]:
        vocab = self._model.vocab
        return self._spelling.spell_all({t: vocab[t] for t in vocab if len(t) <= self._max_units})

    def shortened(self, words: Tensor) -> Tensor:
        """A word with one unit too many is as unknown as a longer one."""
        return tf.strings.substr(
            words, 0, min(self._max_units + 1, limits.MAX_POSITION), "UTF8_CHAR"
        )

    def encode(self, words: Text, spans: bool) -> Tokens:
        units = split_units(words, self._spelling.byte_level)
        return self._with_unknowns(units, *self._greedy_chains(units), spans)

    def encode_few(self, words: Tensor, spans: bool) -> tuple[Tokens, bool]:
        found = self._substrings(words)
        count = tf.size(found.rests)
        shifts = arrays.place(self._opening_entries + 1, found.bounds, count + 1, 1)
        all_ids = take(self._ids_by_place, found.entries + take(shifts, found.starts))
        # The first substring that fits is the longest. Without one, a single unit has the id -1.
        numbers = tf.range(tf.size(all_ids))
        fitting = tf.where((all_ids >= 0) | (found.sizes < 2), numbers, limits.MAX_POSITION)
        longest = tf.math.unsorted_segment_min(fitting, found.starts, count)
        goes_on = take(found.sizes, longest) < found.rests
        following = tf.concat([tf.where(goes_on, take(found.ends, longest), count), [count]], 0)
        firsts = arrays.positions(chains.reach(following, found.bounds, count)[:-1])
        ids = pick(all_ids, pick(longest, firsts))
        has_unknown = (tf.reduce_min(ids, 0) < 0) | (
            tf.reduce_max(found.rests, 0) > self._max_units
        )
        return only_if(
            has_unknown,
            lambda: self._with_unknowns(found.units(), firsts, ids, spans),
            found.tokens(firsts, ids, spans),
        ), True

    def _with_unknowns(self, units: Units, firsts: Tensor, ids: Tensor, spans: bool) -> Tokens:
        """Makes one unknown token of each word that is too long, or that has the id -1."""
        splits = units.splits(firsts)
        stuck = arrays.count_below(splits, arrays.positions(ids < 0), inclusive=True) - 1
        is_stuck = arrays.mask_at(stuck, tf.size(splits) - 1)
        is_unknown = is_stuck | (arrays.lengths_of(units.bounds) > self._max_units)
        kept, splits = arrays.ranges(splits[:-1], tf.where(is_unknown, splits[:-1] + 1, splits[1:]))
        stands_for_word = arrays.place(is_unknown, splits[:-1], splits[-1], False)
        ids = tf.where(stands_for_word, self._unknown_id, take(ids, kept))
        return units.tokens(splits, ids, take(firsts, kept), spans)

    def _greedy_chains(self, units: Units) -> tuple[Tensor, Tensor]:
        """The first unit and the id of each piece. A chain that finds no piece ends with id -1."""
        count = tf.size(units.symbols)
        symbols = tf.concat([units.symbols, [NO_SYMBOL - _STARTS_WORD]], 0)
        symbols += tf.cast(units.starts_word, tf.int64) * _STARTS_WORD
        entries = 1 + self._trie.longest_keys(count, lambda at, depth: take(symbols, at + depth))

        def following(firsts: Tensor) -> Tensor:
            ends = firsts + take(self._lengths, take(entries, firsts))
            return tf.where(take(units.starts_word, ends) | tf.equal(ends, firsts), count, ends)

        firsts = chains.visit(following, units.bounds[:-1], count)
        return firsts, take(self._ids, take(entries, firsts))
