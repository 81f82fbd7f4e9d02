"""Static hash tables."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.runtime.tables import free_with_handle


class StaticTable(tf.Module):
    """A hash table. The keys are distinct, and are a list of `bytes` or an array of int64."""

    def __init__(self, keys: Any, values: Any, default: Any) -> None:
        super().__init__()
        if isinstance(keys, list):
            # An array of NumPy's own string type would lose each key's trailing NULs.
            keys = tf.constant(keys, tf.string)
        if not len(keys):
            # TensorFlow has no empty table, so this adds one key whose value is the default.
            keys, values = tf.zeros([1], keys.dtype), tf.constant([default], values.dtype)
        elif np.asarray(values).dtype == np.int32 and np.array_equal(values, np.arange(len(keys))):
            values = _counting(len(keys))
        initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
        self._table = tf.lookup.StaticHashTable(initializer, default)
        self._default = np.array(default, self._table.value_dtype.as_numpy_dtype)
        free_with_handle(self._table.resource_handle)

    def lookup(self, keys: Tensor) -> Tensor:
        # The table's own method would make the default one more argument of every call.
        values = tf.raw_ops.LookupTableFindV2(
            table_handle=self._table.resource_handle, keys=keys, default_value=self._default
        )
        values.set_shape(keys.shape)
        return values


@functools.lru_cache(maxsize=4)
def _counting(count: int) -> Tensor:
    """Several tables of a vocabulary just number their keys. An export stores one tensor once."""
    with tf.init_scope(), tf.device("/CPU:0"):
        return tf.range(count)
