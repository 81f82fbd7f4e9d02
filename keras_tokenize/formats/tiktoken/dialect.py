r"""Rewrites a pattern from tiktoken's syntax, which is `fancy-regex`'s, into Oniguruma's.

The result finds the same matches, and a `tokenizer.json` can hold it. Both engines have the same
Unicode tables, but they read much of the syntax differently:

tiktoken       \d{1,3}+       $     (?i)s     (?s).     [[:digit:]]
Oniguruma      (?>\d{1,3})    \z    [sSſ]     (?m:.)    [0-9]
"""

import re
from typing import NamedTuple

from keras_tokenize.errors import shown
from keras_tokenize.formats.pattern_scanner import (
    CONTROL_ESCAPES,
    THIRD_CASES,
    PatternScanner,
    Unsupported,
    check_depth,
    reading_pattern,
)

_REPEAT = r"(?:([*+?])|\{([0-9]+)\}|\{([0-9]*),([0-9]*)\})(\??)(\+?)"
_FLAGS = r"\?([imsu]*)(?:-([ims]+))?"
_BY_NUMBER = (
    r"\\(?:[xuU]\{([0-9a-fA-F]{1,8})\}|x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8}))"
)
_WORD, _NOT_WORD = r"[\w\x{200C}\x{200D}]", r"[^\w\x{200C}\x{200D}]"
_WORD_START, _WORD_END = f"(?<!{_WORD})(?={_WORD})", f"(?<={_WORD})(?!{_WORD})"
_ANCHORS = {
    "^": r"\A",
    "$": r"\z",
    r"\A": r"\A",
    r"\z": r"\z",
    r"\Z": r"(?=\n*\z)",
    r"\b": f"(?:{_WORD_START}|{_WORD_END})",
    r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    r"\<": _WORD_START,
    r"\>": _WORD_END,
}
_LINE_ANCHORS = {"^": r"(?<![^\n])", "$": "$"}
# Oniguruma's POSIX classes reach beyond ASCII.
_POSIX = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7F",
    "blank": r"\t ",
    "cntrl": r"\x00-\x1F\x7F",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/\:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
}
_ESCAPE_OF_CONTROL = {char: f"\\{letter}" for letter, char in CONTROL_ESCAPES.items()}


class _Part(NamedTuple):
    """A part of the result, and whether it can match the empty string."""

    text: str
    can_be_empty: bool = False


def to_oniguruma(pattern: str, field: str) -> str:
    """`field` is named if the pattern is refused."""
    with reading_pattern(field, pattern):
        translator = _Translator(pattern)
        whole = translator.choice(0)
        if translator.eat(r"\)"):
            raise Unsupported("a ) that closes nothing")
        if whole.can_be_empty:
            # tiktoken panics on an empty piece.
            raise Unsupported("a way to match the empty string")
    return whole.text


