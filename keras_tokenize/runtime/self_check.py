"""Known answers for every trick. A runtime that breaks one fails, and never gives other ids.

Each check takes a zero that is known only when the graph runs, and returns whether it passed.
"""

import functools
from collections.abc import Callable

import tensorflow as tf

from keras_tokenize.runtime import Tensor, flow, kernels, mode
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.functions import Function, SerialFunction

# Large enough for a kernel that splits big inputs into blocks, or over threads, to do so.
_SIZE = 1 << 16


def checks() -> Tensor:
    """Adds all checks to the current graph, and returns a scalar `True` that depends on them.

    Running that tensor raises `InvalidArgumentError` if a trick gives a wrong answer. The checks
    start from a stateful op, so no optimizer can fold them into a constant: they run on the runtime
    that runs the graph. That op would stop tf.data from checkpointing, so give the checks a
    function of their own, such as a signature that an export's warm-up calls.
    """
    with tf.device("/CPU:0"):
        # The only integer in [0, 1) is 0. The seeds leave the program's own random state alone.
        zeros = tf.raw_ops.RandomUniformInt(
            shape=tf.constant([1]), minval=0, maxval=1, seed=1, seed2=1
        )
        serial = SerialFunction(_run_checks, tf.int32, tf.int32)
        difference, verdicts = serial(zeros + [5, 7], zeros + [2, 3])
        verdicts = {"serial functions": _equal(difference, [3, 4]), **verdicts}
        passed = tf.constant(True)
        for name, verdict in verdicts.items():
            with requiring(verdict, _failure(name)):
                passed = tf.identity(passed)
        return passed


def run_once() -> None:
    """Runs the checks in this process, unless they have passed before in the current mode."""
    _run(mode.is_plain())


@functools.cache
def _run(is_plain: bool) -> None:
    with tf.init_scope():
        Function(checks)()


def _failure(name: str) -> str:
    remedy = f"Set {mode.VARIABLE}=plain, and make any export again."
    if mode.is_plain() or _CHECKS.get(name) is _integers_wrap_and_are_little_endian:
        remedy = "Use a stock build of TensorFlow on a little-endian processor."
    return f"This TensorFlow runtime fails the check of {name}, so ids could be wrong. {remedy}"


def _run_checks(first: Tensor, second: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """Runs inside a `SerialFunction`, as the stages do."""
    zero = tf.minimum(tf.size(first), 0)
    return first - second, {name: check(zero) for name, check in _CHECKS.items()}


def _branches_and_loops_run(zero: Tensor) -> Tensor:
    """Follows the Collatz sequence from 6. The state grows, and the branches use outer tensors."""
    one = zero + 1

    def step(number: Tensor, path: Tensor) -> tuple[Tensor, Tensor]:
        is_even = tf.equal(number & 1, 0)
        number = flow.branch(is_even, lambda: number // 2, lambda: 3 * number + one)
        return number, flow.only_if(is_even, lambda: tf.concat([path, [number]], 0), path)

    # The bound on the path's length ends the loop even if the branches go wrong.
    state = (zero + 6, tf.fill([zero], 0))
    _, halves = flow.loop(lambda number, path: (number > 1) & (tf.size(path) < 9), step, state)
    return _equal(halves, [3, 5, 8, 4, 2, 1])


def _last_value_wins(zero: Tensor) -> Tensor:
    numbers = tf.range(zero + _SIZE)
    placed = kernels.place(numbers, 3 - (numbers & 3), 5, -1)
    return _equal(placed, [_SIZE - 1, _SIZE - 2, _SIZE - 3, _SIZE - 4, -1])


def _bytes_become_strings(zero: Tensor) -> Tensor:
    data = tf.cast(tf.range(zero + _SIZE) & 0xFF, tf.uint8)
    long = kernels.substrings(data, tf.constant([0, _SIZE - 2]), tf.constant([2, _SIZE]))
    short = kernels.substrings(data[97:98], tf.constant([0]), tf.constant([1]))
    return _equal(tf.concat([long, short], 0), [b"\x00\x01", b"\xfe\xff", b"a"])


def _sums_run_in_order(zero: Tensor) -> Tensor:
    """In float32, 2²⁴ + 1 rounds back to 2²⁴. Any other order adds up some of the ones first."""
    addends = tf.concat([[2.0**24], tf.ones([zero + _SIZE])], 0)
    return tf.reduce_all(tf.equal(kernels.sums_in_order(addends), 2.0**24))


def _integers_wrap_and_are_little_endian(zero: Tensor) -> Tensor:
    """Stages read several bytes as one integer, and drop the high bits of products and casts."""
    number = tf.bitcast(tf.cast(tf.range(zero + 1, 9), tf.uint8), tf.int64)
    low_half = tf.cast(tf.cast(number, tf.int32), tf.int64)
    found = tf.stack([number, number * (1 << 32), low_half])
    return _equal(found, [0x0807060504030201, 0x0403020100000000, 0x04030201])


def _equal(found: Tensor, expected: list) -> Tensor:
    """Unlike `tf.equal`, this is false when the sizes differ."""
    size = len(expected)
    padded = tf.concat([found, tf.zeros([size], found.dtype)], 0)[:size]
    return tf.equal(tf.size(found), size) & tf.reduce_all(tf.equal(padded, expected))


_CHECKS: dict[str, Callable[[Tensor], Tensor]] = {
    "branches and loops": _branches_and_loops_run,
    "repeated positions": _last_value_wins,
    "bytes as strings": _bytes_become_strings,
    "the order of sums": _sums_run_in_order,
    "integer layout": _integers_wrap_and_are_little_endian,
}
