"""A table lives exactly as long as something can use it."""

import gc

import pytest
import tensorflow as tf

from keras_tokenize.arrays import lookup
from keras_tokenize.runtime import tables
from tests.support.tiny import CLS, SEP, A, B, lists, word_pieces

USES = {
    "built": lambda tok: None,
    "called": lambda tok: (tok(["a b"]), tf.function(tok)(tf.constant(["a b"]))),
}


@pytest.fixture
def count_tables(monkeypatch):
    """A function that says how many of the tables that the test built still exist."""
    copies, free_with_handle = [], lookup.free_with_handle

    def watch(handle):
        copies.append(tf.identity(handle))
        free_with_handle(handle)

    def exists(handle):
        try:
            tf.raw_ops.LookupTableSizeV2(table_handle=handle)
        except tf.errors.NotFoundError:
            return False
        return True

    def count():
        for _ in range(3):  # Each collection frees the functions that the last one's held.
            gc.collect()
            tf.range(3)  # TensorFlow lets go of arrays when it next frees a tensor.
        return sum(map(exists, copies))

    monkeypatch.setattr(lookup, "free_with_handle", watch)
    gc.freeze()  # A collection need not go over all of TensorFlow.
    yield count
    gc.unfreeze()


@pytest.mark.parametrize("use", USES)
def test_a_deleted_layer_frees_its_tables(count_tables, use):
    # AutoGraph takes a snapshot of each caller's local variables, which `del` would leave behind.
    layers = [word_pieces()]
    USES[use](layers[0])
    assert count_tables() > 0
    layers.clear()
    assert count_tables() == 0


def test_tables_are_freed_while_an_export_builds_its_graph(count_tables):
    layers = [word_pieces()]
    assert count_tables() > 0
    with tf.Graph().as_default() as graph:
        layers.clear()
        gc.collect()
    assert not graph.get_operations()
    assert count_tables() == 0


def test_a_traced_function_outlives_its_layer(count_tables):
    function = tf.function(word_pieces()).get_concrete_function(tf.TensorSpec([None], tf.string))
    assert count_tables() > 0
    assert lists(function(tf.constant(["a b"]))) == [[CLS, A, B, SEP]]


def traced_before(tok):
    function = tf.function(tok, input_signature=[tf.TensorSpec([None], tf.string)])
    function.get_concrete_function()
    return function


@pytest.mark.parametrize("wrap", [lambda tok: tok, traced_before], ids=["direct", "traced before"])
def test_a_dataset_outlives_its_python_objects(count_tables, wrap):
    inner = tf.data.Dataset.from_tensors(["a b"]).map(wrap(word_pieces()))
    outer = tf.data.Dataset.from_tensors(inner).flat_map(lambda each: each)
    del inner
    assert count_tables() > 0
    assert list(map(lists, outer)) == [[[CLS, A, B, SEP]]]
    del outer
    assert count_tables() == 0


def test_tables_stay_if_tensorflow_copies_the_keeper(count_tables, monkeypatch):
    monkeypatch.setattr(tables, "_KEPT_FOR_EVER", [])
    monkeypatch.setattr(tf.raw_ops, "Identity", lambda input: tf.constant(input.tolist()))
    outer = tf.data.Dataset.from_tensors(tf.data.Dataset.from_tensors(["a b"]).map(word_pieces()))
    assert count_tables() > 0
    assert list(map(lists, outer.flat_map(lambda each: each))) == [[[CLS, A, B, SEP]]]
