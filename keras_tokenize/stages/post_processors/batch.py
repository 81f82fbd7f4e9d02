"""From the tokens of texts or pairs to the matrices that a model takes.

input_ids            [CLS]  a  b  [SEP]  c  [SEP]  [PAD]
attention_mask       1      1  1  1      1  1      0
token_type_ids       0      0  0  0      1  1      0
special_tokens_mask  1      0  0  1      0  1      1
word_ids             -1     0  1  -1     0  -1     -1
sequence_ids         -1     0  0  -1     1  -1     -1
"""

from collections.abc import Sequence

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.arrays.padding import Padding, Width
from keras_tokenize.spec import TemplateToken
from keras_tokenize.stages.post_processors.templates import Templates, Window
from keras_tokenize.stages.post_processors.truncation import Rows, Truncation
from keras_tokenize.text.tokens import Tokens

OUTPUTS = (
    "input_ids",
    "attention_mask",
    "token_type_ids",
    "special_tokens_mask",
    "offset_mapping",
    "word_ids",
    "sequence_ids",
    "overflow_to_sample_mapping",
)


def join_words(tokens: Tokens, word_splits: Tensor, word_ids: bool) -> Tokens:
    """Turns a row for each word into a row for each text. Offsets stay within their words."""
    joined = tokens._replace(splits=take(tokens.splits, word_splits))
    if not word_ids:
        return joined
    numbers, _ = arrays.ranges(0, arrays.lengths_of(word_splits))
    return joined._replace(word_ids=arrays.repeat(numbers, arrays.lengths_of(tokens.splits)))


def padded(tokens: Tokens, padding: Padding, pad_id: int) -> Tokens:
    """Each column as a matrix. Padding has the offsets 0 and 0, and belongs to no word."""
    fill = {"ids": pad_id, "word_ids": -1}
    columns = tokens.columns().items()
    return Tokens(
        tokens.splits, **{n: padding.pad(column, fill.get(n, 0)) for n, column in columns}
    )


class Batch:
    """The output rows of one call. A matrix is computed only when it is asked for.

    Args:
        tokens: A row for each text and then, if `is_pair`, a row for each second text.
        is_pair: Whether there are second texts.
        templates: The tokenizer's.
        truncation: `None` keeps every token.
        width: How the rows are padded.
        pad_id: What the ids are padded with.
    """

    def __init__(
        self,
        tokens: Tokens,
        is_pair: bool,
        templates: Templates,
        truncation: Truncation | None,
        width: Width,
        pad_id: int,
    ) -> None:
        self._templates, self._layout = templates, templates.layout(is_pair)
        starts, ends = tokens.splits[:-1], tokens.splits[1:]
        sequences = list(map(Window, tf.split(starts, 1 + is_pair), tf.split(ends, 1 + is_pair)))
        if truncation is None:
            self._rows = Rows(sequences, tf.range(tf.size(sequences[0].starts)))
        else:
            names = [item.id for item in self._layout if not isinstance(item, TemplateToken)]
            self._rows = truncation(sequences, second_leads=names[0] == "B")
        framed, self._item_lengths = templates.frame(tokens, self._rows.windows)
        self._padding = Padding(framed.splits, width)
        self._tokens = padded(framed, self._padding, pad_id)

    def mask(self) -> Tensor:
        return self._padding.mask()

    def validity(self) -> Tensor | None:
        """False for each sample that could not be cut, if the truncation marks those."""
        return self._rows.validity

    def output(self, name: str) -> Tensor:
        """One of `OUTPUTS`, as int32."""
        pad, tokens = self._padding.pad, self._tokens
        match name:
            case "input_ids":
                return tokens.ids
            case "attention_mask":
                return pad(1, 0)
            case "token_type_ids":
                return pad(self._per_token(self._type_ids()), 0)
            case "special_tokens_mask":
                added = [int(isinstance(item, TemplateToken)) for item in self._layout]
                return pad(self._per_token(added), 1)
            case "sequence_ids":
                numbers = [{"A": 0, "B": 1}.get(str(item.id), -1) for item in self._layout]
                return pad(self._per_token(numbers), -1)
            case "offset_mapping":
                return tf.stack([tokens.starts, tokens.ends], -1)
            case "word_ids":
                return tokens.word_ids
        return self._rows.samples

    def _type_ids(self) -> Tensor:
        """For each item of the layout, in each row if they differ."""
        type_ids = tf.constant([item.type_id for item in self._layout])
        in_overflow = {"A": 0, "B": self._templates.overflow_type_id}
        for name, numbers in zip("AB", self._rows.numbers or (), strict=False):
            overflows = tf.expand_dims(numbers > 0, 1) & [item.id == name for item in self._layout]
            type_ids = tf.where(overflows, in_overflow[name], type_ids)
        return type_ids

    def _per_token(self, per_item: Tensor | Sequence[int]) -> Tensor:
        values = tf.broadcast_to(per_item, tf.shape(self._item_lengths))
        return arrays.repeat(tf.reshape(values, [-1]), tf.reshape(self._item_lengths, [-1]))
