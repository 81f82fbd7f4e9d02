"""Pre-tokenizers that cut and drop pieces, but never rewrite the text.

This is where each behavior starts a piece:

text                 a  ,  ,  b        pattern ","
Isolated, Removed    1  1  1  1
Contiguous           1  1  0  1
MergedWithPrevious   1  0  1  1
MergedWithNext       1  1  1  0
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, before
from keras_tokenize.regex.finder import Finder, Segments, changes
from keras_tokenize.spec import Behavior
from keras_tokenize.stages.pre_tokenizers.pieces import Pieces
from keras_tokenize.text.char_masks import MaskReader, View
from keras_tokenize.text.char_sets import CharSet, named


class Split(tf.Module):
    def __init__(self, finder: Finder, behavior: Behavior, invert: bool = False) -> None:
        super().__init__()
        self.finder, self._behavior, self._invert = finder, behavior, invert

    def __call__(self, pieces: Pieces, reader: MaskReader) -> Pieces:
        text, starts, dropped = pieces
        segments = self.finder(reader, starts)
        cuts, behavior = segments.cuts, self._behavior
        removes_nothing = behavior == "Removed" and self._invert and segments.matched is None
        if behavior == "Isolated" or removes_nothing:
            return Pieces(text, cuts, dropped)
        matched = ~segments.matched_mask() if self._invert else segments.matched_mask()
        if behavior == "Removed":
            return Pieces(text, cuts, matched if dropped is None else dropped | matched)
        if behavior == "Contiguous":
            cuts = changes(matched)
        elif behavior == "MergedWithPrevious":
            cuts &= before(matched) | ~matched
        else:
            cuts &= matched | ~before(matched)
        return Pieces(text, starts | cuts, dropped)


class BertGaps(Finder):
    """Matches white space, and cuts around each punctuation mark as well."""

    def sets(self) -> tuple[CharSet, ...]:
        return named("whitespace"), named("punctuation")

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        def rule(view: View) -> Segments:
            space, mark = map(view.mask, self.sets())
            return Segments(starts | changes(space) | view.first_bytes(mark | before(mark)), space)

        return reader.run(rule)


class WordGaps(Finder):
    """Matches white space, and cuts where a run of word characters starts or stops as well."""

    def sets(self) -> tuple[CharSet, ...]:
        return named("regex_space"), named("word")

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        def rule(view: View) -> Segments:
            space, word = map(view.mask, self.sets())
            return Segments(starts | changes(space, word), space)

        return reader.run(rule)
