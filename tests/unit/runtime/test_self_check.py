"""Each trick is broken in turn, as another runtime might break it."""

import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import keras_tokenize as kt
from keras_tokenize.runtime import self_check


def first_value_wins(real):
    def broken(sparse_indices, sparse_values, **others):
        values = tf.broadcast_to(sparse_values, tf.shape(sparse_indices))
        return real(sparse_indices=sparse_indices[::-1], sparse_values=values[::-1], **others)

    return broken


def with_a_trailer(real):
    return lambda tensor: real(tensor) + "\0"


def in_double_precision(real):
    def broken(values, **options):
        return tf.cast(real(tf.cast(values, tf.float64), **options), values.dtype)

    return broken


def big_endian(real):
    return lambda values, dtype: real(values[::-1], dtype)


def never_starting(real):
    return lambda input, **others: real(input=[tf.constant(False), *input[1:]], **others)


def with_captures_reversed(real):
    def broken(captured_inputs, **others):
        return real(captured_inputs=[each[::-1] for each in captured_inputs], **others)

    return broken


BREAKS = {
    "repeated positions": (tf.raw_ops, "SparseToDense", first_value_wins),
    "bytes as strings": (tf.io, "serialize_tensor", with_a_trailer),
    "the order of sums": (tf, "cumsum", in_double_precision),
    "integer layout": (tf, "bitcast", big_endian),
    "branches and loops": (tf.raw_ops, "StatelessWhile", never_starting),
    "serial functions": (tf.raw_ops, "MapDefun", with_captures_reversed),
}


@pytest.fixture
def break_trick(monkeypatch):
    """Breaks a trick in a process that seems not to have checked anything yet."""

    def apply(name, mode):
        module, attribute, change = BREAKS[name]
        monkeypatch.setattr(module, attribute, change(getattr(module, attribute)))
        monkeypatch.setenv("KERAS_TOKENIZE_RUNTIME", mode)

    self_check._run.cache_clear()
    yield apply
    self_check._run.cache_clear()


def test_this_runtime_passes(mode):
    assert tf.function(self_check.checks)().numpy()


@pytest.mark.parametrize("name", BREAKS)
def test_no_tokenizer_loads_where_a_trick_is_broken(name, break_trick):
    break_trick(name, "fast")
    remedy = "little-endian" if name == "integer layout" else "KERAS_TOKENIZE_RUNTIME=plain"
    for _ in range(2):
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"check of {name}, .*{remedy}"):
            kt.WordPieceTokenizer(["[UNK]", "[CLS]", "[SEP]"])


@pytest.mark.parametrize("name", [name for name in BREAKS if name != "integer layout"])
def test_plain_mode_does_not_need_the_trick(name, break_trick, monkeypatch):
    # A loop over the full size would take seconds.
    monkeypatch.setattr(self_check, "_SIZE", 256)
    break_trick(name, "plain")
    assert tf.function(self_check.checks)().numpy()


def test_saved_checks_test_the_runtime_that_loads_them(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_TOKENIZE_RUNTIME", "fast")
    root = tf.Module()
    root.checks = tf.function(self_check.checks, input_signature=[])
    tf.saved_model.save(root, tmp_path)
    assert tf.saved_model.load(tmp_path).checks().numpy()

    saved = SavedModel.FromString((tmp_path / "saved_model.pb").read_bytes())
    functions = saved.meta_graphs[0].graph_def.library.function
    (sums,) = (node for f in functions for node in f.node_def if node.op == "Cumsum")
    sums.attr["reverse"].b = True
    (tmp_path / "saved_model.pb").write_bytes(saved.SerializeToString())
    with pytest.raises(tf.errors.InvalidArgumentError, match="the order of sums"):
        tf.saved_model.load(tmp_path).checks()
