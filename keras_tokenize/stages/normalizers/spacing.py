"""BERT's spaces around Chinese characters.

data      61  E4 B8 AD  62
moves by  0   1  1  1   2
result    61  20  E4 B8 AD  20  62
"""

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import take
from keras_tokenize.stages.normalizers import unicode_data
from keras_tokenize.stages.normalizers.char_table import CharTable
from keras_tokenize.text import Chars, Text


class ChineseSpacing(tf.Module):
    """Moves the bytes directly. An edit for every character of a Chinese text would be slow."""

    def __init__(self) -> None:
        super().__init__()
        self._table = CharTable(unicode_data.char_set("bert_chinese"))

    def __call__(self, text: Text) -> Text:
        return self._table.rewrite(text, lambda chars, _: _surround(text, chars), otherwise=text)


def _surround(text: Text, chars: Chars) -> Text:
    cuts = tf.reshape(tf.stack([chars.at, chars.at + chars.lengths], 1), [-1])
    count = tf.size(cuts)
    moves = tf.range(count + 1)
    starts, ends = tf.concat([[0], cuts], 0), tf.concat([cuts, [text.size]], 0)
    targets, _ = arrays.ranges(starts + moves, ends + moves)
    size = text.size + count
    data = arrays.place(text.data, targets, size, ord(" "))
    bounds = text.bounds + 2 * arrays.count_below(chars.at, text.bounds)
    if text.origin is None:
        return Text(data, bounds)

    spaces = cuts + moves[:-1]
    space_origins = take(text.origin, cuts - (moves[:-1] & 1))
    origin = arrays.place(text.origin, targets, size) + arrays.place(space_origins, spaces, size)
    return Text(data, bounds, origin)
