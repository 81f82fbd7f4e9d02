"""Rows as the bytes of a TFRecord file of `tf.train.Example`s."""

import tempfile
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import tensorflow as tf

from keras_tokenize.corpus.kept_fields import IDS, RECORD_STARTS, KeptType
from keras_tokenize.corpus.rows import Rows

_LISTS = {
    "int": "int64_list",
    "float": "float_list",
    "inferred float": "float_list",
    "string": "bytes_list",
}


def tfrecords(rows: Rows, kept_types: Mapping[str, KeptType | None]) -> bytes:
    """TensorFlow's writer takes only a path, and cannot reach every file system that Beam can.

    So it writes to a local scratch file, and the caller hands the bytes to Beam.
    """
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "batch")
        with tf.io.TFRecordWriter(str(path)) as writer:
            for example in _examples(rows, {RECORD_STARTS: "int", **kept_types}):
                writer.write(example)
        return path.read_bytes()


def _examples(rows: Rows, types: Mapping[str, Any]) -> Iterator[bytes]:
    example: Any = tf.train.Example()

    def feature(name: str, field_type: str) -> Any:
        values = getattr(example.features.feature[name], _LISTS[field_type])
        values.SetInParent()  # Even with no values, the feature has its type.
        return values

    id_list, ids = feature(IDS, "int"), rows.ids.tolist()
    others = [(feature(name, types[name]), column) for name, column in rows.features.items()]
    for number, (start, end) in enumerate(pairwise(rows.splits.tolist())):
        id_list.value[:] = ids[start:end]
        for values, column in others:
            values.value[:] = column[number]
        # Otherwise the features come in any order, and a part that runs again gives other bytes.
        yield example.SerializeToString(deterministic=True)
