"""Patterns in the syntax of RE2, the library behind TensorFlow's regular expressions.

RE2 has its own version of Unicode, so every class is spelled out as ranges.
"""

import functools
from collections.abc import Callable, Collection

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.regex import syntax
from keras_tokenize.regex.automata.nodes import can_be_empty
from keras_tokenize.text.char_sets import CharSet

Rewrite = Callable[[Tensor], Tensor]

# These keep a pattern well within RE2's memory, and quick to compile.
_MAX_PATTERN_CHARS = 100_000
_MAX_COUNT = 8
_MAX_OPENINGS = 2000
_OPENING_CHARS = 4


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
    ranges = "".join(f"{literal(chr(a))}-{literal(chr(b - 1))}" for a, b in chars.ranges)
    return f"[{ranges}]" if ranges else r"[^\x00-\x{10ffff}]"


def holding_any(tokens: Collection[bytes]) -> str | None:
    """A pattern for each valid text that holds one of `tokens`, and for a few that come close."""
    # Only a token that is valid UTF-8 can occur in such a text. A prompt's markers are not.
    texts = [token.decode() for token in tokens if token.decode(errors="ignore").encode() == token]
    # A token that opens with a mark is rare after a few characters. Others are common words.
    openings = {
        text if text[0].isalnum() or text[0] == " " else text[:_OPENING_CHARS] for text in texts
    }
    if len(openings) > _MAX_OPENINGS or sum(map(len, openings)) > 8 * _MAX_OPENINGS:
        raise NoExpression
    return rf"\C*(?:{'|'.join(map(literal, sorted(openings)))})\C*" if openings else None


def source(
    node: syntax.Node, alphabet: CharSet, ahead: Callable[[syntax.Ahead], str] | None = None
) -> str:
    """`node` for texts of `alphabet`. Any other character matches nothing.

    RE2 cannot look ahead, so `ahead` has to say what does the same job.
    """

    def written(node: syntax.Node, in_repeat: bool) -> str:
        match node:
            case CharSet():
                return class_of(node & alphabet)
            case syntax.Sequence(items):
                return "".join(written(item, in_repeat) for item in items)
            case syntax.Choice(options):
                return f"(?:{'|'.join(written(option, in_repeat) for option in options)})"
            case syntax.Repeat(body, least, most, lazy) if not can_be_empty(body):
                copies = max(least, most or 0)
                # RE2 writes a count out as copies, and nested counts would multiply.
                if copies <= (1 if in_repeat else _MAX_COUNT):
                    count = f"{{{least},{'' if most is None else most}}}{'?' * lazy}"
                    return f"(?:{written(body, in_repeat or copies > 1)}){count}"
            case syntax.Ahead() if ahead is not None:
                return ahead(node)
        raise NoExpression

    return written(node, False)
