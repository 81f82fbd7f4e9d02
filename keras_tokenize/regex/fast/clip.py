"""CLIP's pattern, as masks.

text      i  t  '  s  ␣  4  2  !  !
cuts      1  0  1  0  1  1  1  1  0
matched   1  1  1  1  0  1  1  1  1
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after
from keras_tokenize.regex.fast.contractions import cut_contractions
from keras_tokenize.regex.fast.gpt2 import word_sets
from keras_tokenize.regex.finder import Finder, Segments, changes
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text.char_masks import MaskReader, View
from keras_tokenize.text.char_sets import CharSet


class Clip(Finder):
    """Finds CLIP's pattern.

    Some variants also match `<|endoftext|>`. They come with a `general` finder, which takes over
    for a batch that holds `<|`.
    """

    def __init__(self, general: Finder | None = None) -> None:
        super().__init__()
        self._general = general

    def sets(self) -> tuple[CharSet, ...]:
        return word_sets()

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        def rule(view: View) -> Segments:
            letter, number, space = map(view.mask, self.sets())
            cuts = changes(letter, number, space) | view.first_bytes(number)
            return Segments(cut_contractions(view, starts | cuts, starts), ~space)

        segments, general, data = reader.run(rule), self._general, reader.text.data
        if general is None:
            return segments
        may_be_special = tf.equal(data, ord("<")) & after(tf.equal(data, ord("|")))
        return only_if(tf.reduce_any(may_be_special), lambda: general(reader, starts), segments)
