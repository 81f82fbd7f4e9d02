"""Static hash tables."""

from typing import Any

import tensorflow as tf


def static_table(keys: Any, values: Any, default: Any) -> Any:
    """A table from int64 or string keys, which must be distinct. Keep it in a `tf.Module`.

    `keys` is a list of `bytes` or an array; `values` is an array.
    """
    if isinstance(keys, list):
        # An array of NumPy's own string type would lose each key's trailing NULs.
        keys = tf.constant(keys, tf.string)
    if not len(keys):
        # TensorFlow has no empty table, so one key gives what any other key gives.
        keys = tf.zeros([1], keys.dtype)
        values = tf.constant([default], values.dtype)
    initializer = tf.lookup.KeyValueTensorInitializer(keys, values)
    return tf.lookup.StaticHashTable(initializer, default)
