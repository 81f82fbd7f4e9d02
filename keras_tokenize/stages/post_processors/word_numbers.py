"""Word ids for a SentencePiece model, which never splits a text into words.

The same vocabulary's `tokenizer.json` starts a word at each `▁`, so the tokens tell the words.

tokens     ▁un  believ  able  ▁cat  s
word ids   0    0       0     1     1
"""

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.text.tokens import Tokens


class WordNumbers(tf.Module):
    def __init__(self, tokenizer: spec.TokenizerSpec) -> None:
        super().__init__()
        (normalizer,) = tokenizer.normalizers
        assert isinstance(normalizer, spec.SentencePieceNormalizer)
        self._space_ends_word = normalizer.treat_whitespace_as_suffix
        edge = slice(-1, None) if self._space_ends_word else slice(1)
        has_space = [(token or "")[edge] in ("▁", " ") for token in tokenizer.tokens]
        for token in tokenizer.added_tokens:
            has_space[token.id] |= not token.normalized
        self._has_space = arrays.constant(has_space, np.bool_)

    def __call__(self, tokens: Tokens) -> Tensor:
        """The number of each token's word within its row."""
        starts_word = take(self._has_space, tokens.ids)
        if self._space_ends_word:
            starts_word = arrays.before(starts_word)
        starts_word &= ~arrays.mask_at(tokens.splits, tf.size(tokens.ids))
        counts = arrays.splits_of(tf.cast(starts_word, tf.int32))
        in_earlier_rows = take(counts, tokens.splits[:-1])
        return counts[1:] - arrays.repeat(in_earlier_rows, arrays.lengths_of(tokens.splits))
