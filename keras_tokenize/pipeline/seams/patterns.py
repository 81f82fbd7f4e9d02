"""What a pattern can and must do with given characters, read off its syntax tree."""

from collections.abc import Callable, Iterator

import numpy as np

from keras_tokenize import spec
from keras_tokenize.regex import syntax
from keras_tokenize.regex.syntax import Ahead, Behind, Choice, Node, Repeat, Sequence
from keras_tokenize.text.char_sets import CharSet

# Says which of some characters are in a set.
Holds = Callable[[CharSet], np.ndarray]


def tree(pattern: spec.Pattern) -> Node:
    if pattern.is_regex:
        return syntax.parse(pattern.text)
    return Sequence(tuple(map(CharSet.of, pattern.text)))


def classes(node: Node) -> Iterator[CharSet]:
    """Every class that the pattern reads while moving forwards, in a lookahead too."""
    match node:
        case CharSet():
            yield node
        case Sequence(parts) | Choice(parts):
            for part in parts:
                yield from classes(part)
        case Repeat(body) | Ahead(body):
            yield from classes(body)


def neighbours(node: Node, holds: Holds) -> np.ndarray:
    """A matrix that says whether one attempt at a match may read a character and then another."""
    nothing = holds(CharSet())
    follows = np.outer(nothing, nothing)

    def edges(node: Node) -> tuple[np.ndarray, np.ndarray, bool]:
        """What `node` may read first, what it may take last, and whether it may take nothing."""
        first, last = nothing, nothing
        match node:
            case CharSet():
                return holds(node), holds(node), False
            case Choice(options):
                firsts, lasts, empties = zip(*map(edges, options), strict=True)
                return np.any(firsts, 0), np.any(lasts, 0), any(empties)
            case Sequence(items):
                is_empty = True
                for opens, closes, may_skip in map(edges, items):
                    follows[last] |= opens
                    first, last = first | (opens & is_empty), closes | (last & may_skip)
                    is_empty &= may_skip
                return first, last, is_empty
            case Repeat(body, least, most):
                first, last, is_empty = edges(body)
                if most != 1:
                    follows[last] |= first
                return first, last, is_empty or least == 0
            case Ahead(body):
                return edges(body)[0], nothing, True
            case Behind():
                return nothing, nothing, True
        raise TypeError(f"{node!r} is not a part of a pattern.")

    edges(node)
    return follows


def sure_starts(node: Node) -> CharSet:
    """Characters at which the pattern matches, whatever is around them. It may miss some."""
    match _without_possession(node):
        case CharSet() as chars:
            return chars
        case Choice(options):
            return CharSet.union(map(sure_starts, options))
        case Repeat(body, least, most) if least <= 1 and most != 0:
            return sure_starts(body)
        case Sequence(items):
            needed = [item for item in items if not _is_optional(item)]
            if needed and all(map(_cannot_fail, needed[1:])):
                return sure_starts(needed[0])
    return CharSet()


def _is_optional(node: Node) -> bool:
    return isinstance(node, Repeat) and node.least == 0


def _cannot_fail(node: Node) -> bool:
    return _is_optional(_without_possession(node))


def _without_possession(node: Node) -> Node:
    """`x++` is parsed as `x+(?!x)`. If nothing after it can fail, it matches as `x+` does."""
    match node:
        case Sequence((Repeat(body, _, None) as repeat, Ahead(stop, True))) if stop == body:
            return repeat
    return node
