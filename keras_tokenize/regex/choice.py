"""Picks the fastest exact way to find a pattern."""

from keras_tokenize.errors import Refusal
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
    try:
        return _choose(pattern, empty_only_cuts)
    except syntax.Unsupported as construct:
        reason = f"it has {construct}, which cannot be run exactly. Write the pattern without that."
        raise Refusal(field, pattern.text, reason) from None


def _choose(pattern: Pattern, empty_only_cuts: bool) -> Finder:
    text = pattern.text
    if len(text) > syntax.MAX_PATTERN_CHARS:
        raise syntax.Unsupported(f"more than {syntax.MAX_PATTERN_CHARS} characters")
    if any("\ud800" <= char <= "\udfff" for char in text):
        raise syntax.Unsupported("half of a surrogate pair")
    if not pattern.is_regex and 0 < len(text.encode()) <= MAX_LITERAL_BYTES:
        return Literal(text.encode())
    if pattern.is_regex and (known := known_finder(text)):
        return known
    node = syntax.parse(text) if pattern.is_regex else syntax.Sequence(tuple(map(CharSet.of, text)))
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
