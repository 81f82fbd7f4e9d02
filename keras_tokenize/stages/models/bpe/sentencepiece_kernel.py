"""Byte-level BPE whose merging is done by TF Text's SentencePiece kernel.

words      20 61 62    61
spelled    "Ġab"       "a"        what the kernel reads
tokens     Ġ  ab       a
lengths    1  2        1          these give the spans
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.errors import Refusal
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.bpe import BPE
from keras_tokenize.stages.models.bpe.first_symbols import Alphabet, FirstSymbols
from keras_tokenize.stages.models.bpe.merges import Merges
from keras_tokenize.stages.models.bpe.proto import byte_pair_proto


class SentencePieceKernel(BPE):
    """Replaces only the merging. Whole words, cuts, dropped bytes and spans are those of `BPE`."""

    def __init__(self, model: spec.BPE, spelling: Spelling) -> None:
        if not (isinstance(model, spec.BPE) and spelling.byte_level):
            raise Refusal("engine", "sentencepiece", 'it runs byte-level BPE only. Use "native".')
        super().__init__(model, spelling)

    def _build_merging(
        self, model: spec.BPE, alphabet: Alphabet, merges: Merges, reachable: dict[bytes, int]
    ) -> None:
        if alphabet.stand_ins:
            reason = 'SentencePiece cannot merge an unknown token. Use engine="native".'
            raise Refusal("model.unk_token", model.unk_token, reason)
        proto = byte_pair_proto(model, self._spelling.reserved_ids, merges)

        code_points, lengths = np.zeros((2, max(model.vocab.values(), default=0) + 1), np.int64)
        for token, index in model.vocab.items():
            code_points[index], lengths[index] = ord(token[:1] or " "), len(token)
        self._first_symbols = FirstSymbols(alphabet, code_points)
        self._merge = KernelRounds(proto, lengths)


class KernelRounds(tf.Module):
    def __init__(self, proto: bytes, lengths: np.ndarray) -> None:
        super().__init__()
        # The native engine must load and export without TF Text.
        import tensorflow_text

        self._tokenizer = tensorflow_text.SentencepieceTokenizer(proto)
        self._lengths = tf.constant(lengths, tf.int32)

    def __call__(self, code_points: Tensor, at: Tensor, is_first: Tensor) -> tuple[Tensor, Tensor]:
        """The ids of the tokens, and for each token the entry of `at` for its first unit."""
        words = tf.raw_ops.UnicodeEncode(
            input_values=tf.cast(code_points, tf.int32),
            input_splits=positions(tf.concat([is_first, [True]], 0)),
            output_encoding="UTF-8",
        )
        ids = self._tokenizer.tokenize(words).values
        return ids, take(at, tf.cumsum(take(self._lengths, ids), exclusive=True))
