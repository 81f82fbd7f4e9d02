"""The route for a small batch of plain text, which keeps the text as strings.

A small batch costs as much as its number of ops, and one regular expression does the work of
dozens of ops on masks. The expressions are derived from the stages. They are right only for *plain*
text: valid UTF-8 that holds no added token, and only characters whose normalizing is simple.

text         Hello, world          for BERT
normalized   hello, world
separated    hello ,  world
words        hello  ,  world
"""

from collections.abc import Collection, Sequence

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor
from keras_tokenize.pipeline.plain_text.normalizing import normalizing
from keras_tokenize.pipeline.plain_text.re2 import NoExpression as NoExpression
from keras_tokenize.pipeline.plain_text.re2 import Rewrite, class_of, holding_any
from keras_tokenize.pipeline.plain_text.splitting import SEPARATOR, Splitting, splitting
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.stages.words import Words
from keras_tokenize.text.tokens import Tokens


class PlainText:
    """Raises `NoExpression` if a stage has no form as regular expressions.

    Args:
        tokenizer: The stages, after `with_plain_spaces`.
        space: The character of the vocabulary that a space stands for.
        words: The model.
        raw_tokens: The added tokens that are matched before normalizing.
        late_tokens: Those that are matched after it.
    """

    def __init__(
        self,
        tokenizer: spec.TokenizerSpec,
        space: str,
        words: Words,
        raw_tokens: Collection[bytes],
        late_tokens: Collection[bytes],
    ) -> None:
        if tokenizer.dictionary is not None or not words.model.takes_few_words:
            raise NoExpression
        self._words = words
        plain, self._normalizing, protected = normalizing(tokenizer.normalizers, space)
        self._splitting: Splitting = splitting(tokenizer, space, plain, words.model)
        self._plain = f"{class_of(plain)}*"
        raw_tokens = [*raw_tokens, *protected]
        if not self._normalizing:
            raw_tokens, late_tokens = [*raw_tokens, *late_tokens], []
        self._raw_tokens, self._late_tokens = map(holding_any, (raw_tokens, late_tokens))

    def __call__(self, texts: Tensor) -> tuple[Tokens, Tensor]:
        """The ids of `texts`, and whether they are right. If not, the general stages must run."""
        size = tf.reduce_sum(tf.strings.length(texts) + 1, 0)
        is_small = routes.plain_text(size)
        # A large batch is neither copied nor scanned.
        scanned = tf.strings.substr(texts, 0, size * tf.cast(is_small, tf.int32))
        # The space keeps the broken ends of two texts from making one character.
        joined = tf.strings.reduce_join(scanned, axis=0, separator=" ")
        is_plain = is_small & tf.strings.regex_full_match(joined, self._plain)
        if self._raw_tokens:
            is_plain &= ~tf.strings.regex_full_match(joined, self._raw_tokens)
        nothing = tf.zeros([0], tf.int32)
        return only_if(is_plain, lambda: self._encode(texts), (Tokens(nothing, nothing), False))

    def _encode(self, texts: Tensor) -> tuple[Tokens, Tensor]:
        texts = _rewritten(texts, self._normalizing)
        rewrites, separator, prefix = self._splitting
        cells, words, _ = tf.raw_ops.StringSplit(
            input=_rewritten(texts, rewrites), delimiter=separator
        )
        rows = cells[:, 0]
        if prefix:
            cells, words, _ = tf.raw_ops.StringSplit(input=prefix + words, delimiter=SEPARATOR)
            rows = tf.gather_nd(rows, cells[:, :1])
        ids, counts, are_right = self._words.of_strings(words)
        if self._late_tokens:
            are_right &= ~tf.reduce_any(tf.strings.regex_full_match(texts, self._late_tokens), 0)
        splits = arrays.splits_of(tf.math.unsorted_segment_sum(counts, rows, tf.size(texts)))
        tokens, are_confirmed = self._words.model.confirmed(Tokens(splits, ids), words)
        return tokens, are_right if are_confirmed is True else are_right & are_confirmed


def _rewritten(texts: Tensor, rewrites: Sequence[Rewrite]) -> Tensor:
    for rewrite in rewrites:
        texts = rewrite(texts)
    return texts
