"""A parsed pattern as a graph of nodes, and the path of a backtracking search through it."""

from graphlib import TopologicalSorter
from typing import NamedTuple

from keras_tokenize.regex import syntax as syntax
from keras_tokenize.text.char_sets import CharSet

MAX_NODES = 1000
MAX_LOOKBEHINDS = 4
ACCEPT, FAIL = 0, -1


class Read(NamedTuple):
    chars: CharSet
    then: int


class Check(NamedTuple):
    """Goes on to `then` if the node `test` succeeds, or if it fails when `negated`."""

    test: int
    then: int
    negated: bool
    looks_behind: bool


class Graph:
    """The nodes of a pattern. A set of nodes is stored as an integer with one bit for each node.

    Attributes:
        reads: The nodes that take one character.
        lookbehinds: For each class that a lookbehind tests, a node that reads it and accepts.
    """

    def __init__(self, pattern: syntax.Node) -> None:
        self.reads: dict[int, Read] = {}
        self.lookbehinds: dict[CharSet, int] = {}
        self._forks: dict[int, list[int]] = {}
        self._checks: dict[int, Check] = {}
        self._size = ACCEPT + 1
        self.start = self._add(pattern, ACCEPT)
        needs = self._forks | {node: list(check[:2]) for node, check in self._checks.items()}
        self._order = [node for node in TopologicalSorter(needs).static_order() if node in needs]

    def outcomes(self, viable: int, behind: int) -> list[int]:
        """For each node, the reading node that a search from there reaches, or `ACCEPT` or `FAIL`.

        Args:
            viable: The reading nodes that take the next character and lead on to a match.
            behind: The `lookbehinds` that take the previous character.
        """
        outcomes = [node if viable >> node & 1 else FAIL for node in range(self._size)]
        outcomes[ACCEPT] = ACCEPT
        for node in self._order:
            if check := self._checks.get(node):
                passes = outcomes[check.test] != FAIL
                if check.looks_behind:
                    passes = bool(behind >> check.test & 1)
                outcomes[node] = outcomes[check.then] if passes != check.negated else FAIL
            else:
                options = (outcomes[option] for option in self._forks[node])
                outcomes[node] = next((found for found in options if found != FAIL), FAIL)
        return outcomes

    def _new_node(self) -> int:
        if self._size == MAX_NODES:
            raise syntax.Unsupported(f"more than {MAX_NODES} steps once its counts are spelled out")
        self._size += 1
        return self._size - 1

    def _add(self, pattern: syntax.Node, then: int) -> int:
        """The node that matches `pattern` and goes on to `then`."""
        if isinstance(pattern, syntax.Sequence):
            for item in reversed(pattern.items):
                then = self._add(item, then)
            return then
        if isinstance(pattern, syntax.Repeat):
            return self._add_repeat(pattern, then)
        node = self._new_node()
        match pattern:
            case CharSet():
                self.reads[node] = Read(pattern, then)
            case syntax.Choice(options):
                self._forks[node] = [self._add(option, then) for option in options]
            case syntax.Ahead(body, negated):
                self._checks[node] = Check(self._add(body, ACCEPT), then, negated, False)
            case syntax.Behind(chars, negated):
                self._checks[node] = Check(self._lookbehind(chars), then, negated, True)
        return node

    def _lookbehind(self, chars: CharSet) -> int:
        if chars not in self.lookbehinds:
            if len(self.lookbehinds) == MAX_LOOKBEHINDS:
                raise syntax.Unsupported(f"lookbehinds of more than {MAX_LOOKBEHINDS} classes")
            self.lookbehinds[chars] = self._add(chars, ACCEPT)
        return self.lookbehinds[chars]

    def _add_repeat(self, repeat: syntax.Repeat, then: int) -> int:
        if repeat.most not in (0, 1) and can_be_empty(repeat.body):
            raise syntax.Unsupported("a repeat of something that can match nothing")
        entry = then
        for _ in range(1 if repeat.most is None else repeat.most - repeat.least):
            fork = self._new_node()
            more = self._add(repeat.body, fork if repeat.most is None else entry)
            self._forks[fork] = [then, more] if repeat.lazy else [more, then]
            entry = fork
        for _ in range(repeat.least):
            entry = self._add(repeat.body, entry)
        return entry


def can_be_empty(pattern: syntax.Node) -> bool:
    match pattern:
        case syntax.Sequence(items):
            return all(map(can_be_empty, items))
        case syntax.Choice(options):
            return any(map(can_be_empty, options))
        case syntax.Repeat(body, least):
            return least == 0 or can_be_empty(body)
    return not isinstance(pattern, CharSet)
