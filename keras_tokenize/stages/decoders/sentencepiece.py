"""The decoder of `sentencepiece`. Each piece has a table entry, and another for a text's start.

pieces     <s>  ▁    ▁a    ▁b    <0xC3>  </s>  <0xA9>
opens      0    0    1     1     1       0     1
leading    1    1    1     0     0       0     0
entries    ""   ""   "a"   " b"  C3      ""    A9          text  "a b��"
"""

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize import spec as specs
from keras_tokenize.arrays import Tensor, count_below, positions, take
from keras_tokenize.formats.sentencepiece_model import BYTE_PIECES
from keras_tokenize.stages.decoders.token_table import STAND_IN, KnownIds, TokenTable, UnknownIds
from keras_tokenize.text import Text
from keras_tokenize.text.utf8 import replace_invalid


class SentencePieceDecoder(tf.Module):
    """Control pieces always vanish. `skip_special_tokens` also drops other special tokens."""

    def __init__(self, spec: specs.TokenizerSpec) -> None:
        super().__init__()
        (decoder,) = spec.decoders or ()
        assert isinstance(decoder, specs.SentencePieceDecoder)
        pieces = [token or "" for token in (*spec.tokens, STAND_IN)]
        fixed = dict.fromkeys(decoder.control_ids, b"")
        fixed[decoder.unk_id] = decoder.unk_surface.encode()
        specials = {token.content for token in spec.added_tokens if token.special}
        self._known = KnownIds(spec.tokens, specials | {pieces[index] for index in fixed})
        self._has_bytes = decoder.byte_fallback
        if decoder.byte_fallback:
            fixed |= {spec.vocab[piece]: bytes([byte]) for byte, piece in enumerate(BYTE_PIECES)}

        later = [piece.replace("▁", " ").encode() for piece in pieces]
        leading = later.copy()
        if decoder.leading_spaces != "none":
            leading = [new[piece[0] == "▁" :] for piece, new in zip(pieces, later, strict=True)]
        for index, surface in fixed.items():
            later[index] = leading[index] = surface
        opens = list(map(bool, leading if decoder.leading_spaces == "all" else later))
        if decoder.leading_spaces == "first" and pieces[decoder.unk_id].startswith("▁"):
            opens[decoder.unk_id] = True
        self._size = len(pieces)
        self._opens = tf.constant(opens)
        self._table = TokenTable(tf.constant(later + leading, tf.string))

    def __call__(
        self,
        ids: Tensor,
        splits: Tensor,
        skip_special_tokens: bool,
        raw_bytes: bool,
        unknown_ids: UnknownIds,
    ) -> Tensor:
        """A string for each row of `ids`."""
        ids, splits = self._known(ids, splits, skip_special_tokens, unknown_ids)
        count = tf.size(ids)
        openers = tf.concat([positions(take(self._opens, ids)), [count]], 0)
        first_openers = take(openers, count_below(openers, splits[:-1]))
        leading, _ = arrays.ranges(splits[:-1], tf.minimum(first_openers + 1, splits[1:]))
        tokens = self._table(ids + arrays.place(self._size, leading, count))
        if raw_bytes or not self._has_bytes:
            return Text(tokens.data, take(tokens.bounds, splits)).strings()

        # Bytes on the two sides of a piece never make one character, even if it has no text.
        is_empty = tf.equal(arrays.lengths_of(tokens.bounds), 0)
        breaks = positions(tf.concat([is_empty | arrays.mask_at(splits, count), [True]], 0))
        text = replace_invalid(Text(tokens.data, take(tokens.bounds, breaks)), per_byte=True)
        return Text(text.data, take(text.bounds, count_below(breaks, splits))).strings()
