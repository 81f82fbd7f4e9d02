"""SentencePiece's word model. Each `▁` starts a word, and a word is one piece or unknown.

text            ▁a   ▁x  ▁y          ▁b       with x and y unknown
ids             ▁a   unk             ▁b
byte fallback   ▁a   E2 96 81 78 …   ▁b
"""

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, before, positions, take
from keras_tokenize.arrays.filters import keep_any
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.formats.sentencepiece_model import BYTE_PIECES
from keras_tokenize.regex.literals_and_runs import Literal
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.base import Model
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens

_UNKNOWN = -1


class SentencePieceWords(Model):
    """It takes whole texts, because neighbouring unknown words become one token."""

    def __init__(self, model: spec.SentencePieceWords, spelling: Spelling) -> None:
        super().__init__()
        self._unk_id = model.vocab[model.unk_token]
        self._separator = b" " if spelling.space == "▁" else "▁".encode()
        self._separators = Literal(self._separator)
        self._spelling, self._model = spelling, model
        words = self.whole_words()
        self._ids = StaticTable(list(words), arrays.constant([*words.values()], "int32"), _UNKNOWN)
        if model.byte_fallback:
            # A space here stands for `▁`, so it falls back to that character's bytes.
            spellings = [
                bytes([byte]).replace(b" ", spelling.space.encode()) for byte in range(256)
            ]
            ids = [model.vocab[BYTE_PIECES[byte]] for byte in b"".join(spellings)]
            self._byte_ids = tf.constant(ids)
            self._byte_splits = arrays.splits_of(tf.constant(list(map(len, spellings))))

    def whole_words(self) -> dict[bytes, int]:
        pieces = self._spelling.spell_all(self._model.vocab)
        return {word: index for word, index in pieces.items() if self._separator not in word[1:]}

    def encode(self, words: Text, spans: bool) -> Tokens:
        opens = words.starts_row | self._separators.first_bytes(words, words.starts_row)
        starts = positions(opens)
        ends = tf.concat([starts[1:], [words.size]], 0)
        ids = self._ids.lookup(words.substrings(starts, ends))
        if self._model.byte_fallback:
            ids, starts, ends = self._with_bytes(words, ids, starts, ends)
        else:
            is_unknown = tf.equal(ids, _UNKNOWN)
            is_fused = is_unknown & before(is_unknown) & ~take(words.starts_row, starts)
            ids, starts = keep_any(~is_fused, tf.where(is_unknown, self._unk_id, ids), starts)
            ends = tf.concat([starts[1:], [words.size]], 0)
        splits = arrays.count_below(starts, words.bounds)
        return Tokens(splits, ids, starts, ends) if spans else Tokens(splits, ids)

    def _with_bytes(
        self, text: Text, ids: Tensor, starts: Tensor, ends: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The same three columns, with byte pieces in the place of each unknown word."""
        at, splits = arrays.ranges(starts, tf.where(ids < 0, ends, starts + 1))
        words = arrays.row_ids(splits)
        byte = tf.cast(take(text.data, at), tf.int32)
        first, stop = take(self._byte_splits, byte), take(self._byte_splits, byte + 1)
        entries, splits = arrays.ranges(first, tf.where(take(ids, words) < 0, stop, first + 1))
        at, words = (take(column, arrays.row_ids(splits)) for column in (at, words))
        ids = take(ids, words)
        return (
            tf.where(ids < 0, take(self._byte_ids, entries), ids),
            at,
            tf.where(ids < 0, at + 1, take(ends, words)),
        )
