"""Byte-pair encoding on TensorFlow's core ops.

While loading, `merges` finds the merges that can fire and `merge_order` builds their table. In a
call, `first_symbols` turns words into symbols and `rounds` merges them.
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.models.bpe.cuts import MergeCuts
from keras_tokenize.stages.models.bpe.few_words import FewWords
from keras_tokenize.stages.models.bpe.first_symbols import Alphabet, FirstSymbols
from keras_tokenize.stages.models.bpe.merge_order import order_merges, space_period
from keras_tokenize.stages.models.bpe.merges import Merges, firing_merges
from keras_tokenize.stages.models.bpe.rounds import MergeRounds
from keras_tokenize.stages.models.bpe.unit_keys import ENDS_WORD
from keras_tokenize.text import Text, between
from keras_tokenize.text.tokens import Tokens


class BPE(Model):
    def __init__(self, model: spec.BPE, spelling: Spelling) -> None:
        super().__init__()
        self._spelling = spelling
        alphabet = Alphabet(model, spelling)
        merges = firing_merges(model, spelling, alphabet.stand_ins)
        reachable = _reachable_words(model, spelling, alphabet, merges)
        self._build_merging(model, alphabet, merges, reachable)
        self._drops_units = alphabet.drops_units
        self.cuts_keep_spans = not alphabet.drops_units

        words = spelling.spell_all(model.vocab) if model.ignore_merges else reachable
        # These are arrays because `tf.Module` would look into each item of a dict.
        self._words, self._word_ids = np.array(list(words), object), np.array([*words.values()])
        self._cuts = None
        sees_word_edges = alphabet.has_prefix or alphabet.has_suffix or model.ignore_merges
        if not (sees_word_edges or merges.have_parts_among(alphabet.stand_ins)):
            self._cuts = MergeCuts(words, alphabet, space_period(words, merges))
            self.spaces_open_words = self._cuts.spaces_open_words
            self.closing_marks = self._cuts.closing_marks

    def _build_merging(
        self, model: spec.BPE, alphabet: Alphabet, merges: Merges, reachable: dict[bytes, int]
    ) -> None:
        """Builds the step that turns words into symbols, and the step that merges those symbols."""
        order = order_merges(merges, alphabet.all_ids())
        self._first_symbols = FirstSymbols(alphabet, order.symbol_of_id)
        self._merge: tf.Module = MergeRounds(order)
        has_affixes = alphabet.has_prefix or alphabet.has_suffix
        ids = np.array([*reachable.values()])
        self.takes_few_words = bool(
            not (has_affixes or merges.have_parts_among(alphabet.stand_ins))
            and order.merging_units is not None
            and len(np.unique(ids)) == len(ids) > 0
            and np.isin(merges.ids, ids).all()
        )
        if self.takes_few_words:
            self._few_words = FewWords(reachable, order, alphabet)

    def whole_words(self) -> dict[bytes, int]:
        return dict(zip(self._words, self._word_ids.tolist(), strict=True))

    def cuts(self, text: Text, starts_piece: Tensor) -> Tensor | None:
        return None if self._cuts is None else self._cuts(text)

    def encode(self, words: Text, spans: bool) -> Tokens:
        ids, at = self._merge(*self._first_symbols(words))
        if self._drops_units:
            splits = arrays.count_below(at, words.bounds)
        else:
            splits = arrays.positions(tf.concat([take(words.starts_row, at), [True]], 0))
        if not spans:
            return Tokens(splits, ids)
        ends = tf.concat([at, [words.size]], 0)[1:]
        if not self._drops_units:
            return Tokens(splits, ids, at, ends)
        dropped = self._first_symbols.dropped(words)
        starts, ends = only_if(
            tf.reduce_any(dropped),
            lambda: self._closed_up(words, dropped, splits, at, ends),
            (at, ends),
        )
        return Tokens(splits, ids, starts, ends)

    def encode_few(self, words: Tensor, spans: bool) -> tuple[Tokens, Tensor | bool]:
        return self._few_words(words, spans)

    def _closed_up(
        self, words: Text, dropped: Tensor, splits: Tensor, starts: Tensor, ends: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The reference's spans for words that lost unknown units.

        It lays a word's tokens end to end, so a dropped unit shifts the tokens after it. It
        measures them in UTF-8 as the vocabulary spells them. In ByteLevel's alphabet, every byte
        but printable ASCII then counts twice.
        """
        widths = tf.ones_like(words.data, tf.int32)
        if self._spelling.byte_level:
            widths += tf.cast(~between(words.data, 0x21, 0x7E), tf.int32)
        else:
            extra = len(self._spelling.space.encode()) - 1
            widths += tf.cast(tf.equal(words.data, ord(" ")), tf.int32) * extra
        written = arrays.splits_of(widths)
        kept = arrays.splits_of(widths * tf.cast(~dropped, tf.int32))
        shifts = arrays.repeat(take(written - kept, words.bounds[:-1]), arrays.lengths_of(splits))
        return (
            arrays.count_below(written, take(kept, starts) + shifts, inclusive=True) - 1,
            arrays.count_below(written, take(kept, ends) + shifts),
        )


def _reachable_words(
    model: spec.BPE, spelling: Spelling, alphabet: Alphabet, merges: Merges
) -> dict[bytes, int]:
    """The words that end as one token. The merges may not reach every token of the vocabulary."""
    flags = ENDS_WORD if alphabet.has_suffix else 0
    ids = {index for key, index in alphabet.ids.items() if key % 4 == flags}
    ids.update(merges.ids[merges.is_word].tolist())
    suffix = model.end_of_word_suffix
    return spelling.spell_all(
        {token.removesuffix(suffix): i for token, i in model.vocab.items() if i in ids}
    )
