"""What the pipeline needs of a model."""

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens


class Model(tf.Module):
    """Splits words into tokens. It sees only the distinct words that `whole_words` does not hold.

    Attributes:
        cuts_keep_spans: Whether cutting words at `cuts` also leaves the tokens' spans unchanged.
        takes_few_words: Whether the model has `encode_few`.
        spaces_open_words: Whether a word can be cut before any space that follows another
            character, without changing its ids.
        closing_marks: The marks that can be cut off a word's end in that way, after a letter.
    """

    cuts_keep_spans = True
    takes_few_words = False
    spaces_open_words = False
    closing_marks = ""

    def whole_words(self) -> dict[bytes, int]:
        """Words that are known to give exactly one token, which spans the whole word, with its id.

        It is called once, eagerly, while loading.
        """
        raise NotImplementedError

    def cuts(self, text: Text, starts_piece: Tensor) -> Tensor | None:
        """A mask of bytes where a word can be cut in two without changing its ids."""
        return None

    def shortened(self, words: Tensor) -> Tensor:
        """The strings `words`, without any ends that cannot change their tokens."""
        return words

    def encode(self, words: Text, spans: bool) -> Tokens:
        """The tokens of each row of `words`. There is at least one row, and none is empty.

        With `spans`, `starts` and `ends` are positions in `words.data`.
        """
        raise NotImplementedError

    def encode_few(self, words: Tensor, spans: bool) -> tuple[Tokens, Tensor | bool]:
        """Like `encode` for a vector of strings, in far fewer ops but with more work in each.

        It also says whether the tokens are right. If not, the words have to go to `encode`.
        """
        raise NotImplementedError

    def in_context(
        self, tokens: Tokens, text: Text, starts: Tensor, ends: Tensor, word_splits: Tensor
    ) -> Tokens:
        """Lets a model correct tokens that depend on the earlier words of their row.

        `tokens` has a row for each word, and word `i` is `starts[i]:ends[i]` of `text`. A token's
        start is relative to its word's start, and its end is relative to its word's end.
        """
        return tokens

    def confirmed(self, rows: Tokens, words: Tensor) -> tuple[Tokens, Tensor | bool]:
        """Stands in for `in_context` on the ids of a small batch, whose words are these strings.

        It also says whether they are right. They are not if any might need correcting.
        """
        return rows, True
