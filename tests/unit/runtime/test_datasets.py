"""Which dataset functions are spared tf.data's passes, and that their results stay the same."""

import subprocess
import sys

import pytest
import tensorflow as tf

from keras_tokenize.runtime import datasets, routes
from tests.support.tiny import CLS, SEP, A, B, C, lists, word_pieces

TEXTS, IDS = ["a b", "c"], [[CLS, A, B, SEP], [CLS, C, SEP]]


@pytest.fixture(scope="module")
def tok():
    return word_pieces()


def mapped(function):
    return tf.data.Dataset.from_tensors(TEXTS).map(function)


def is_spared(dataset):
    attributes = dataset._map_func.function.function_def.attr
    return not attributes["_tf_data_function"].b and attributes["experimental_ints_on_device"].b


def test_only_the_fast_mode_spares_a_map(tok, mode):
    dataset = mapped(tok)
    assert is_spared(dataset) == (mode == "fast")
    assert list(map(lists, dataset)) == [IDS]


def test_no_call_in_a_spared_map_is_optimized_apart(tok):
    ops = {op.type for op in mapped(tok)._map_func.function.graph.get_operations()}
    assert "StatelessCase" in ops
    assert not any(op.endswith("PartitionedCall") for op in ops)


def test_the_callers_state_and_branches_work_in_a_spared_map(tok):
    calls = tf.Variable(0)

    def function(texts):
        is_first = calls.assign_add(1) == 1
        return tf.cond(is_first, lambda: tok(texts), lambda: tok(texts[::-1]))

    dataset = mapped(function)
    assert is_spared(dataset)
    assert list(map(lists, dataset.repeat(2))) == [IDS, IDS[::-1]]


def test_a_large_batch_runs_in_a_spared_map(tok):
    word = "a" + " " * (routes.CHUNK_BYTES // 3)
    (ids,) = mapped(lambda texts: tok(tf.concat([[word] * 4, texts], 0)))
    assert lists(ids) == [[CLS, A, SEP]] * 4 + IDS


def test_a_spared_map_is_checkpointed_and_snapshotted(tok, tmp_path):
    dataset = tf.data.Dataset.from_tensor_slices(TEXTS).map(tok)
    assert is_spared(dataset)
    first, second = iter(dataset), iter(dataset)
    next(first)
    tf.train.Checkpoint(it=second).restore(tf.train.Checkpoint(it=first).save(tmp_path / "it"))
    assert list(map(lists, second)) == IDS[1:]
    assert list(map(lists, dataset.snapshot(str(tmp_path / "snapshot")))) == IDS


def test_a_map_stays_right_if_tensorflow_traces_in_another_way(tok, monkeypatch):
    monkeypatch.setattr(datasets, "_traces", list)
    dataset = mapped(tok)
    assert not is_spared(dataset)
    assert list(map(lists, dataset)) == [IDS]


def test_a_map_with_a_loop_of_its_own_is_still_optimized(tok):
    dataset = mapped(lambda texts: tf.map_fn(tf.negative, tok(texts).values))
    assert not is_spared(dataset)
    assert list(map(lists, dataset)) == [[-each for row in IDS for each in row]]


def test_a_map_that_names_another_device_is_still_placed(tok):
    def function(texts):
        ids = tok(texts).values
        with tf.device("/GPU:0"):
            return -ids

    assert not is_spared(mapped(function))


def test_a_function_that_builds_a_dataset_is_still_rewritten(tok):
    rows = tf.data.Dataset.from_tensors(TEXTS).flat_map(
        lambda texts: tf.data.Dataset.from_tensor_slices(tok(texts))
    )
    assert rows._map_func.function.function_def.attr["_tf_data_function"].b
    assert list(map(lists, rows)) == IDS


def test_a_map_inside_a_function_is_placed_but_not_rewritten(tok):
    @tf.function(autograph=False)
    def first_batch():
        dataset = mapped(tok)
        attributes = dataset._map_func.function.function_def.attr
        assert not attributes["_tf_data_function"].b
        assert "experimental_ints_on_device" not in attributes
        return next(iter(dataset))

    assert lists(first_batch()) == IDS


@pytest.mark.parametrize("is_deterministic", [False, True])
def test_with_more_devices_only_determinism_keeps_the_rewrites(tok, monkeypatch, is_deterministic):
    monkeypatch.setattr(tf.config, "list_logical_devices", lambda *kind: ["CPU:0", "CPU:1"])
    monkeypatch.setattr(datasets.config, "is_op_determinism_enabled", lambda: is_deterministic)
    rows = tf.data.Dataset.from_tensor_slices(TEXTS).interleave(
        lambda text: tf.data.Dataset.from_tensors(text).map(tok)
    )
    assert rows._map_func.function.function_def.attr["_tf_data_function"].b == is_deterministic
    assert list(map(lists, rows)) == IDS


TWO_CPUS = """
import tensorflow as tf

(cpu,) = tf.config.list_physical_devices("CPU")
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from tests.support.tiny import lists, word_pieces

dataset = tf.data.Dataset.from_tensors(["a b", "c"]).map(word_pieces(sequence_length=4))
assert not dataset._map_func.function.function_def.attr["_tf_data_function"].b
strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
(batch,) = strategy.experimental_distribute_dataset(dataset)
print([row for part in batch.values for row in lists(part)])
with tf.device("/CPU:1"):
    print(lists(next(iter(dataset.repeat()))))
"""


def test_a_map_runs_under_a_strategy_and_on_a_second_cpu():
    done = subprocess.run([sys.executable, "-c", TWO_CPUS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.splitlines() == [str([IDS[0], [*IDS[1], 0]])] * 2
