"""Picks the fastest exact way to find a pattern."""

from keras_tokenize.formats.pattern_scanner import reading_pattern
from keras_tokenize.regex import syntax as syntax
from keras_tokenize.regex.automata.nodes import can_be_empty
from keras_tokenize.regex.automata.search import Automaton
from keras_tokenize.regex.fast.known import known_finder
from keras_tokenize.regex.finder import Finder
from keras_tokenize.regex.literals_and_runs import MAX_LEAST, MAX_LITERAL_BYTES, ClassRun, Literal
from keras_tokenize.spec import Pattern
from keras_tokenize.text.char_sets import CharSet


def choose_finder(pattern: Pattern, field: str, empty_only_cuts: bool = False) -> Finder:
    """Returns a finder for `pattern`, or refuses the pattern in the name of `field`.

    A finder shows an empty match only as a cut. So a pattern that can match the empty string is
    refused, unless `empty_only_cuts` says that the caller needs no more.
    """
    with reading_pattern(field, pattern.text):
        return _choose(pattern, empty_only_cuts)


def _choose(pattern: Pattern, empty_only_cuts: bool) -> Finder:
    text = pattern.text
    if not pattern.is_regex and 0 < len(text.encode()) <= MAX_LITERAL_BYTES:
        return Literal(text.encode())
    node = syntax.parse(text) if pattern.is_regex else syntax.Sequence(tuple(map(CharSet.of, text)))
    if known := known_finder(node):
        return known
    if can_be_empty(node) and not empty_only_cuts:
        raise syntax.Unsupported("a way to match the empty string")
    match node:
        case CharSet():
            return ClassRun(node, most=1)
        case syntax.Repeat(CharSet() as chars, 1, most, lazy=False):
            return ClassRun(chars, most=most)
        case syntax.Repeat(CharSet() as chars, least, None, lazy=False) if 1 < least <= MAX_LEAST:
            return ClassRun(chars, least)
    return Automaton(node)
