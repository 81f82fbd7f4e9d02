"""The decoder of `sentencepiece`. Each piece has a table entry, and another for a text's start.

pieces     <s>  ▁    ▁a    ▁b    <0xC3>  </s>  <0xA9>
opens      0    0    1     1     1       0     1
leading    1    1    1     0     0       0     0
entries    ""   ""   "a"   " b"  C3      ""    A9          text  "a b��"
"""

from collections.abc import Sequence

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize import spec as specs
from keras_tokenize.arrays import Tensor, count_below, positions, take
from keras_tokenize.formats.sentencepiece_model import BYTE_PIECES
from keras_tokenize.stages.decoders.anchors import Anchors, has_barrier, is_empty, is_finished
from keras_tokenize.stages.decoders.token_table import STAND_IN, KnownIds, TokenTable, UnknownIds
from keras_tokenize.text import Text
from keras_tokenize.text.char_sets import CharSet
from keras_tokenize.text.utf8 import replace_invalid


class SentencePieceDecoder(tf.Module):
    """Control pieces always vanish. `skip_special_tokens` also drops other special tokens."""

    def __init__(self, spec: specs.TokenizerSpec) -> None:
        super().__init__()
        step = (spec.decoders or ())[0]
        specials = {token.content for token in spec.added_tokens if token.special}
        self._restarts = None
        if isinstance(step, specs.PieceDecoder):
            decoder, pieces = step.model, step.pieces
            by_id = {index: token for token, index in step.vocab.items()}
            by_id |= {token.id: token.content for token in spec.added_tokens}
            tokens = tuple(map(by_id.get, range(max(by_id) + 1)))
            fixed = _fixed_surfaces(decoder, pieces)
            fixed |= {token: token.encode() for token in set(by_id.values()) - set(pieces)}
            fixed |= {token: (token + step.after_special).encode() for token in specials}
            self._restarts = tf.constant([token in specials for token in (*tokens, STAND_IN)])
        else:
            assert isinstance(step, specs.SentencePieceDecoder)
            decoder, tokens = step, spec.tokens
            pieces = tuple(token or "" for token in tokens)
            fixed = _fixed_surfaces(decoder, pieces)
            specials |= {pieces[index] for index in (decoder.unk_id, *decoder.control_ids)}
        self.known = KnownIds(tokens, specials)
        self._has_bytes = decoder.byte_fallback

        names = [token or "" for token in (*tokens, STAND_IN)]
        later = [fixed.get(name, name.replace("▁", " ").encode()) for name in names]
        leading = later
        if decoder.leading_spaces != "none":
            leading = [
                surface[name.startswith("▁") and name not in fixed :]
                for name, surface in zip(names, later, strict=True)
            ]
        opens = list(map(bool, leading if decoder.leading_spaces == "all" else later))
        unknown = pieces[decoder.unk_id]
        if decoder.leading_spaces == "first" and unknown.startswith("▁") and unknown in names:
            opens[names.index(unknown)] = True
        self._size = len(names)
        self._opens = tf.constant(opens)
        self.table = TokenTable(tf.constant(later + leading, tf.string))

    def __call__(
        self,
        ids: Tensor,
        splits: Tensor,
        skip_special_tokens: bool,
        raw_bytes: bool,
        unknown_ids: UnknownIds,
    ) -> Tensor:
        """A string for each row of `ids`."""
        ids, splits = self.known(ids, splits, skip_special_tokens, unknown_ids)
        count = tf.size(ids)
        openers = tf.concat([positions(take(self._opens, ids)), [count]], 0)
        parts = splits
        if self._restarts is not None:
            # The pieces that follow a special token are decoded as a text of their own.
            restarts = arrays.before(take(self._restarts, ids)) | arrays.mask_at(splits, count)
            parts = positions(tf.concat([restarts, [True]], 0))
        first_openers = take(openers, count_below(openers, parts[:-1]))
        leading, _ = arrays.ranges(parts[:-1], tf.minimum(first_openers + 1, parts[1:]))
        tokens = self.table(ids + arrays.place(self._size, leading, count))
        if raw_bytes or not self._has_bytes:
            return Text(tokens.data, take(tokens.bounds, splits)).strings()

        # Bytes on the two sides of a piece never make one character, even if it has no text.
        has_no_text = tf.equal(arrays.lengths_of(tokens.bounds), 0)
        breaks = positions(tf.concat([has_no_text | arrays.mask_at(splits, count), [True]], 0))
        text = replace_invalid(Text(tokens.data, take(tokens.bounds, breaks)), per_byte=True)
        return Text(text.data, take(text.bounds, count_below(breaks, splits))).strings()

    def anchors(self, touched: Sequence[CharSet]) -> Anchors:
        """`touched` is what the steps after this one can match. This one drops leading spaces."""
        tokens = self.table.whole()
        mask = has_barrier(tokens, [*touched, CharSet.of(" ")])
        is_plain = mask & is_finished(tokens) & (not touched and self._restarts is None)
        return Anchors(mask, 1, is_plain, is_empty(tokens))


def _fixed_surfaces(decoder: specs.SentencePieceDecoder, pieces: Sequence[str]) -> dict[str, bytes]:
    """What the pieces decode to that do not stand for their own text."""
    fixed = {pieces[index]: b"" for index in decoder.control_ids}
    fixed[pieces[decoder.unk_id]] = decoder.unk_surface.encode()
    if decoder.byte_fallback:
        fixed |= {piece: bytes([byte]) for byte, piece in enumerate(BYTE_PIECES)}
    return fixed
