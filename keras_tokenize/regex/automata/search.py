"""Finds any supported regular expression, with two passes of finite automata.

Stepping an automaton once per character would take a loop round each. So a pass is a parallel
prefix scan instead. On the way up, each pair of neighbouring symbols is fused into one symbol,
whose row of next states has the effect of both, until one symbol is left. On the way down, each
fused symbol's first state gives the first states of its two halves.

symbols   a  b  a  b  a  a  a  b
fused     0     0     1     0          each distinct pair is composed once
          0           1
states    q0          q4
          q0    q2    q4    q6
"""

import tensorflow as tf

from keras_tokenize.arrays import Tensor, after, place, take
from keras_tokenize.regex import syntax as syntax
from keras_tokenize.regex.automata.compiler import CUT, MATCHED, compile_automata
from keras_tokenize.regex.finder import Finder, Segments, classes_of_chars
from keras_tokenize.runtime.flow import loop
from keras_tokenize.text.char_masks import MaskReader, whole_chars

# One scan reads at most this many symbols, which bounds the memory of the fused rows.
_BLOCK = (1 << 17) - 1


class Automaton(Finder):
    """The general finder. It shows an empty match only as a cut."""

    def __init__(self, pattern: syntax.Node) -> None:
        super().__init__()
        automata = compile_automata(pattern)
        self._classes, self._backward, self._forward = map(tf.constant, automata[:3])
        self._verdicts = tf.constant(automata.verdicts.astype("uint8"))

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        text = reader.text
        at, classes, inside = classes_of_chars(text, self._classes)
        starts_piece = tf.cast(take(starts, at), tf.int32)

        symbols = tf.reverse(tf.cast(classes, tf.int32) * 2 + after(starts_piece), [0])
        viable = tf.reverse(states_of(self._backward, symbols)[1:], [0])
        symbols = viable * 2 + starts_piece
        verdicts = _entries(self._verdicts, symbols, states_of(self._forward, symbols)[:-1])

        verdicts = place(verdicts, at, text.size)
        return Segments(starts | ((verdicts & CUT) > 0), whole_chars(verdicts >= MATCHED, inside))


def _entries(table: Tensor, symbols: Tensor, states: Tensor) -> Tensor:
    return take(tf.reshape(table, [-1]), symbols * table.shape[1] + states)


def states_of(table: Tensor, symbols: Tensor) -> Tensor:
    """Runs an automaton from state 0, with `table[symbol, state]` as the next state.

    Returns the state before each symbol, and then the state after the last.
    """

    def scan_block(block: Tensor, state: Tensor, found: Tensor) -> tuple[Tensor, ...]:
        states = _scan(table, symbols[block * _BLOCK : (block + 1) * _BLOCK], state)
        return block + 1, states[-1:], found.write(block, states[:-1])

    _, last, found = tf.while_loop(
        lambda block, *_: block <= tf.size(symbols) // _BLOCK,
        scan_block,
        (0, tf.constant([0]), _stack([None])),
        tuple(map(tf.TensorShape, ([], [None], None))),
        parallel_iterations=1,
    )
    return tf.concat([found.concat(), last], 0)


def _stack(shape: list[int | None]) -> Tensor:
    return tf.TensorArray(tf.int32, 0, dynamic_size=True, infer_shape=False, element_shape=shape)


def _scan(table: Tensor, symbols: Tensor, first_state: Tensor) -> Tensor:
    def fuse(level: Tensor, table: Tensor, symbols: Tensor, *stacks: Tensor) -> tuple[Tensor, ...]:
        # Padding at the end changes no state before it.
        pairs = tf.reshape(tf.pad(symbols, [[0, tf.size(symbols) & 1]]), [-1, 2])
        distinct, fused = tf.unique(tf.bitcast(pairs, tf.int64))
        first, second = tf.unstack(tf.bitcast(distinct, tf.int32), axis=1)
        composed = _entries(table, tf.expand_dims(second, 1), take(table, first))
        tables, lefts = stacks
        left = tf.unstack(pairs, axis=1)[0]
        return level + 1, composed, fused, tables.write(level, table), lefts.write(level, left)

    padded, row_shape = tf.pad(symbols, [[0, 1]]), [None, table.shape[1]]
    levels, _, _, tables, lefts = tf.while_loop(
        lambda level, table, symbols, *_: tf.size(symbols) > 1,
        fuse,
        (0, table, padded, _stack(row_shape), _stack([None])),
        tuple(map(tf.TensorShape, ([], row_shape, [None], None, None))),
        parallel_iterations=1,
    )

    def halve(level: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        left = lefts.read(level - 1)
        states = states[: tf.size(left)]
        middles = _entries(tables.read(level - 1), left, states)
        return level - 1, tf.reshape(tf.stack([states, middles], 1), [-1])

    _, states = loop(lambda level, _: level > 0, halve, (levels, first_state))
    return states[: tf.size(padded)]
