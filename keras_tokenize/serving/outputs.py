"""A model's results as the named, dense tensors that a server can split by row and send."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.arrays.padding import to_dense
from keras_tokenize.layers.padded_inputs import SAMPLES

Tensors = dict[str, Tensor]


@tf.autograph.experimental.do_not_convert
def servable(
    outputs: Any, first_input: Tensor, padding: Mapping[str, int] | None = None
) -> Tensors:
    """Each output by name, dense, of a type that REST can write, and with a row for each input."""
    named = []
    for path, output in keras.tree.flatten_with_path(outputs):
        name = joined(path if isinstance(outputs, Mapping) else ("output", *(path or [0])))
        if isinstance(output, tf.RaggedTensor):
            named.append((f"{name}_mask", to_dense(tf.ones_like(output, tf.int32))))
            output = to_dense(output)
        elif isinstance(output, tf.SparseTensor):
            output = tf.sparse.to_dense(output)
        if output.dtype in (tf.float16, tf.bfloat16):
            output = tf.cast(output, tf.float32)
        # REST copies strings into its JSON as they are, unless the name asks for base64.
        if output.dtype == tf.string and not name.endswith("_bytes"):
            output = tf.strings.unicode_transcode(output, "UTF-8", "UTF-8")
        named.append((name, output))
    names = [name for name, _ in named]
    if len(set(names)) < len(names):
        raise ValueError(
            f"Two outputs would be served as {max(names, key=names.count)!r}. Rename one."
        )
    if SAMPLES not in names:
        return dict(named)
    return _by_sample(dict(named), tf.shape(first_input)[0], padding or {})


def joined(path: tuple[Any, ...]) -> str:
    return "_".join(map(str, path))


def _by_sample(outputs: Tensors, batch_size: Tensor, padding: Mapping[str, int]) -> Tensors:
    """Overflow rows as `[batch, window, ...]`, with a `window_count` in place of the mapping.

    The server merges requests and splits the answer by row, so extra rows could not be returned,
    and the mapping would count the texts of other requests.
    """
    samples = tf.cast(outputs.pop(SAMPLES), tf.int32)
    grouped = {
        name: to_dense(
            tf.RaggedTensor.from_value_rowids(rows, samples, batch_size), padding.get(name)
        )
        for name, rows in outputs.items()
    }
    counts = tf.math.unsorted_segment_sum(tf.ones_like(samples), samples, batch_size)
    return grouped | {"window_count": counts}
