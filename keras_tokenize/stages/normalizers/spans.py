"""`Strip`, `Prepend` and `Replace`: normalizers that edit spans.

text          ␠  ␠  a  ␠  b  ␠
opens a run   1  0  0  1  0  1
at an edge    1  0  0  0  0  1
stripped            a  ␠  b
"""

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import after, before, positions, take
from keras_tokenize.errors import Refusal
from keras_tokenize.regex import Matcher
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import CharClasses
from keras_tokenize.text.edits import Edits, splice


class Strip(tf.Module):
    def __init__(self, normalizer: spec.Strip) -> None:
        super().__init__()
        self._left, self._right = normalizer.strip_left, normalizer.strip_right
        self._classes = CharClasses()

    def __call__(self, text: Text) -> Text:
        blank, ends_row = self._classes(text).is_whitespace, after(text.starts_row)
        at_left, at_right = text.starts_row & self._left, ends_row & self._right

        def strip() -> Text:
            starts = positions(blank & (text.starts_row | ~before(blank)))
            lasts = positions(blank & (ends_row | ~after(blank)))
            outer = positions(take(at_left, starts) | take(at_right, lasts))
            return splice(text, Edits(take(starts, outer), take(lasts, outer) + 1, tf.constant("")))

        return only_if(tf.reduce_any(blank & (at_left | at_right)), strip, text)


class Prepend(tf.Module):
    def __init__(self, normalizer: spec.Prepend) -> None:
        super().__init__()
        if not normalizer.prepend:
            reason = "`tokenizers` misaligns each text's first character with it. Remove the step."
            raise Refusal("normalizer.prepend", normalizer.prepend, reason)
        self._prefix = tf.constant(normalizer.prepend)

    def __call__(self, text: Text) -> Text:
        starts = take(text.bounds, positions(arrays.lengths_of(text.bounds) > 0))
        return splice(text, Edits(starts, starts, self._prefix))


class Replace(tf.Module):
    """As in the reference, the new text takes the offset of the last character of the match."""

    def __init__(self, normalizer: spec.Replace) -> None:
        super().__init__()
        self._matcher = Matcher(normalizer.pattern, "normalizer.pattern")
        self._content = normalizer.content.encode()

    def __call__(self, text: Text) -> Text:
        starts, ends = self._matcher(text)
        if len(self._content) == 1:
            # Most matches of `\s+` are the very space that would replace them.
            differs = tf.not_equal(take(text.data, starts), self._content[0]) | (ends - starts > 1)
            changed = positions(differs)
            starts, ends = take(starts, changed), take(ends, changed)
        edits = Edits(starts, ends, tf.constant(self._content), ends - 1)
        return only_if(tf.size(starts) > 0, lambda: splice(text, edits), text)
