"""Both forms of each trick, against plain Python and NumPy."""

import numpy as np
import pytest
import tensorflow as tf

from keras_tokenize.runtime import kernels


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("count", [0, 1, 50])
def test_placing_is_a_loop_of_assignments(mode, count, dtype):
    rng = np.random.default_rng(0)
    values, at = rng.random(count), rng.integers(20, size=count).astype(dtype)
    expected = [-1.0] * 20
    for position, value in zip(at, values, strict=True):
        expected[position] = value
    assert kernels.place(values, at, 20, -1).numpy().tolist() == expected
    assert kernels.place(True, at, 20, False).numpy().tolist() == [v >= 0 for v in expected]


@pytest.mark.parametrize("data", [b"", b"\0", bytes(range(256)) * 70])
def test_substrings_are_slices(mode, data):
    spans = [(0, 0), (0, len(data)), (len(data) // 2, len(data)), (len(data), len(data))]
    starts, ends = tf.unstack(tf.constant(spans), axis=1)
    found = kernels.substrings(tf.constant(list(data), tf.uint8), starts, ends)
    assert found.numpy().tolist() == [data[start:end] for start, end in spans]


def test_sums_round_as_a_loop_does(mode):
    addends = np.random.default_rng(0).normal(5, 100, 5000).astype(np.float32)
    found = kernels.sums_in_order(tf.constant(addends))
    assert found.numpy().tolist() == np.add.accumulate(addends).tolist()
