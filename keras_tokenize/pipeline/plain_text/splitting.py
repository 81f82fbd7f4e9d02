"""Pre-tokenizers as rewrites that put a separator between pieces.

The separator is a character that no plain text holds. It belongs to no class, so a later stage's
matches stay inside the pieces of an earlier one. Once a stage has removed all white space, a space
does the same job, and the spaces of the text need no rewriting.
"""

from typing import NamedTuple

from keras_tokenize import spec
from keras_tokenize.pipeline.plain_text.normalizing import prepending
from keras_tokenize.pipeline.plain_text.re2 import (
    NoExpression,
    Rewrite,
    class_of,
    linear_source,
    literal,
    replacing,
    source,
)
from keras_tokenize.regex import syntax
from keras_tokenize.regex.automata.nodes import can_be_empty
from keras_tokenize.regex.fast.cl100k import Cl100k
from keras_tokenize.regex.fast.gpt2 import Gpt2
from keras_tokenize.regex.fast.known import BYTE_LEVEL_PATTERN, known_finder
from keras_tokenize.regex.fast.o200k import O200k
from keras_tokenize.regex.finder import Finder
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.pre_tokenizers.metaspace import InsistentMetaspace
from keras_tokenize.text.char_sets import ANY, CharSet, named

SEPARATOR = "\x1f"


class Splitting(NamedTuple):
    """The words are what lies between the separators after `rewrites`.

    With a `prefix`, each of them gets that first, and is then split again at `SEPARATOR`.
    """

    rewrites: list[Rewrite]
    separator: str
    prefix: str


def splitting(tokenizer: spec.TokenizerSpec, space: str, plain: CharSet, model: Model) -> Splitting:
    """`space` is the character of the vocabulary that a space stands for."""
    stages = _Stages(plain)
    for number, stage in enumerate(tokenizer.pre_tokenizers, 1):
        is_last = number == len(tokenizer.pre_tokenizers)
        match stage:
            case spec.ByteLevel() if is_last:
                if stage.add_prefix_space:
                    stages.prepend_space()
                if stage.use_regex:
                    stages.isolate_pattern(BYTE_LEVEL_PATTERN)
            case spec.Metaspace(replacement, scheme, split) if is_last and replacement == space:
                # `first` asks where a piece came from, which a rewritten text no longer tells.
                if scheme == "first" and (number > 1 or tokenizer.normalizers):
                    raise NoExpression
                if scheme != "never":
                    stages.prepend_space(isinstance(stage, InsistentMetaspace))
                if split and stages.separator != " ":
                    stages.open_at(" ")
            case spec.WhitespaceSplit():
                stages.remove_spaces(named("whitespace"))
            case spec.BertPreTokenizer():
                stages.remove_spaces(named("whitespace"))
                stages.isolate(named("punctuation"))
            case spec.Whitespace():
                stages.remove_spaces(named("regex_space"))
                stages.isolate(syntax.Repeat(~named("word"), 1, None))
            case spec.Digits(individual):
                stages.isolate(syntax.Repeat(named("numeric"), 1, 1 if individual else None))
            case spec.Punctuation("Isolated"):
                stages.isolate(named("punctuation"))
            case spec.Split(pattern, "Isolated"):
                stages.isolate_pattern(pattern)
            case spec.Split(pattern, "Removed", True) if _covering_finder(pattern):
                stages.isolate_pattern(pattern)
            case _:
                raise NoExpression
    if model.spaces_open_words and not stages.has_split:
        stages.open_at(" +")
    # Nothing but the model splits these tokenizers' words from their punctuation. Cutting it off
    # turns most of the words that the table would miss into words that it holds. The cut is a
    # `SEPARATOR`, since a word after a space would get the prefix.
    splits_at_separator = stages.separator == SEPARATOR or stages.prefix
    if model.closing_marks and space != " " and stages.has_split and splits_at_separator:
        marks, end = class_of(CharSet.of(model.closing_marks)), literal(stages.separator)
        stages.rewrites.append(replacing(rf"([A-Za-z])({marks}(?:{end}|\z))", rf"\1{SEPARATOR}\2"))
    return Splitting(stages.rewrites, stages.separator, stages.prefix)


def _covering_finder(pattern: spec.Pattern) -> Finder | None:
    """The finder of a common pattern whose matches leave no text between them."""
    finder = known_finder(syntax.parse(pattern.text)) if pattern.is_regex else None
    return finder if isinstance(finder, Gpt2 | Cl100k | O200k) else None


class _Stages:
    """Collects the fields of a `Splitting`, one pre-tokenizer at a time."""

    def __init__(self, plain: CharSet) -> None:
        self._alphabet = plain
        self.rewrites: list[Rewrite] = []
        self.separator, self.prefix, self.has_split = SEPARATOR, "", False

    def remove_spaces(self, spaces: CharSet) -> None:
        others = (spaces & self._alphabet & ~CharSet.of(" ")) | CharSet.of(SEPARATOR)
        self._add(class_of(others), " ")
        self._alphabet &= ~spaces
        self.separator = " "

    def prepend_space(self, insists: bool = False) -> None:
        if self.separator == " ":
            self.prefix = " "
        elif self.has_split:
            raise NoExpression
        else:
            self.rewrites.append(prepending(" ") if insists else prepending(" ", "[^ ]"))

    def open_at(self, pattern: str) -> None:
        self._add(pattern, rf"{self.separator}\0")

    def isolate(self, node: syntax.Node) -> None:
        if can_be_empty(node):
            raise NoExpression
        self._add(linear_source(node, self._alphabet), rf"{self.separator}\0{self.separator}")

    def isolate_pattern(self, pattern: spec.Pattern) -> None:
        if not pattern.is_regex:
            self.isolate(syntax.Sequence(tuple(map(CharSet.of, pattern.text))))
            return
        node, finder = syntax.parse(pattern.text), _covering_finder(pattern)
        if finder is None:
            self.isolate(node)
            return
        # These patterns look ahead so that the last of several spaces goes with what follows. A cut
        # before that space does the same. Only GPT-2's pattern treats a line break as such a space.
        spaces = named("onig_space") & self._alphabet
        lasts = spaces if isinstance(finder, Gpt2) else spaces & ~CharSet.of("\r\n")
        was_split, following = self.has_split, class_of(self._alphabet & ~spaces)
        self._add(f"({class_of(spaces)})({class_of(lasts)}{following})", rf"\1{self.separator}\2")

        def ahead(look: syntax.Ahead) -> str:
            # Only a test for the end of the text is left to do. The cut above stands in for
            # `(?!\S)`, and the rest make a repeat possessive, which changes none of these matches.
            if look.body not in (ANY, ~CharSet.of("\n")):
                return ""
            if was_split:
                raise NoExpression
            return r"\z"

        # Their matches cover the whole text, so a separator before each is enough.
        self.open_at(source(node, self._alphabet, ahead))

    def _add(self, pattern: str, replacement: str) -> None:
        if self.prefix:
            raise NoExpression
        self.rewrites.append(replacing(pattern, replacement))
        self.has_split = True
