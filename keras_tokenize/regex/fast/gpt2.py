"""GPT-2's pattern as a rule about neighbouring bytes.

text          i  t  '  s  ␣  ␣  4  2  !
class changes 1  0  1  1  1  0  1  0  1
last space    0  0  0  0  0  1  0  0  0      starts a match, and a plain one leads the next run
cuts          1  0  1  0  1  1  0  0  1
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, before
from keras_tokenize.regex.fast.contractions import cut_contractions
from keras_tokenize.regex.finder import Finder, Segments, changes
from keras_tokenize.text.char_masks import MaskReader, View
from keras_tokenize.text.char_sets import CharSet, named, unicode_property


def word_sets(letters: str = "L") -> tuple[CharSet, ...]:
    """The sets of letters, numbers and white space. `letters` lists general categories, as "LM"."""
    return unicode_property(*letters), unicode_property("N"), named("onig_space")


class WordRule(Finder):
    """The base of patterns that tell letters, numbers and white space from all other characters."""

    def __init__(self, letters: str = "L") -> None:
        super().__init__()
        self._letters = letters

    def sets(self) -> tuple[CharSet, ...]:
        return word_sets(self._letters)

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        return Segments(reader.run(lambda view: self.cuts(view, starts)))

    def cuts(self, view: View, starts: Tensor) -> Tensor:
        raise NotImplementedError


class Gpt2(WordRule):
    def cuts(self, view: View, starts: Tensor) -> Tensor:
        letter, number, space = map(view.mask, self.sets())
        class_changes = changes(letter, number, space)
        cuts = class_changes & before(tf.not_equal(view.text.data, ord(" ")))
        return cut_contractions(view, starts | cuts | last_spaces(view, space, starts), starts)


def last_spaces(view: View, space: Tensor, starts: Tensor) -> Tensor:
    """A mask of the last character of each run of white space that other text follows.

    `\\s+(?!\\S)` leaves that character for the next match.
    """
    return view.from_last_bytes(space & after(~(space | starts)))
