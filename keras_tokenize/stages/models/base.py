"""What the pipeline needs of a model."""

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens


class Model(tf.Module):
    """Splits words into tokens. It sees each distinct word once, and only those not looked up.

    Attributes:
        cuts_keep_spans: Whether `cuts` leaves the tokens' spans unchanged as well.
    """

    cuts_keep_spans = True

    def whole_words(self) -> dict[bytes, int]:
        """Words that are known to give exactly one token, which spans the whole word.

        Called once, eagerly, while loading.
        """
        raise NotImplementedError

    def cuts(self, text: Text, starts_piece: Tensor) -> Tensor | None:
        """A mask of bytes where a word can be cut in two without changing its ids."""
        return None

    def encode(self, words: Text, spans: bool) -> Tokens:
        """The tokens of each row of `words`. There is at least one row, and none is empty.

        With `spans`, `starts` and `ends` are positions in `words.data`.
        """
        raise NotImplementedError

    def in_context(
        self, tokens: Tokens, text: Text, starts: Tensor, ends: Tensor, word_splits: Tensor
    ) -> Tokens:
        """A last look at every word in its row, for a model whose result depends on what precedes.

        `tokens` has a row for each word, which spans `starts..ends` of `text`. A token's start
        counts from its word's start, and its end from its word's end.
        """
        return tokens
