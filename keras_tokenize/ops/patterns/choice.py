"""Picks the fastest exact way to find a pattern."""

from keras_tokenize.errors import Refusal
from keras_tokenize.ops.patterns.finder import Finder
from keras_tokenize.ops.patterns.simple import MAX_LITERAL_BYTES, ClassRun, Literal
from keras_tokenize.spec import Pattern
from keras_tokenize.tables import regex_syntax as syntax
from keras_tokenize.tables.char_sets import CharSet

_MAX_LEAST = 8


def choose_finder(pattern: Pattern, field: str) -> Finder:
    try:
        return _choose(pattern)
    except syntax.Unsupported as construct:
        reason = f"it has {construct}, which cannot be run exactly. Write the pattern without that."
        raise Refusal(field, pattern.text, reason) from None


def _choose(pattern: Pattern) -> Finder:
    if not pattern.is_regex:
        if 0 < len(pattern.text.encode()) <= MAX_LITERAL_BYTES:
            return Literal(pattern.text.encode())
        raise syntax.Unsupported("this length")
    node = syntax.parse(pattern.text)
    if isinstance(node, CharSet):
        return ClassRun(node, most=1)
    if isinstance(node, syntax.Repeat) and isinstance(node.body, CharSet) and not node.lazy:
        if node.least == 1 or (node.most is None and 1 < node.least <= _MAX_LEAST):
            return ClassRun(node.body, node.least, node.most)
    raise syntax.Unsupported("more than one class")
