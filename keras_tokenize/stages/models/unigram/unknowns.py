"""Unknown tokens: neighbours fuse into one, which is then looked up or spelled out in bytes.

word       a  é        ñ        b
path       a  <unk>    <unk>    b
fused      a  <unk>             b
fallback   a  C3  A9   C3  B1   b      each byte's token spans all that was fused
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, before, positions, take
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.spelling import BYTE_ALPHABET, Spelling
from keras_tokenize.stages.models.units import Units
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens


class Unknowns(tf.Module):
    def __init__(
        self, model: spec.Unigram, spelling: Spelling, pieces: Mapping[bytes, int]
    ) -> None:
        """`pieces` are those that a run of unknown tokens may turn out to spell."""
        super().__init__()
        self._id = model.unk_id
        self._pieces = None
        if any(index != self._id or model.byte_fallback for index in pieces.values()):
            self._pieces = StaticTable(list(pieces), np.array([*pieces.values()], np.int32), -1)
        self._byte_fallback = model.byte_fallback
        if model.byte_fallback:
            ids = [[model.vocab.get(f"<0x{b:02X}>", -1) for b in s] for s in _as_written(spelling)]
            self._byte_ids = tf.constant(np.concatenate(ids), tf.int32)
            self._byte_splits = arrays.splits_of(tf.constant([len(row) for row in ids]))

    def may_change(self, ids: Tensor) -> Tensor:
        """A scalar. If it is false, `resolve` would leave `ids` as they are."""
        is_unknown = tf.equal(ids, self._id)
        only_fuses = self._pieces is None and not self._byte_fallback
        return tf.reduce_any(is_unknown & before(is_unknown) if only_fuses else is_unknown, 0)

    def resolve(self, units: Units, firsts: Tensor, ids: Tensor, spans: bool) -> Tokens:
        """The tokens of the path whose pieces start at the units `firsts`."""
        is_unknown = tf.equal(ids, self._id)
        kept = positions(take(units.starts_word, firsts) | ~(is_unknown & before(is_unknown)))
        firsts, ids = take(firsts, kept), take(ids, kept)
        splits = units.splits(firsts)
        if self._pieces is None and not self._byte_fallback:
            return units.tokens(splits, ids, firsts, spans)

        tokens = units.tokens(splits, ids, firsts, True)
        at = positions(tf.equal(ids, self._id))
        if self._pieces is not None:
            spelled = units.words.substrings(take(tokens.starts, at), take(tokens.ends, at))
            found = arrays.place(self._pieces.lookup(spelled), at, tf.size(ids), -1)
            tokens = tokens._replace(ids=tf.where(found >= 0, found, ids))
            at = take(at, positions(take(found, at) < 0))
        if self._byte_fallback:
            tokens = self._in_bytes(units.words, tokens, at)
        return tokens if spans else Tokens(tokens.splits, tokens.ids)

    def _in_bytes(self, words: Text, tokens: Tokens, at: Tensor) -> Tokens:
        """Replaces each token at `at` by its byte tokens, unless the vocabulary lacks one."""
        count = tf.size(tokens.ids)
        covered, byte_splits = arrays.ranges(take(tokens.starts, at), take(tokens.ends, at))
        values = tf.cast(take(words.data, covered), tf.int32)
        entries, entry_splits = arrays.ranges(
            take(self._byte_splits, values), take(self._byte_splits, values + 1)
        )
        byte_ids, splits = take(self._byte_ids, entries), take(entry_splits, byte_splits)
        missing = arrays.count_below(positions(byte_ids < 0), splits)
        whole = positions(tf.equal(arrays.lengths_of(missing), 0))

        # Every token becomes a range of `pool`: its own id, or the ids of its bytes.
        pool, at = tf.concat([tokens.ids, byte_ids], 0), take(at, whole)
        moved_to = arrays.place(count + take(splits, whole), at, count)
        starts = tf.maximum(tf.range(count), moved_to)
        lengths = arrays.place(take(arrays.lengths_of(splits), whole), at, count, 1)
        sources, new_splits = arrays.ranges(starts, starts + lengths)
        repeated = tokens.map(take(new_splits, tokens.splits), lambda x: arrays.repeat(x, lengths))
        return repeated._replace(ids=take(pool, sources))


def _as_written(spelling: Spelling) -> list[bytes]:
    """For each byte of our text, the bytes that the reference's model sees in its place."""
    if spelling.byte_level:
        return [char.encode() for char in BYTE_ALPHABET]
    return [spelling.space.encode() if byte == 0x20 else bytes([byte]) for byte in range(256)]
