"""Patterns in the syntax of RE2, the library behind TensorFlow's regular expressions.

RE2 has its own version of Unicode, so every class is spelled out as ranges.
"""

import functools
import string
from collections.abc import Callable, Collection

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.regex import syntax
from keras_tokenize.regex.automata.nodes import can_be_empty
from keras_tokenize.text.char_sets import CharSet

Rewrite = Callable[[Tensor], Tensor]

# These keep a pattern's automaton within RE2's memory. Beyond that, RE2 logs an error at each call
# and takes a hundred times as long.
_MAX_PATTERN_CHARS = 100_000
_MAX_COUNT = 8
_MAX_OPENING_BYTES = 1500
_OPENING_CHARS = 4
_BOTH_CASES = [CharSet.of(letter + letter.upper()) for letter in string.ascii_lowercase]


class NoExpression(Exception):
    """A stage cannot be written as regular expressions."""


def replacing(pattern: str, replacement: str) -> Rewrite:
    r"""In `replacement`, `\0` stands for the match, and `\1` for its first group."""
    if len(pattern) > _MAX_PATTERN_CHARS:
        raise NoExpression
    return functools.partial(tf.strings.regex_replace, pattern=pattern, rewrite=replacement)


def as_replacement(text: str) -> str:
    return text.replace("\\", r"\\")


def literal(text: str) -> str:
    return "".join(rf"\x{{{ord(char):x}}}" for char in text)


def class_of(chars: CharSet) -> str:
    """A class for `chars`, in a text without NUL."""
    # RE2 reads `[Ss]` as an `s` of any case, which in `[Ss]|x` also matches the long s, U+017F.
    # A third member keeps it a class.
    if chars in _BOTH_CASES:
        chars |= CharSet.of("\0")
    ranges = "".join(f"{literal(chr(a))}-{literal(chr(b - 1))}" for a, b in chars.ranges)
    return f"[{ranges}]" if ranges else r"[^\x00-\x{10ffff}]"


def holding_any(tokens: Collection[bytes]) -> str | None:
    """A pattern for each valid text that holds one of `tokens`, and for a few that come close."""
    # Only a token that is valid UTF-8 can occur in such a text. A prompt's markers are not.
    texts = [token.decode() for token in tokens if token.decode(errors="ignore").encode() == token]
    # Ordinary text seldom holds an opening such as `<ext`, so that can stand for all its tokens.
    # The opening of a word is common, so such a token is spelled out.
    openings = {
        text if text[0].isalnum() or text[0] == " " else text[:_OPENING_CHARS] for text in texts
    }
    needed: list[str] = []
    for opening in sorted(openings):
        if not (needed and opening.startswith(needed[-1])):
            needed.append(opening)
    if len("".join(needed).encode()) > _MAX_OPENING_BYTES:
        raise NoExpression
    return rf"\C*(?:{'|'.join(map(literal, needed))})\C*" if needed else None


def linear_source(node: syntax.Node, alphabet: CharSet) -> str:
    """`source`, but only for a pattern whose matches RE2 is sure to find in linear time.

    RE2 starts a new search after each match. With `a*b|a`, each search reads a whole run of `a`
    and takes only one, so the time would grow with the square of the run.
    """
    if _may_read_far(node, may_end=True):
        raise NoExpression
    return source(node, alphabet)


def _may_read_far(node: syntax.Node, may_end: bool) -> bool:
    """Whether a match can still fail after a repeat without a limit.

    `may_end` says that the match needs nothing more after `node`.
    """
    match node:
        case syntax.Sequence(items):
            for item in reversed(items):
                if _may_read_far(item, may_end):
                    return True
                may_end = may_end and can_be_empty(item)
        case syntax.Choice(options):
            return any(_may_read_far(option, may_end) for option in options)
        case syntax.Repeat(body, least, most):
            return (most is None and not may_end) or _may_read_far(body, may_end and least < 2)
    return False


def source(
    node: syntax.Node, alphabet: CharSet, ahead: Callable[[syntax.Ahead], str] | None = None
) -> str:
    """`node` for texts of `alphabet`. Any other character matches nothing.

    RE2 cannot look ahead, so `ahead` has to say what does the same job.
    """
    # RE2 writes a count out as copies, so a class takes its room once for each.
    sizes = []

    def written(node: syntax.Node, copies: int) -> str:
        match node:
            case CharSet():
                chars = class_of(node & alphabet)
                sizes.append(copies * len(chars))
                return chars
            case syntax.Sequence(items):
                return "".join(written(item, copies) for item in items)
            case syntax.Choice(options):
                return f"(?:{'|'.join(written(option, copies) for option in options)})"
            case syntax.Repeat(body, least, most, lazy) if not can_be_empty(body):
                copies *= max(least, most or 1)
                if copies <= _MAX_COUNT:
                    count = f"{{{least},{'' if most is None else most}}}{'?' * lazy}"
                    return f"(?:{written(body, copies)}){count}"
            case syntax.Ahead() if ahead is not None:
                return ahead(node)
        raise NoExpression

    pattern = written(node, 1)
    if sum(sizes) > _MAX_PATTERN_CHARS:
        raise NoExpression
    return pattern
