"""A form of a parsed pattern that does not depend on how the pattern was spelled.

These all have one shape:   's|'t|a+    '(?:t|s)|[a]++    (?:'[st])|(a{1,})
"""

import itertools
import math

from keras_tokenize.regex.syntax import Ahead, Choice, Node, Repeat, Sequence
from keras_tokenize.text.char_sets import CharSet

# The alternatives of a pattern in their order. Each is a set of strings, or a sequence of items.
Shape = tuple[frozenset[str] | tuple[object, ...], ...]

_MOST_STRINGS = 64


def shape_of(pattern: Node, is_whole: bool = True) -> Shape:
    """Patterns of one shape have the same matches, if no string of a set starts another.

    Neighbouring alternatives that match only a few fixed strings become one set. Their order is
    lost, and matters only if two of them can match at one place.
    """
    shape: list[frozenset[str] | tuple[object, ...]] = []
    for option in _options(pattern):
        if (strings := _strings(option)) is None:
            items = _items(option)
            shape.append(tuple(map(_item_shape, _unpossessive(items) if is_whole else items)))
        elif shape and isinstance(shape[-1], frozenset):
            shape[-1] |= strings
        else:
            shape.append(strings)
    return tuple(shape)


def _options(node: Node) -> list[Node]:
    match _items(node):
        case [Choice(options)]:
            return [inner for option in options for inner in _options(option)]
    return [node]


def _items(node: Node) -> list[Node]:
    match node:
        case Sequence(items):
            return [inner for item in items for inner in _items(item)]
        case Repeat(body, 1, 1):
            return _items(body)
    return [node]


def _item_shape(item: Node) -> object:
    match item:
        case Repeat(body, least, most, lazy):
            return shape_of(body, is_whole=False), least, most, lazy
        case Choice():
            return shape_of(item, is_whole=False)
    return item


def _unpossessive(items: list[Node]) -> list[Node]:
    """At the end of a match, nothing can make a repeat give back what it took."""
    match items:
        case [*_, Repeat(body, _, None, lazy=False), Ahead(barred, negated=True)] if body == barred:
            return items[:-1]
    return items


def _strings(node: Node) -> frozenset[str] | None:
    """All that `node` matches, if that is a few fixed strings."""
    match node:
        case CharSet() if sum(stop - start for start, stop in node.ranges) <= _MOST_STRINGS:
            return frozenset(chr(point) for span in node.ranges for point in range(*span))
        case Repeat(body, 1, 1):
            return _strings(body)
        case Choice(nodes) | Sequence(nodes):
            parts = [strings for strings in map(_strings, nodes) if strings is not None]
            if len(parts) < len(nodes):
                return None
            if isinstance(node, Choice):
                return frozenset().union(*parts)
            if math.prod(map(len, parts)) <= _MOST_STRINGS:
                return frozenset(map("".join, itertools.product(*parts)))
    return None
