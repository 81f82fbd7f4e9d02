"""Branches, loops and functions that stay on one thread, against plain Python."""

import pytest
import tensorflow as tf

from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.flow import branch, loop, only_if
from keras_tokenize.runtime.functions import AnyRankFunction, SerialFunction
from keras_tokenize.text import Text, ValidText
from keras_tokenize.text.tokens import Tokens

_TABLE = tf.range(1000) * 3


def collatz(start):
    """The way down to 1. The branches use outer tensors, and each loop's state grows."""

    def step(number, way):
        is_even = tf.equal(number % 2, 0)
        following = branch(is_even, lambda: number // 2, lambda: tf.gather(_TABLE, number) + 1)
        return following, tf.concat([way, [following]], 0)

    return loop(lambda number, _: number > 1, step, (start[0], start))[1]


@pytest.mark.parametrize("run", [collatz, SerialFunction(collatz, tf.int32)])
def test_branches_inside_a_loop(run, mode):
    assert run(tf.constant([1])).numpy().tolist() == [1]
    assert run(tf.constant([6])).numpy().tolist() == [6, 3, 10, 5, 16, 8, 4, 2, 1]


def test_a_branch_may_hand_back_outer_tensors_of_any_rank(mode):
    def choose(values):
        matrix = tf.stack([values, values])
        few = tf.size(values) < 2
        return branch(
            few, lambda: {"a": values, "b": matrix}, lambda: {"a": values[:1], "b": -matrix}
        )

    function = SerialFunction(choose, tf.int32)
    for values, a, b in [([], [], [[], []]), ([1, 2], [1], [[-1, -2], [-1, -2]])]:
        result = function(tf.constant(values, tf.int32))
        assert (result["a"].numpy().tolist(), result["b"].numpy().tolist()) == (a, b)


def test_a_check_fails_only_in_a_branch_that_is_taken(mode):
    def checked(values):
        def fail():
            with requiring(tf.size(values) < 0, "It ran."):
                return tf.identity(values)

        return only_if(tf.size(values) > 1, fail, values)

    function = SerialFunction(checked, tf.int32)
    assert function(tf.constant([7])).numpy().tolist() == [7]
    with pytest.raises(tf.errors.InvalidArgumentError, match="It ran"):
        function(tf.constant([7, 8]))


def test_a_branch_carries_texts_and_missing_columns(mode):
    def first_row(strings):
        text = ValidText.from_strings(strings)
        tokens = Tokens(text.bounds, tf.range(text.size))

        def cut():
            return Text(text.data[: text.bounds[1]], text.bounds[:2]), tokens.take_rows([0])

        kept, rows = only_if(tf.size(strings) > 1, cut, (text, tokens))
        assert kept.origin is None and rows.starts is None
        return kept.strings(), rows.ids

    function = SerialFunction(first_row, tf.string)
    for strings in (["ab"], ["ab", "c"]):
        kept, ids = function(tf.constant(strings))
        assert (kept.numpy().tolist(), ids.numpy().tolist()) == ([b"ab"], [0, 1])


WAITING = {
    "StatelessIf": lambda x: tf.cond(x[0] > 0, lambda: x, lambda: -x),
    "StatelessCase": lambda x: tf.switch_case(x[0], [lambda: x, lambda: -x]),
    "PartitionedCall": lambda x: tf.function(tf.negative)(x),
    "MapDefun": lambda x: SerialFunction(tf.negative, tf.int32)(x),
}


def deep_inside(step):
    def body(x):
        return (only_if(x[0] > 0, lambda: step(x), x) - 1,)

    return lambda x: tf.while_loop(
        lambda x: x[0] > 0, lambda x: loop(lambda x: x[0] > 0, body, (x,)), [x]
    )


@pytest.mark.parametrize("wrap", [lambda step: step, deep_inside])
@pytest.mark.parametrize("op", WAITING)
def test_an_op_that_waits_for_a_thread_is_refused_while_tracing(op, wrap, monkeypatch):
    monkeypatch.setenv("KERAS_TOKENIZE_RUNTIME", "fast")
    with pytest.raises(TypeError, match=f"A serial function holds {op},"):
        SerialFunction(wrap(WAITING[op]), tf.int32)(tf.constant([1]))


def test_the_mode_is_read_at_each_trace(monkeypatch):
    serial = SerialFunction(collatz, tf.int32)

    def ops(mode):
        monkeypatch.setenv("KERAS_TOKENIZE_RUNTIME", mode)
        graph = tf.function(serial).get_concrete_function(tf.TensorSpec([None], tf.int32)).graph
        definition = graph.as_graph_def()
        bodies = (function.node_def for function in definition.library.function)
        return {node.op for nodes in (definition.node, *bodies) for node in nodes}

    assert "MapDefun" in ops("fast")
    assert "MapDefun" not in ops("plain")
    with pytest.raises(ValueError, match="KERAS_TOKENIZE_RUNTIME is 'slow': choose one of fast"):
        ops("slow")


def test_eager_calls_trace_once_for_each_rank():
    ranks = []

    def total(values, unused):
        ranks.append(values.shape.rank)
        return tf.reduce_sum(values)

    function = AnyRankFunction(total)
    assert [int(function(values, None)) for values in ([1], [1, 2], [[3, 4]], 5)] == [1, 3, 7, 5]
    assert ranks == [1, 2, 0]
