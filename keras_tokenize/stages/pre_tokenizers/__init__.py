"""Cuts a text into the pieces that the model sees one at a time."""

from collections.abc import Iterator, Sequence

import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.regex.choice import choose_finder
from keras_tokenize.regex.fast.gpt2 import Gpt2
from keras_tokenize.regex.literals_and_runs import ClassRun, Literal
from keras_tokenize.stages.pre_tokenizers.metaspace import Metaspace, byte_alphabet
from keras_tokenize.stages.pre_tokenizers.pieces import Pieces
from keras_tokenize.stages.pre_tokenizers.scripts import ScriptChanges
from keras_tokenize.stages.pre_tokenizers.splits import BertGaps, Split, WordGaps
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import MaskReader, SetTables
from keras_tokenize.text.char_sets import ANY, named

__all__ = ["Pieces", "PreTokenizers"]


class PreTokenizers(tf.Module):
    """Runs a sequence of pre-tokenizers.

    With `plain_spaces`, a Metaspace at the end writes a plain space in place of its replacement
    character. The vocabulary must then be spelled the same way.

    Attributes:
        byte_level: The last stage is a ByteLevel. Its alphabet is not applied to the text, so the
            vocabulary must be mapped back to bytes instead.
        needs_origin: A stage asks where each text starts, so the text must come with origins.
    """

    def __init__(self, specs: Sequence[spec.PreTokenizer], plain_spaces: bool = False) -> None:
        super().__init__()
        self.byte_level = bool(specs) and isinstance(specs[-1], spec.ByteLevel)
        self.needs_origin = any(
            isinstance(stage, spec.Metaspace) and stage.prepend_scheme == "first" for stage in specs
        )
        self._steps = [
            step
            for index, stage in enumerate(specs)
            for step in _steps(stage, index == len(specs) - 1, plain_spaces)
        ]
        sets = [step.finder.sets() for step in self._steps if isinstance(step, Split)]
        self._sets = SetTables(chars for needed in sets for chars in needed)
        self._shares_sets = sum(map(bool, sets)) > 1

    def __call__(self, text: Text, keep_origin: bool = True) -> Pieces:
        pieces = Pieces(text, text.starts_row)
        reader = MaskReader(text, self._sets, self._shares_sets)
        for step in self._steps:
            if isinstance(step, Split):
                pieces = step(pieces, reader)
            elif isinstance(step, Metaspace) and step is self._steps[-1]:
                pieces = step(pieces, keep_origin)
            else:
                pieces = step(pieces)
                reader = MaskReader(pieces.text, self._sets, self._shares_sets)
        return pieces


def _steps(stage: spec.PreTokenizer, is_last: bool, plain_spaces: bool) -> Iterator[tf.Module]:
    match stage:
        case spec.ByteLevel():
            if stage.add_prefix_space:
                yield Metaspace(spec.Metaspace(" ", "always", split=False))
            if stage.use_regex:
                yield Split(Gpt2(), "Isolated")
            if not is_last:
                yield byte_alphabet()
        case spec.Metaspace():
            _check_one_char("pre_tokenizer.replacement", stage.replacement)
            yield Metaspace(stage, plain_spaces and is_last)
        case spec.BertPreTokenizer():
            yield Split(BertGaps(), "Removed")
        case spec.Whitespace():
            yield Split(WordGaps(), "Removed")
        case spec.WhitespaceSplit():
            yield Split(ClassRun(named("whitespace")), "Removed")
        case spec.Digits():
            most = 1 if stage.individual_digits else None
            yield Split(ClassRun(named("numeric"), most=most), "Isolated")
        case spec.Punctuation():
            yield Split(ClassRun(named("punctuation"), most=1), stage.behavior)
        case spec.CharDelimiterSplit():
            _check_one_char("pre_tokenizer.delimiter", stage.delimiter)
            yield Split(Literal(stage.delimiter.encode()), "Removed")
        case spec.UnicodeScripts():
            yield Split(ScriptChanges(), "Removed")
        case spec.FixedLength():
            yield Split(ClassRun(ANY, most=stage.length), "Isolated")
        case spec.Split():
            empty_only_cuts = stage.behavior in ("Isolated", "Removed")
            finder = choose_finder(stage.pattern, "pre_tokenizer.pattern", empty_only_cuts)
            yield Split(finder, stage.behavior, stage.invert)
        case _:
            raise Refusal("pre_tokenizer", stage, "it is not a pre-tokenizer. Remove it.")


def _check_one_char(field: str, value: str) -> None:
    if len(value) != 1 or "\ud800" <= value <= "\udfff":
        raise Refusal(field, value, "it must be exactly one character.")
