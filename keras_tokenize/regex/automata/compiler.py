"""Compiles a pattern to two finite automata that together find a backtracking search's matches.

The first automaton reads a piece backwards. Its state at a character is the set of *viable* nodes
of the pattern: those that accept this character and can still reach a match. The second reads those
states forwards. It knows which alternatives will succeed, so it takes the first of them and never
has to backtrack.
"""

import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from keras_tokenize.regex import syntax as syntax
from keras_tokenize.regex.automata.nodes import ACCEPT, FAIL, Graph
from keras_tokenize.text import char_sets

MAX_STATES = 512
MAX_CLASSES = 256
CUT, MATCHED = 1, 2
State = TypeVar("State", bound=Hashable)


class Automata(NamedTuple):
    """The tables of both automata, indexed by symbol and then by state.

    Each input `x` has two symbols. `2 * x` is the usual one. `2 * x + 1` restarts from state 0
    first, and is used at the edge of a piece.

    Attributes:
        classes: Each code point's class, as a `dense_table`.
        backward: The next state, for a symbol made from a character's class.
        forward: The next state, for a symbol made from the backward state at a character.
        verdicts: Indexed like `forward`: the character's `CUT` and `MATCHED` bits.
    """

    classes: Any
    backward: Any
    forward: Any
    verdicts: Any


class _Place(NamedTuple):
    """A forward state: the node that a match has reached, and the lookbehinds that hold."""

    node: int | None = None
    behind: int = 0


def compile_automata(pattern: syntax.Node) -> Automata:
    graph = Graph(pattern)
    classes, readers = _classes(graph)
    lookbehinds = _bits(graph.lookbehinds.values())
    outcomes = functools.cache(graph.outcomes)

    @functools.cache
    def leading_on(viable: int, behind: int) -> int:
        found = outcomes(viable, behind)
        return _bits(node for node, read in graph.reads.items() if found[read.then] != FAIL)

    def step_back(viable: int) -> list[int]:
        return [nodes & leading_on(viable, nodes & lookbehinds) for nodes in readers]

    def step(place: _Place, viable: int) -> tuple[_Place, int]:
        found, behind = outcomes(viable, place.behind), viable & lookbehinds
        if place.node is not None and found[place.node] in graph.reads:
            return _Place(graph.reads[found[place.node]].then, behind), MATCHED
        if found[graph.start] in graph.reads:
            return _Place(graph.reads[found[graph.start]].then, behind), CUT | MATCHED
        starts_gap = place.node is not None or found[graph.start] == ACCEPT
        return _Place(None, behind), CUT * starts_gap

    viables, backward = _explore(0, step_back)
    places, forward = _explore(_Place(), lambda at: [step(at, viable)[0] for viable in viables])
    verdicts = [[step(place, viable)[1] for viable in viables] for place in places]
    return Automata(classes, *map(_with_restarts, (backward, forward, verdicts)))


def _bits(nodes: Iterable[int]) -> int:
    return sum(1 << node for node in nodes)


def _classes(graph: Graph) -> tuple[Any, list[int]]:
    """Groups the characters that the same nodes accept into classes.

    Returns the table from code point to class, and the set of nodes of each class.
    """
    nodes_of: dict[char_sets.CharSet, int] = {}
    for node, read in graph.reads.items():
        nodes_of[read.chars] = nodes_of.get(read.chars, 0) | 1 << node
    starts = char_sets.stretch_starts(nodes_of)
    readers = np.zeros(len(starts), object)
    for chars, nodes in nodes_of.items():
        readers[chars.holds(starts)] += nodes
    distinct, classes = np.unique(readers, return_inverse=True)
    if len(distinct) > MAX_CLASSES:
        raise syntax.Unsupported(f"more than {MAX_CLASSES} kinds of character")
    return char_sets.dense_table(starts, classes.astype(np.uint8)), distinct.tolist()


def _explore(
    first: State, successors: Callable[[State], list[State]]
) -> tuple[list[State], list[list[int]]]:
    """The states that can be reached from `first`, and the numbers of each one's successors."""
    states, numbers, rows = [first], {first: 0}, []
    for state in states:
        following = successors(state)
        for successor in following:
            if successor not in numbers:
                numbers[successor] = len(states)
                states.append(successor)
        if len(states) > MAX_STATES:
            raise syntax.Unsupported(f"an automaton of more than {MAX_STATES} states")
        rows.append([numbers[successor] for successor in following])
    return states, rows


def _with_restarts(rows: list[list[int]]) -> Any:
    table = np.repeat(np.array(rows, np.int32).T, 2, axis=0)
    table[1::2] = table[1::2, :1]
    return table
