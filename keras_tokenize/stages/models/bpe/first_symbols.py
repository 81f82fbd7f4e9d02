"""The symbols that a word starts as, before any merge.

Each known unit is one symbol. An unknown unit gets *stand-ins*, or is dropped:

word             a   é       中          b       with é and 中 unknown
byte fallback    a   C3 A9   E4 B8 AD    b
unknown token    a   unk     unk         b       fused: a unk b
neither          a                       b
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, after, before, take
from keras_tokenize.arrays.filters import keep_any
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.errors import Refusal
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.bpe.unit_keys import CONTINUES_WORD, ENDS_WORD, unit_ids
from keras_tokenize.stages.models.units import char_symbols
from keras_tokenize.text import Text, ValidText

_UNKNOWN = -1
_INSIDE_CHAR = -2
_NEVER_IN_UTF8 = {0xC0, 0xC1, *range(0xF5, 0x100)}


class Alphabet:
    """The ids of single units, and what becomes of a unit that has none.

    Attributes:
        ids: The id of each unit key (see `unit_keys`). Here a key holds the unit's bytes in place
            of its code point.
        byte_ids: The ids of the 256 byte tokens, if unknown characters fall back to those.
        unk_id: The id of the unknown token, if unknown units become that.
        drops_units: Whether unknown units can occur and are dropped.
        stand_ins: The ids that replace unknown units.
    """

    def __init__(self, model: spec.BPE, spelling: Spelling) -> None:
        self.byte_level = spelling.byte_level
        self.has_prefix = bool(model.continuing_subword_prefix)
        self.has_suffix = bool(model.end_of_word_suffix)
        self.fuses_unknowns = model.fuse_unk
        self.ids = {
            int.from_bytes(spelling.spell(chr(key // 4)) or b"", "little") * 4 + key % 4: index
            for key, index in unit_ids(model, spelling).items()
        }
        forms = (1 + self.has_prefix) * (1 + self.has_suffix)
        self.is_complete = self.byte_level and len(self.ids) == 256 * forms
        byte_tokens = [] if self.is_complete else self._byte_tokens(model, spelling)
        # Only a byte that is never needed may lack its token, so any id can fill its place.
        self.byte_ids = [model.vocab.get(token, model.vocab["<0x80>"]) for token in byte_tokens]
        needs_unk = not self.is_complete and not byte_tokens and model.unk_token is not None
        if needs_unk and model.unk_token not in model.vocab:
            raise Refusal("model.unk_token", model.unk_token, "add it to the vocabulary")
        self.unk_id = model.vocab[model.unk_token or ""] if needs_unk else None
        self.drops_units = not (self.is_complete or byte_tokens or needs_unk)
        self.stand_ins = frozenset(self.byte_ids if self.unk_id is None else [self.unk_id])

    def all_ids(self) -> np.ndarray:
        return np.array([*self.ids.values(), *self.byte_ids, self.unk_id or 0], np.int64)

    def _byte_tokens(self, model: spec.BPE, spelling: Spelling) -> list[str]:
        tokens = [f"<0x{byte:02X}>" for byte in range(256)]
        absent = {byte for byte, token in enumerate(tokens) if token not in model.vocab}
        if not model.byte_fallback or len(absent) == 256:
            return []
        if self.byte_level or self.has_prefix or self.has_suffix:
            reason = "it would spell out word affixes or ByteLevel's characters. Turn it off."
            raise Refusal("model.byte_fallback", True, reason)
        for byte in sorted(absent - _NEVER_IN_UTF8):
            if byte >= 0x80 or byte * 4 not in self.ids:
                raise Refusal("model.byte_fallback", True, f"add {tokens[byte]} to the vocabulary")
        if spelling.space != " " and ord(" ") * 4 not in self.ids:
            raise Refusal("model.byte_fallback", True, f"add {spelling.space} to the vocabulary")
        return tokens


class FirstSymbols(tf.Module):
    def __init__(self, alphabet: Alphabet, symbol_of_id: np.ndarray) -> None:
        super().__init__()
        self._alphabet = alphabet
        keys = np.array(list(alphabet.ids), np.int64)
        symbols = symbol_of_id[list(alphabet.ids.values())]
        by_key = np.full((256, 4), _UNKNOWN)
        is_byte = keys < by_key.size
        by_key.flat[keys[is_byte]] = symbols[is_byte]
        if not alphabet.byte_level:
            by_key[0x80:] = _INSIDE_CHAR
            self._of_wide_char = StaticTable(keys, symbols, _UNKNOWN)
        self._of_byte = arrays.constant(by_key.T.ravel())
        self._fallbacks = arrays.constant(symbol_of_id[alphabet.byte_ids])
        self._unk = None if alphabet.unk_id is None else int(symbol_of_id[alphabet.unk_id])

    def __call__(self, words: Text) -> tuple[Tensor, Tensor, Tensor]:
        """The symbols, the byte where each starts, and whether each is the first of its word."""
        words = self._as_units(words)
        symbols = self._per_byte(words)
        if self._alphabet.is_complete:
            return symbols, tf.range(words.size), words.starts_row
        if self._alphabet.byte_ids:
            at = arrays.positions(self._spread(words, tf.equal(symbols, _UNKNOWN)))
            fallbacks = take(self._fallbacks, tf.cast(take(words.data, at), tf.int32))
            symbols = arrays.overwrite(symbols, at, fallbacks)
        elif self._unk is not None:
            opens_unknown = tf.equal(symbols, _UNKNOWN)
            if self._alphabet.fuses_unknowns:
                opens_unknown &= words.starts_row | ~before(self._spread(words, opens_unknown))
            symbols = tf.where(opens_unknown, tf.constant(self._unk, tf.int64), symbols)
        symbols, at, starts_word = keep_any(
            symbols >= 0, symbols, tf.range(words.size), words.starts_row
        )
        if self._alphabet.drops_units:
            starts_word = arrays.mask_at(arrays.count_below(at, words.bounds), tf.size(at))
        return symbols, at, starts_word

    def dropped(self, words: Text) -> Tensor:
        """A mask of the bytes of the units that are dropped."""
        words = self._as_units(words)
        return self._spread(words, tf.equal(self._per_byte(words), _UNKNOWN))

    def _as_units(self, words: Text) -> Text:
        """A model whose unit is the character only gets valid text, which is cheaper to decode."""
        return words if self._alphabet.byte_level else ValidText(*words.tensors())

    def _per_byte(self, words: Text) -> Tensor:
        keys, ends_word = tf.cast(words.data, tf.int32), after(words.starts_row)
        for flag, applies in self._flags(words.starts_row, ends_word):
            keys += tf.cast(applies, tf.int32) * (256 * flag)
        symbols = take(self._of_byte, keys)
        if self._alphabet.byte_level:
            return symbols
        at = arrays.positions(words.leads.two)
        lengths = words.wide_chars_at(at).lengths
        keys = char_symbols(words, at, lengths) * 4
        for flag, applies in self._flags(
            take(words.starts_row, at), take(ends_word, at + lengths - 1)
        ):
            keys += tf.cast(applies, tf.int64) * flag
        return symbols + arrays.place(
            self._of_wide_char.lookup(keys) - _INSIDE_CHAR, at, words.size
        )

    def _flags(self, is_first: Tensor, is_last: Tensor) -> list[tuple[int, Tensor]]:
        prefix = [(CONTINUES_WORD, ~is_first)] if self._alphabet.has_prefix else []
        return prefix + ([(ENDS_WORD, is_last)] if self._alphabet.has_suffix else [])

    def _spread(self, words: Text, opens_unit: Tensor) -> Tensor:
        """Extends a mask from the first byte of some units over all their bytes."""
        for _ in range(0 if self._alphabet.byte_level else 3):
            opens_unit |= before(opens_unit) & words.inside_char
        return opens_unit
