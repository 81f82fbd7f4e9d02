"""Packing and encoding, beside plain loops and TensorFlow's own reader."""

import tempfile
from itertools import accumulate, count
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from keras_tokenize import limits
from keras_tokenize.corpus.examples import tfrecords
from keras_tokenize.corpus.rows import Packer, Rows
from tests.support.corpora import examples_in, packed

END = 0


def rows_of(records, features):
    ids = np.array([token for record in records for token in record], np.int32)
    return Rows(ids, np.array([0, *accumulate(map(len, records))]), features)


def written(batches):
    with tempfile.TemporaryDirectory() as folder:
        data = b"".join(tfrecords(rows, {"id": "int"}) for rows in batches)
        Path(folder, "a.tfrecord").write_bytes(data)
        return examples_in(Path(folder))


@settings(max_examples=200)
@given(st.lists(st.lists(st.lists(st.integers(0, 3), max_size=9), max_size=4)), st.integers(1, 7))
def test_packing_does_not_depend_on_the_batches(batches, length):
    packer, numbers = Packer(length, END, ["id"]), count()
    rows = [packer.add(rows_of(b, {"id": [[next(numbers)] for _ in b]})) for b in batches]
    closed = [ids if ids[-1:] == [END] else [*ids, END] for batch in batches for ids in batch]
    assert written([*rows, packer.rest()]) == packed(enumerate(closed), length)


def test_ids_and_rows_of_every_size_are_read_back():
    edges = [0, 1, 127, 128, 16383, 16384, limits.MAX_ID]
    records = [[], edges, [], *([7] * size for size in (127, 128, 16383, 16384)), edges[::-1], []]
    assert written([rows_of(records, {})]) == [{"input_ids": ids} for ids in records]
