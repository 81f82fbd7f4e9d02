"""Steps on flat vectors, against NumPy."""

import numpy as np
import pytest
import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import filters


def masks():
    """Sizes around the edges of the blocks that are counted at once."""
    rng = np.random.default_rng(0)
    for size in (0, 1, 7, 8, 9, 63, 64, 65, 128, 1000, 5000):
        for share in (0, 0.02, 0.5, 1):
            yield rng.random(size) < share


@pytest.mark.parametrize("keep", [filters.keep, filters.keep_many, filters.keep_any])
def test_keeping_is_boolean_indexing(keep):
    for mask in masks():
        columns = np.arange(len(mask)) - 5, np.roll(mask, 1)
        kept = keep(tf.constant(mask), *map(tf.constant, columns))
        assert [each.numpy().tolist() for each in kept] == [c[mask].tolist() for c in columns]


def test_few_positions_are_all_positions():
    for mask in masks():
        found = arrays.few_positions(tf.constant(mask))
        assert found.numpy().tolist() == np.flatnonzero(mask).tolist()


def test_overwriting_leaves_the_other_values():
    result = arrays.overwrite(tf.constant([5, -1, 7]), tf.constant([1, 2]), tf.constant([0, -9]))
    assert result.numpy().tolist() == [5, 0, -9]
