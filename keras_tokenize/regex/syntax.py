"""Parses the part of Oniguruma's syntax that can be run exactly. The rest is `Unsupported`."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from keras_tokenize.errors import shown
from keras_tokenize.formats.pattern_scanner import THIRD_CASES, PatternScanner, check_depth
from keras_tokenize.formats.pattern_scanner import Unsupported as Unsupported
from keras_tokenize.text.char_sets import ANY, CharSet, named, unicode_property


@dataclass(frozen=True)
class Sequence:
    items: tuple["Node", ...]


@dataclass(frozen=True)
class Choice:
    options: tuple["Node", ...]


@dataclass(frozen=True)
class Repeat:
    body: "Node"
    least: int
    most: int | None
    lazy: bool = False


@dataclass(frozen=True)
class Ahead:
    body: "Node"
    negated: bool = False


@dataclass(frozen=True)
class Behind:
    chars: CharSet
    negated: bool = False


Node = CharSet | Sequence | Choice | Repeat | Ahead | Behind


class _Options(NamedTuple):
    any_case: bool = False
    dot_all: bool = False
    depth: int = 0


_NEWLINE = CharSet.of("\n")
_END = Ahead(ANY, negated=True)
_BY_NUMBER = r"\\(?:x\{([0-9a-fA-F]{1,6})\}|x([0-7][0-9a-fA-F])|u([0-9a-fA-F]{4}))"
_SIGNS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_COUNT = r"\{(?:([0-9]{1,6})|(?!,\})([0-9]{0,6}),([0-9]{0,6}))\}"
_POSIX = (
    r"(\^?)(alnum|alpha|ascii|blank|cntrl|digit|graph|lower|print|punct|space|upper|word|xdigit):]"
)
# Ignoring case, these pairs match one character too, such as ß or ﬁ.
_LIGATURES = ("ss", "st", "ff", "fi", "fl")


def parse(pattern: str) -> Node:
    parser = _Parser(pattern)
    node = parser.choice(_Options())
    if parser.eat(r"\)"):
        raise Unsupported("a ) that closes nothing")
    return node


class _Parser(PatternScanner):
    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        # The letters of any case that may stand right before this place.
        self._open_letters = ""

    def choice(self, options: _Options) -> Node:
        check_depth(options.depth, "groups")
        letters_before, letters_after = self._open_letters, ""
        found: list[Node] = []
        while not found or self.eat(r"\|"):
            self._open_letters = letters_before
            found.append(self.sequence(options))
            letters_after += self._open_letters
        self._open_letters = "".join(set(letters_after))
        return found[0] if len(found) == 1 else Choice(tuple(found))

    def sequence(self, options: _Options) -> Node:
        items = []
        while not self.eat(r"(?=[|)]|\Z)"):
            if flags := self.eat(r"\(\?(?=[im-])([im]*)(?:-([im]+))?\)"):
                # Oniguruma reads `a(?i)b|c` as `a(?i:b|c)`.
                items.append(self.choice(_with_flags(options, flags)))
            else:
                items.append(self.repeated(self.atom(options)))
        return items[0] if len(items) == 1 else Sequence(tuple(items))

    def repeated(self, node: Node) -> Node:
        if sign := self.eat(r"([*+?])([?+]?)"):
            node = Repeat(node, *_SIGNS[sign[1]], lazy=sign[2] == "?")
            node = _atomic(node) if sign[2] == "+" else node
        elif count := self.eat(_COUNT):
            node = self.counted(node, count)
        else:
            return node
        if self.eat(rf"[*+?]|{_COUNT}"):
            raise Unsupported("a repeat of a repeat without a group")
        return node

    def counted(self, node: Node, count: re.Match[str]) -> Node:
        if set(self._open_letters) & set("sf"):
            raise Unsupported("a counted s or f that ignores case")
        exact, least, most = count.groups()
        if exact:
            repeat = Repeat(node, int(exact), int(exact))
        elif most and int(most) < int(least or 0):
            raise Unsupported(f"the backward count {count[0]}")
        else:
            lazy = bool(self.eat(r"\?"))
            repeat = Repeat(node, int(least or 0), int(most) if most else None, lazy)
        # `{2}?` is not lazy and `{1,3}+` is not possessive: each is a second repeat.
        if sign := self.eat(r"[*+?]"):
            return Repeat(repeat, *_SIGNS[sign[0]])
        return repeat

    def atom(self, options: _Options) -> Node:
        if self.eat(r"\("):
            return self.group(options._replace(depth=options.depth + 1))
        if anchor := self.eat(r"[$^]|\\[AzZbB]"):
            return _anchor(anchor[0][-1])
        if self.eat(rf"[*+?]|{_COUNT}|\{{[0-9,]{{7}}"):
            raise Unsupported("a repeat of nothing, or too large a count")
        if self.eat(r"\."):
            return ANY if options.dot_all else ~_NEWLINE
        if self.eat(r"\["):
            self._open_letters = ""
            return self.brackets(options._replace(depth=options.depth + 1))
        if chars := self.class_escape(options, "onig_word"):
            return chars
        char = self.char(_BY_NUMBER)
        if not options.any_case:
            return CharSet.of(char)
        if any(letter + char.lower() in _LIGATURES for letter in self._open_letters):
            raise Unsupported("ss, st, ff, fi or fl that ignores case")
        self._open_letters = char.lower()
        return _any_case(CharSet.of(char))

    def group(self, options: _Options) -> Node:
        if flags := self.eat(r"\?([im]*)(?:-([im]+))?:"):
            options, kind = _with_flags(options, flags), ""
        elif self.eat(r"\?<[A-Za-z_][A-Za-z0-9_]*>|(?![?*])"):
            kind = ""
        else:
            opening = shown(self._pattern[self._at - 1 : self._at + 2])
            kind = self.need(r"\?(<?[=!]|>)", f"the group {opening}")[1]
        body = self.choice(options)
        self.need(r"\)", "a ( that is never closed")
        if kind in ("=", "!"):
            return Ahead(body, negated=kind == "!")
        if kind.startswith("<"):
            if not isinstance(body, CharSet):
                raise Unsupported("a lookbehind that is not one character or class")
            return Behind(body, negated=kind == "<!")
        return _atomic(body) if kind == ">" else body

    def brackets(self, options: _Options) -> CharSet:
        check_depth(options.depth, "classes")
        negated = self.eat(r"\^")
        chars = self.members(options)
        while self.eat("&&"):
            chars &= self.members(options)
        self.need(r"\]", "a [ that is never closed")
        chars = _any_case(chars) if options.any_case else chars
        return ~chars if negated else chars

    def members(self, options: _Options) -> CharSet:
        found = []
        while not self.eat(r"(?=\]|&&|\Z)"):
            if self.eat(r"\[:"):
                negated, name = self.need(_POSIX, "an unknown POSIX bracket").groups()
                found.append(~named(f"posix_{name}") if negated else named(f"posix_{name}"))
            elif self.eat(r"\["):
                found.append(self.brackets(_Options(depth=options.depth + 1)))
            elif chars := self.class_escape(_Options(), "onig_word_in_brackets"):
                found.append(chars)
            else:
                found.append(self.char_range())
                continue
            if self.eat(r"-(?!\])"):
                raise Unsupported("a range that starts with a class")
        if not found:
            raise Unsupported("an empty class, or a ] without a backslash")
        return CharSet.union(found)

    def char_range(self) -> CharSet:
        first = last = self.char(_BY_NUMBER)
        if self.eat(r"-(?!\]|&&|\Z)"):
            if self.eat(r"\["):
                raise Unsupported("a range that ends with a class")
            last = self.char(_BY_NUMBER)
        if last < first:
            raise Unsupported(f"the backward range {shown(first + '-' + last)}")
        return CharSet((ord(first), ord(last) + 1))

    def class_escape(self, options: _Options, word: str) -> CharSet | None:
        if found := self.eat(r"\\([sSdDwWhH])"):
            chars = {
                "s": named("onig_space"),
                "d": unicode_property("Nd"),
                "w": named(word),
                "h": CharSet.of("0123456789abcdefABCDEF"),
            }[found[1].lower()]
            return ~chars if found[1].isupper() else chars
        if found := self.eat(r"\\([pP])\{(\^?)([ -|]*)\}"):
            try:
                chars = unicode_property(re.sub("[ _-]", "", found[3]))
            except KeyError:
                raise Unsupported(f"the property {shown(found[3])}") from None
            if options.any_case:
                _any_case(chars)
            return ~chars if (found[1] == "P") != bool(found[2]) else chars
        return None


def _with_flags(options: _Options, flags: re.Match[str]) -> _Options:
    on, off = flags[1], flags[2] or ""
    return _Options(
        any_case=(options.any_case or "i" in on) and "i" not in off,
        dot_all=(options.dot_all or "m" in on) and "m" not in off,
        depth=options.depth + 1,
    )


def _any_case(chars: CharSet) -> CharSet:
    if not chars.is_ascii and (chars & unicode_property("L", "M", "Nl", "So")).flips[-1:] > (0x80,):
        raise Unsupported("letters or symbols outside ASCII that ignore case")
    letters = [c for c in "abcdefghijklmnopqrstuvwxyz" if chars.holds([ord(c), ord(c) - 32]).any()]
    return chars | CharSet.of("".join(c + c.upper() + THIRD_CASES.get(c, "") for c in letters))


def _atomic(node: Node) -> Node:
    """A repeat of one class that gives nothing back stops at its limit or where the class does."""
    if not (isinstance(node, Repeat) and isinstance(node.body, CharSet) and not node.lazy):
        raise Unsupported("an atomic group or possessive repeat of more than one class")
    exhausted = Sequence((node, Ahead(node.body, negated=True)))
    if node.most is None:
        return exhausted
    return Choice((Repeat(node.body, node.most, node.most), exhausted))


def _anchor(name: str) -> Node:
    start = Behind(ANY, negated=True)
    if name in "bB":
        word = named("onig_word")
        sides = [(Behind(word, side), Ahead(word, side == (name == "B"))) for side in (False, True)]
        return Choice(tuple(map(Sequence, sides)))
    anchors: dict[str, Node] = {
        "A": start,
        "z": _END,
        "Z": Ahead(Sequence((Repeat(_NEWLINE, 0, 1), _END))),
        "^": Choice((start, Sequence((Behind(_NEWLINE), Ahead(ANY))))),
        "$": Ahead(~_NEWLINE, negated=True),
    }
    return anchors[name]
