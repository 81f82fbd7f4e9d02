"""What the readers of Oniguruma's syntax and of tiktoken's have in common."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from keras_tokenize.errors import Refusal

MAX_PATTERN_CHARS = 10_000
MAX_DEPTH = 32
CONTROL_ESCAPES = dict(zip("tnrfvae", "\t\n\r\f\v\a\x1b", strict=True))
# Beside its capital, each of these ASCII letters has a third case.
THIRD_CASES = {"s": "ſ", "k": "\u212a"}


class Unsupported(Exception):
    """Its message names the construct."""


@contextmanager
def reading_pattern(field: str, pattern: str) -> Iterator[None]:
    """Checks the pattern's characters, and turns `Unsupported` into a refusal of `field`."""
    try:
        if len(pattern) > MAX_PATTERN_CHARS:
            raise Unsupported(f"more than {MAX_PATTERN_CHARS} characters")
        if any("\ud800" <= char <= "\udfff" for char in pattern):
            raise Unsupported("half of a surrogate pair")
        yield
    except Unsupported as construct:
        reason = f"it has {construct}, which cannot be run exactly. Write the pattern without that."
        raise Refusal(field, pattern, reason) from None


class PatternScanner:
    """Reads a pattern from left to right."""

    def __init__(self, pattern: str) -> None:
        self._pattern = pattern
        self._at = 0

    def eat(self, expression: str) -> re.Match[str] | None:
        found = re.compile(expression, re.DOTALL).match(self._pattern, self._at)
        if found:
            self._at = found.end()
        return found

    def need(self, expression: str, otherwise: str) -> re.Match[str]:
        if found := self.eat(expression):
            return found
        raise Unsupported(otherwise)

    def char(self, by_number: str) -> str:
        """One character, plain or escaped. Each group of `by_number` holds a code point in hex."""
        if found := self.eat(by_number):
            code_point = int("".join(found.groups("")), 16)
            if code_point > 0x10FFFF or 0xD800 <= code_point <= 0xDFFF:
                raise Unsupported(f"{found[0]}, which is no character")
            return chr(code_point)
        if not self.eat(r"\\"):
            return self.need(".", "a [ that is never closed")[0]
        char = self.need(".", "a backslash at its end")[0]
        if char.isascii() and char.isalnum() and char not in CONTROL_ESCAPES:
            kind = "backreference or octal escape" if char.isdigit() or char == "k" else "escape"
            raise Unsupported(f"the {kind} \\{char}")
        return CONTROL_ESCAPES.get(char, char)


def check_depth(depth: int, nested: str) -> None:
    if depth > MAX_DEPTH:
        raise Unsupported(f"{nested} nested more than {MAX_DEPTH} deep")
