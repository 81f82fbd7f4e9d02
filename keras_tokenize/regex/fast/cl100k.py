"""The pattern of cl100k, Llama 3 and Qwen, as a rule on masks.

A *sign* is any character that is not a letter, a number or white space. Its mask is `other`.

text     (  a  )  )  \\n ␣  \\n ␣  ␣  1  2  3  4
word     0  1  0  0  0  0  0  0  0  0  0  0  0      a lone sign or a space before it leads it
other    1  0  1  1  0  0  0  0  0  0  0  0  0
tail     0  0  0  0  1  0  0  0  0  0  0  0  0      line breaks that end a run of signs
indent   0  0  0  0  0  0  0  1  1  0  0  0  0      white space after a run's last line break
cuts     1  0  1  0  0  1  0  1  1  1  0  0  1
"""

from typing import NamedTuple

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, before
from keras_tokenize.regex.fast.contractions import cut_contractions
from keras_tokenize.regex.fast.gpt2 import WordRule, last_spaces
from keras_tokenize.regex.finder import run_starts
from keras_tokenize.regex.literals_and_runs import cut_runs
from keras_tokenize.regex.runs import flood
from keras_tokenize.text.char_masks import View
from keras_tokenize.text.char_sets import CharSet

LINE_BREAKS = CharSet.of("\r\n")


class ByteKinds(NamedTuple):
    """Masks of the role of each byte. `space` also covers the line breaks that are in `tail`."""

    word: Tensor
    number: Tensor
    space: Tensor
    line_break: Tensor
    other: Tensor
    tail: Tensor


class Cl100k(WordRule):
    """Covers the variants of the pattern that are in use, which differ in three ways.

    Args:
        most_digits: The longest match of numbers, or `None` for no limit.
        letters: The general categories that words are made of.
        whole_end: White space that ends a piece is one match, as `\\s++$` makes it.
    """

    def __init__(
        self, most_digits: int | None, letters: str = "L", whole_end: bool = False
    ) -> None:
        super().__init__(letters)
        self._most_digits, self._whole_end = most_digits, whole_end

    def cuts(self, view: View, starts: Tensor) -> Tensor:
        word, number, space = map(view.mask, self.sets())
        other, line_break = ~(word | number | space), view.mask(LINE_BREAKS)
        tail = tails(other, line_break, line_break, starts)
        kinds = ByteKinds(word, number, space, line_break, other, tail)
        cuts = cut_by_kinds(view, starts, kinds, self._most_digits, self._whole_end)
        return cut_contractions(view, cuts, starts, any_case=True)


def tails(other: Tensor, line_break: Tensor, through: Tensor, starts: Tensor) -> Tensor:
    """A mask of each line break right after a sign, and of the run of `through` after it."""
    joined = ~starts
    return flood(before(other) & line_break & joined, through & joined)


def cut_by_kinds(
    view: View, starts: Tensor, kinds: ByteKinds, most_digits: int | None, whole_end: bool = False
) -> Tensor:
    word, number, space, line_break, other, tail = kinds
    inline = space & ~line_break
    has_next = ~after(starts)
    ends_run = after(~space) & has_next if whole_end else after(~space | starts)
    indent = flood(inline & ends_run, inline & has_next, step=-1)
    cuts = starts | run_starts(space & ~tail) | run_starts(indent)
    cuts |= last_spaces(view, space, starts) & inline

    starts_other = other & (starts | ~before(other | tf.equal(view.text.data, ord(" "))))
    is_led = before(inline) | view.from_previous(starts_other)
    cuts |= starts_other | (run_starts(word) & ~is_led) | run_starts(number)
    return cut_runs(view, number, cuts, most_digits)
