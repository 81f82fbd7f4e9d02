"""The pattern of o200k and Mistral's tekken. It is cl100k's, with words also cut by letter case.

text       a  B  c  '  s  中 D  E
lowered    1  0  1  0  0  0  0  0      a small letter, and the caseless ones after it
suffix     0  0  0  1  1  0  0  0      a contraction stays with its word
trailing   0  0  0  0  0  0  1  1      capitals that end a word leave the caseless letter before
cuts       1  1  0  0  0  1  1  0
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, before
from keras_tokenize.regex.fast.cl100k import LINE_BREAKS, ByteKinds, cut_by_kinds, tails
from keras_tokenize.regex.fast.contractions import APOSTROPHE, find_endings
from keras_tokenize.regex.finder import Finder, Segments
from keras_tokenize.regex.runs import every_nth, flood
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text.char_masks import MaskReader, View
from keras_tokenize.text.char_sets import CharSet, named, unicode_property


class O200k(Finder):
    """`general` finds the same pattern, and takes over in the one case that masks cannot decide."""

    def __init__(self, general: Finder, most_digits: int | None, contractions: bool) -> None:
        super().__init__()
        self._general, self._most_digits, self._contractions = general, most_digits, contractions

    def sets(self) -> tuple[CharSet, ...]:
        categories = ("L",), ("Lu", "Lt"), ("Ll",), ("M",), ("N",)
        return *(unicode_property(*names) for names in categories), named("onig_space")

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        cuts, undecided = reader.run(lambda view: self._cuts(view, starts))
        return Segments(only_if(undecided, lambda: self._general(reader, starts).cuts, cuts))

    def _cuts(self, view: View, starts: Tensor) -> tuple[Tensor, Tensor]:
        word, capital, small, mark, number, space = map(view.mask, self.sets())
        line_break, slash = view.mask(LINE_BREAKS), tf.equal(view.text.data, ord("/"))
        other = ~(word | mark | number | space)
        tail = tails(other, line_break, line_break | slash, starts)
        other &= ~tail
        undecided = tf.constant(False)

        def with_marks() -> tuple[Tensor, ...]:
            taken = _marks_taken_by_signs(view, starts, other, mark)
            mark_tail = tails(taken, line_break, line_break | slash, starts)
            # If such a tail takes a slash, that can change which match takes the next mark, and
            # so on without a bound. Only the general finder can follow that.
            has_slash = tf.reduce_any(mark_tail & slash)
            return word | (mark & ~taken), other | taken, tail | mark_tail, has_slash

        if view.is_wide:
            word, other, tail, undecided = only_if(
                tf.reduce_any(mark), with_marks, (word, other, tail, undecided)
            )
        if self._contractions:
            outside_suffix = ~_suffixes(view, starts, word)
            word, other = word & outside_suffix, other & outside_suffix
        kinds = ByteKinds(word, number, space, line_break, other, tail)
        cuts = cut_by_kinds(view, starts, kinds, self._most_digits)
        return cuts | _case_cuts(view, starts, word, capital & word, small & word), undecided


def _marks_taken_by_signs(view: View, starts: Tensor, sign: Tensor, mark: Tensor) -> Tensor:
    """A mask of the combining marks that are matched as signs.

    A mark usually counts as a letter. But one sign at most may lead a word, so a longer run of
    signs, or one after a space, is a match of its own and takes the marks that follow it.
    """
    joined = ~starts
    cannot_lead = view.first_bytes(sign) & before(sign | tf.equal(view.text.data, ord(" ")))
    return mark & flood(cannot_lead & joined, (sign | mark) & joined)


def _suffixes(view: View, starts: Tensor, word: Tensor) -> Tensor:
    """The bytes of the contractions that end a word."""
    apostrophes = tf.equal(view.text.data, APOSTROPHE) & before(word) & ~starts

    def find() -> Tensor:
        first, last = find_endings(view, apostrophes, starts, any_case=True)
        # In `I'd've`, the second contraction is a word of its own, and can take a third.
        follows = first & before(last, 2)
        chosen = only_if(tf.reduce_any(follows), lambda: every_nth(first, ~follows, 2), first)
        return after(chosen) | chosen | (before(chosen) & last)

    return only_if(tf.reduce_any(apostrophes), find, apostrophes)


def _case_cuts(view: View, starts: Tensor, word: Tensor, capital: Tensor, small: Tensor) -> Tensor:
    cuts = capital & before(small)
    if not view.is_wide:
        return cuts
    caseless = word & ~(capital | small)

    def around_caseless() -> Tensor:
        lowered = flood(small, caseless & ~starts)
        trailing = flood(capital & after(~word | starts), capital & ~after(starts), step=-1)
        return (capital & before(lowered)) | (trailing & before(caseless))

    return only_if(tf.reduce_any(caseless), around_caseless, cuts)
