"""The patterns of the common rank files, by name, in tiktoken's syntax."""

import re

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.formats.tiktoken.dialect import to_oniguruma

_ENDINGS = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"

NAMED_PATTERNS = {
    "gpt2": rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{_SIGNS}|\s+(?!\S)|\s+",
    "cl100k": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SIGNS}[\r\n]*|\s++$|{_SPACES}",
    "o200k": rf"{_LEAD}{_UPPER}*{_LOWER}+{_ENDINGS}?|{_LEAD}{_UPPER}+{_LOWER}*{_ENDINGS}?"
    rf"|\p{{N}}{{1,3}}|{_SIGNS}[\r\n/]*|{_SPACES}",
    "llama3": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{_SIGNS}[\r\n]*|{_SPACES}",
    "qwen": rf"{_ENDINGS}|{_LEAD}\p{{L}}+|\p{{N}}|{_SIGNS}[\r\n]*|{_SPACES}",
}


def pattern_by_name(pattern: object) -> str:
    """The pattern that is named, or else `pattern` itself."""
    if isinstance(pattern, str) and pattern in NAMED_PATTERNS:
        return NAMED_PATTERNS[pattern]
    # Read as a regular expression, a mistyped name would match almost nothing and drop the text.
    if not isinstance(pattern, str) or re.fullmatch(r"[\w -]*(\.\d+)?", pattern):
        names = ", ".join(NAMED_PATTERNS)
        raise Refusal("pattern", pattern, f"give a regular expression, or one of {names}.")
    return pattern


def splitter(pattern: str, field: str) -> spec.Split:
    """Each match is a piece. As in tiktoken, the text between matches is dropped."""
    return spec.Split(spec.Pattern(to_oniguruma(pattern, field), True), "Removed", invert=True)
