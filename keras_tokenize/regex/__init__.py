"""Finding a literal or a regular expression in a text. `docs/patterns.md` lists what runs."""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, positions
from keras_tokenize.regex.choice import choose_finder
from keras_tokenize.regex.literals_and_runs import Literal
from keras_tokenize.spec import Pattern
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import MaskReader, SetTables


class Matcher(tf.Module):
    """Finds the matches that Oniguruma would find in each row. `field` is for error messages."""

    def __init__(self, pattern: Pattern, field: str) -> None:
        super().__init__()
        self._finder = choose_finder(pattern, field)
        self._sets = SetTables(self._finder.sets())

    def __call__(self, text: Text) -> tuple[Tensor, Tensor]:
        """Where each match starts, and where it stops."""
        if isinstance(self._finder, Literal):
            starts = positions(self._finder.first_bytes(text, text.starts_row))
            return starts, starts + self._finder.length
        segments = self._finder(MaskReader(text, self._sets), text.starts_row)
        cuts, matched = segments.cuts, segments.matched_mask()
        return positions(cuts & matched), positions(after(cuts) & matched) + 1
