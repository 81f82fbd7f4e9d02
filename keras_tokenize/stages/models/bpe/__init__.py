"""Byte-pair encoding on core ops."""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.models.bpe.cuts import MergeCuts
from keras_tokenize.stages.models.bpe.first_symbols import Alphabet, FirstSymbols
from keras_tokenize.stages.models.bpe.merge_order import order_merges, space_period
from keras_tokenize.stages.models.bpe.merges import firing_merges
from keras_tokenize.stages.models.bpe.rounds import MergeRounds
from keras_tokenize.stages.models.bpe.unit_keys import ENDS_WORD
from keras_tokenize.text import Text, between
from keras_tokenize.text.tokens import Tokens


class BPE(Model):
    def __init__(self, model: spec.BPE, spelling: Spelling) -> None:
        super().__init__()
        self._spec, self._spelling = model, spelling
        alphabet = Alphabet(model, spelling)
        merges = firing_merges(model, spelling, alphabet.stand_ins)
        order = order_merges(merges, alphabet.all_ids())
        self._units = FirstSymbols(alphabet, order.symbol_of_id)
        self._rounds = MergeRounds(order)
        self._drops_units = alphabet.drops_units
        self.cuts_keep_spans = not alphabet.drops_units

        flags = ENDS_WORD if alphabet.has_suffix else 0
        one_unit = [index for key, index in alphabet.ids.items() if key % 4 == flags]
        self._word_ids = np.append(merges.ids[merges.is_word], one_unit)
        self._cuts = None
        sees_word_edges = alphabet.has_prefix or alphabet.has_suffix or model.ignore_merges
        if not (sees_word_edges or merges.have_parts_among(alphabet.stand_ins)):
            tokens = self.whole_words()
            self._cuts = MergeCuts(tokens, alphabet, space_period(tokens, merges))

    def whole_words(self) -> dict[bytes, int]:
        model, ids = self._spec, set(self._word_ids.tolist())
        if model.ignore_merges:
            return self._spelling.spell_all(model.vocab)
        suffix = model.end_of_word_suffix
        return self._spelling.spell_all(
            {token.removesuffix(suffix): i for token, i in model.vocab.items() if i in ids}
        )

    def cuts(self, text: Text, starts_piece: Tensor) -> Tensor | None:
        return None if self._cuts is None else self._cuts(text)

    def encode(self, words: Text, spans: bool) -> Tokens:
        ids, at = self._rounds(*self._units(words))
        if self._drops_units:
            splits = arrays.count_below(at, words.bounds)
        else:
            splits = arrays.positions(tf.concat([take(words.starts_row, at), [True]], 0))
        if not spans:
            return Tokens(splits, ids)
        ends = tf.concat([at, [words.size]], 0)[1:]
        if not self._drops_units:
            return Tokens(splits, ids, at, ends)
        dropped = self._units.dropped(words)
        starts, ends = only_if(
            tf.reduce_any(dropped),
            lambda: self._closed_up(words, dropped, splits, at, ends),
            (at, ends),
        )
        return Tokens(splits, ids, starts, ends)

    def _closed_up(
        self, words: Text, dropped: Tensor, splits: Tensor, starts: Tensor, ends: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The reference lays a word's tokens end to end, so a dropped unit shifts those after it.

        It counts the UTF-8 bytes of the byte alphabet, where all but printable ASCII take two.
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
