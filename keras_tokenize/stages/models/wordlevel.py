"""One token per word."""

import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.arrays import Tensor
from keras_tokenize.errors import Refusal
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.base import Model
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens


class WordLevel(Model):
    """Every known word is in `whole_words`, so a word that gets to `encode` is unknown."""

    takes_few_words = True

    def __init__(self, model: spec.WordLevel, spelling: Spelling) -> None:
        super().__init__()
        self._model, self._spelling = model, spelling
        self._unknown_id = unknown_id(model)

    def whole_words(self) -> dict[bytes, int]:
        return self._spelling.spell_all(self._model.vocab)

    def encode(self, words: Text, spans: bool) -> Tokens:
        count = tf.size(words.bounds) - 1
        tokens = Tokens(tf.range(count + 1), tf.fill([count], self._unknown_id))
        return tokens._replace(starts=words.bounds[:-1], ends=words.bounds[1:]) if spans else tokens

    def encode_few(self, words: Tensor, spans: bool) -> tuple[Tokens, bool]:
        return self.encode(Text.from_strings(words), spans), True


def unknown_id(model: spec.WordLevel | spec.WordPiece) -> int:
    if model.unk_token not in model.vocab:
        raise Refusal(
            "model.unk_token",
            model.unk_token,
            "it is not in the vocabulary, so an unknown word would have no id. "
            "Add it there, or name a token that is.",
        )
    return model.vocab[model.unk_token]