class _Translator(PatternScanner):
    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        self._flags: frozenset[str] = frozenset()

    def choice(self, depth: int) -> _Part:
        check_depth(depth, "groups")
        options = [self.sequence(depth)]
        while self.eat(r"\|"):
            options.append(self.sequence(depth))
        return _Part("|".join(part.text for part in options), any(part[1] for part in options))

    def sequence(self, depth: int) -> _Part:
        parts = []
        while not self.eat(r"(?=[|)]|\Z)"):
            if flags := self.eat(rf"\((?!\?\)){_FLAGS}\)"):
                self.set_flags(flags)
            else:
                parts.append(self.repeated(self.atom(depth)))
        return _Part("".join(part.text for part in parts), all(part[1] for part in parts))

    def set_flags(self, flags: re.Match[str]) -> None:
        self._flags = self._flags.union(flags[1]).difference(flags[2] or "")

    def repeated(self, body: _Part) -> _Part:
        if not (found := self.eat(_REPEAT)):
            return body
        if body.can_be_empty and not body.text.startswith("(?:"):
            raise Unsupported("a repeat of something that can match nothing")
        sign, exact, least, most, lazy, possessive = found.groups("")
        # To Oniguruma, a sign after `{2}` or a `+` after `{1,3}` would be a second repeat.
        count = sign or (f"{{{exact}}}" if exact else f"{{{least or 0},{most}}}")
        text = body.text + count + ("" if exact else lazy)
        if possessive:
            text = text + "+" if sign and not lazy else f"(?>{text})"
        is_optional = sign != "+" and not (exact or least).strip("0")
        return _Part(text, body.can_be_empty or is_optional)

    def atom(self, depth: int) -> _Part:
        if self.eat(r"\("):
            return self.group(depth + 1)
        if self.eat(_REPEAT):
            raise Unsupported("a repeat of nothing, or of a repeat without a group")
        if found := self.eat(r"\\[bB]\{"):
            raise Unsupported(f"the escape {found[0]}")
        if anchor := self.eat(r"[$^]|\\[AzZbB<>]"):
            anchors = _ANCHORS | _LINE_ANCHORS if "m" in self._flags else _ANCHORS
            return _Part(anchors[anchor[0]], can_be_empty=True)
        if self.eat(r"\."):
            return _Part("(?m:.)" if "s" in self._flags else ".")
        if chars := self.perl_class():
            return _Part(chars)
        if chars := self.brackets(depth + 1) if self.eat(r"\[") else self.unicode_property():
            return _Part(f"(?i:{chars})" if "i" in self._flags else chars)
        return _Part(self.literal(self.char(_BY_NUMBER)))

    def literal(self, char: str) -> str:
        spelled = _escaped(char, r"\.+*?()|[]{}^$")
        if "i" not in self._flags or (char.isascii() and not char.isalpha()):
            return spelled
        if not char.isascii():
            return f"(?i:{spelled})"
        # Under Oniguruma's own `(?i)`, two letters could match one ligature.
        return f"[{char.lower()}{char.upper()}{THIRD_CASES.get(char.lower(), '')}]"

    def group(self, depth: int) -> _Part:
        outer, kind = self._flags, ":"
        if flags := self.eat(f"{_FLAGS}:"):
            self.set_flags(flags)
        elif not self.eat(r"\?P?<\w+>|(?![?*])"):
            opening = shown(self._pattern[self._at - 1 : self._at + 2])
            kind = self.need(r"\?(<?[=!]|>)", f"the group {opening}")[1]
        body = self.choice(depth)
        self.need(r"\)", "a ( that is never closed")
        if flags:  # In `fancy-regex`, an option outlives any other kind of group.
            self._flags = outer
        return _Part(f"(?{kind}{body.text})", body.can_be_empty or kind not in (":", ">"))

    def perl_class(self) -> str | None:
        found = self.eat(r"\\[sSdDwWhH]")
        return {r"\w": _WORD, r"\W": _NOT_WORD}.get(found[0], found[0]) if found else None

    def unicode_property(self) -> str | None:
        found = self.eat(r"\\([pP])(?:\{(?i:(?:gc|sc|script)[=:])?([^}]*)\}|([A-Za-z]))")
        return f"\\{found[1]}{{{found[2] or found[3] or ''}}}" if found else None

    def brackets(self, depth: int) -> str:
        check_depth(depth, "classes")
        opening, members = "[^" if self.eat(r"\^") else "[", [r"\]"] if self.eat(r"\]") else []
        while not self.eat(r"\]"):
            members.append(self.member(depth))
        if "i" in self._flags and any(part.startswith(("[", "&&")) for part in members):
            raise Unsupported("a nested class or an intersection that ignores case")
        return f"{opening}{''.join(members)}]"

    def member(self, depth: int) -> str:
        if operator := self.eat("--|~~"):
            raise Unsupported(f"the set operator {operator[0]}")
        if self.eat("&&"):
            return "&&"
        if posix := self.eat(rf"\[:(\^?)({'|'.join(_POSIX)}):\]"):
            return f"[^{_POSIX[posix[2]]}]" if posix[1] else _POSIX[posix[2]]
        if self.eat(r"\["):
            return self.brackets(depth + 1)
        if chars := self.perl_class() or self.unicode_property():
            if self.eat(r"-(?![\]-])"):
                raise Unsupported("a range that starts with a class")
            return chars
        ends = [self.char(_BY_NUMBER)]
        if self.eat(r"-(?![\]-])"):
            ends.append(self.char(_BY_NUMBER))
        return "-".join(_escaped(char, r"\[]^-&:") for char in ends)


def _escaped(char: str, signs: str) -> str:
    return f"\\{char}" if char in signs else _ESCAPE_OF_CONTROL.get(char, char)
