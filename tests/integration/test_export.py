"""What `export` writes for a tokenizer or a `ModelInputs` layer, and how it gets there."""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
import tokenizers

import keras_tokenize as kt
from keras_tokenize.serving.publishing import publishing
from tests.support.exports import exported, layer
from tests.support.families import FAMILIES
from tests.support.served import meta_graph, serve, unpadded

SMALL = "Trained WordPiece"


def as_the_server_pads(requests):
    """Merges requests as `pad_variable_length_inputs` does: each pads with its first element."""
    merged = {}
    for name in requests[0]:
        arrays = [np.array(request[name], object) for request in requests]
        if arrays[0].ndim == 2:
            width = max(array.shape[1] for array in arrays)
            arrays = [
                np.concatenate([a, np.full((len(a), width - a.shape[1]), a.flat[0], object)], 1)
                for a in arrays
            ]
        merged[name] = np.concatenate(arrays)
    return merged


def reference_copy(name):
    return tokenizers.Tokenizer.from_str(FAMILIES[name]().reference.to_str())


def test_gpt2_is_small_and_stores_each_table_once():
    folder = exported("GPT-2")
    assert sum(path.stat().st_size for path in folder.rglob("*")) < 10_000_000
    graph = meta_graph(folder).graph_def
    nodes = [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
    values = (node.attr["value"].SerializeToString() for node in nodes if node.op == "Const")
    assert set(Counter(value for value in values if len(value) > 10_000).values()) == {1}


def test_the_export_holds_no_local_path():
    folder = exported("GPT-2")
    paths = [FAMILIES["GPT-2"]().source, folder.parent, Path(kt.__file__).parent, sys.prefix]
    contents = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert [path for path in paths if os.fsencode(path) in contents] == []


def test_signatures_are_named_and_dense_and_have_warm_up_requests():
    folder = exported("GPT-2")
    signatures = {n: s for n, s in meta_graph(folder).signature_def.items() if n[0] != "_"}
    assert {name: (set(s.inputs), set(s.outputs)) for name, s in signatures.items()} == {
        "serving_default": ({"text"}, {"input_ids", "attention_mask"}),
        "detokenize": ({"input_ids", "attention_mask"}, {"text"}),
        "detokenize_by_length": ({"input_ids", "length"}, {"text"}),
        "self_check": ({"text"}, {"passed"}),
    }
    for signature in signatures.values():
        for info in [*signature.inputs.values(), *signature.outputs.values()]:
            assert info.name and info.tensor_shape.dim[0].size == -1
    warm_up = tf.data.TFRecordDataset(folder / "assets.extra/tf_serving_warmup_requests")
    assert len(list(warm_up)) == len(signatures)


def test_odd_requests_get_right_answers_or_clear_errors():
    reference = FAMILIES["GPT-2"]().reference
    half_an_emoji = reference.encode("🙂").ids[:1]
    merged = as_the_server_pads(
        [{"input_ids": [[15496]], "length": [1]}, {"input_ids": [[15496, 995]], "length": [2]}]
    )
    empty, invalid, broken, masked, batched, unknown, too_long, *errors = serve(
        exported("GPT-2"),
        [
            ("serving_default", {"text": []}),
            ("serving_default", {"text": [b"\xff", ""]}),
            ("detokenize", {"input_ids": [half_an_emoji], "attention_mask": [[1]]}),
            ("detokenize", {"input_ids": [[50256, 0, 0]], "attention_mask": [[0, 1, 0]]}),
            ("detokenize_by_length", merged),
            ("detokenize", {"input_ids": [[0, 50257], [-1, 0]], "attention_mask": [[1, 1]] * 2}),
            ("detokenize_by_length", {"input_ids": [[0], [0], [0]], "length": [2, 1, -1]}),
            ("serving_default", {"text": "not in a list"}),
            ("detokenize", {"input_ids": [[1, 2]], "attention_mask": [[1]]}),
            ("detokenize", {"input_ids": [1, 2], "attention_mask": [[1, 1]]}),
        ],
    )
    assert len(empty["input_ids"]) == 0
    assert unpadded(invalid) == [[reference.token_to_id("ÿ")], []]
    assert broken["text"][0].decode() == reference.decode(half_an_emoji) == "\ufffd"
    assert masked["text"].tolist() == [b"!"]
    assert batched["text"].tolist() == [b"Hello", b"Hello world"]
    assert [text.decode() for text in unknown["text"]] == ["!\ufffd", "\ufffd!"]
    assert [text.decode() for text in too_long["text"]] == ["\ufffd", "!", "\ufffd"]
    causes = ["`text` as one flat list", "same shape", "`input_ids` as lists nested 2 deep"]
    for error, cause in zip(errors, causes, strict=True):
        assert cause in error


def test_a_tokenizer_exports_under_jax(tmp_path):
    program = """
import sys, keras, keras_tokenize as kt
assert keras.backend.backend() == "jax"
vocab = {"a": 0, "b": 1, "ab": 2}
tok = kt.BytePairTokenizer(vocab, ["a b"], dtype="string", special_tokens=["<pad>"])
kt.export(tok, sys.argv[1])
"""
    environment = os.environ | {"KERAS_BACKEND": "jax", "JAX_PLATFORMS": "cpu"}
    subprocess.run([sys.executable, "-c", program, tmp_path], env=environment, check=True)
    (answer,) = serve(tmp_path, [("serving_default", {"text": ["aab", "b"]})])
    assert {name: rows.tolist() for name, rows in answer.items()} == {
        "input_ids": [[0, 2], [1, 3]],
        "attention_mask": [[1, 1], [1, 0]],
        "tokens": [[b"a", b"ab"], [b"b", b"<pad>"]],
    }


def test_overflow_windows_stay_in_the_row_of_their_text(tmp_path):
    outputs = ["input_ids", "token_type_ids", "offset_mapping", "overflow_to_sample_mapping"]
    kt.export(kt.ModelInputs(layer(SMALL), 10, "only_second", 2, outputs=outputs), tmp_path)
    questions, contexts = ["what", "why not"], ["a class is an object " * 3, "a list"]
    single, pairs = serve(
        tmp_path,
        [
            ("serving_default", {"text": questions}),
            ("pairs", {"text": questions, "text_pair": contexts}),
        ],
    )
    reference = reference_copy(SMALL)
    reference.enable_truncation(10, stride=2, strategy="only_second")
    reference.enable_padding(length=10)
    assert single["input_ids"].tolist() == [[reference.encode(text).ids] for text in questions]
    assert "overflow_to_sample_mapping" not in pairs
    for row, pair in enumerate(zip(questions, contexts, strict=True)):
        windows = [first := reference.encode(*pair), *first.overflowing]
        assert pairs["window_count"][row] == len(windows)
        assert not pairs["attention_mask"][row, len(windows) :].any()
        for name, field in [
            ("input_ids", "ids"),
            ("attention_mask", "attention_mask"),
            ("token_type_ids", "type_ids"),
            ("offset_mapping", "offsets"),
        ]:
            expected = [getattr(window, field) for window in windows]
            np.testing.assert_array_equal(pairs[name][row, : len(windows)], expected)
    assert pairs["window_count"][0] > 1


def test_words_survive_the_servers_padding(tmp_path):
    tok = layer("Word-level", dtype="int64")
    kt.export(kt.ModelInputs(tok, is_split_into_words=True, outputs=["input_ids"]), tmp_path)
    rows = [["a", "class"], ["the", "list", "is", "empty"]]
    request = as_the_server_pads([{"text": [row], "text_length": [len(row)]} for row in rows])
    (answer,) = serve(tmp_path, [("serving_default", request)])
    reference = FAMILIES["Word-level"]().reference
    assert unpadded(answer) == [reference.encode(row, is_pretokenized=True).ids for row in rows]
    assert answer["input_ids"].dtype == np.int64


def publish(path, contents, overwrite=False):
    with publishing(path, overwrite) as draft:
        (draft / "saved_model.pb").write_text(contents)


def test_a_watching_server_sees_no_version_until_it_is_whole(tmp_path):
    with publishing(tmp_path / "model/1", False) as draft:
        (draft / "saved_model.pb").write_text("whole")
        (scratch,) = os.listdir(tmp_path / "model")
        with pytest.raises(ValueError):
            int(scratch)
    assert os.listdir(tmp_path / "model") == ["1"]
    # The server may run as another user.
    assert (tmp_path / "model/1").stat().st_mode == (tmp_path / "model").stat().st_mode


def test_a_model_is_replaced_only_on_request_and_only_by_a_whole_one(tmp_path):
    path = tmp_path / "1"
    publish(path, "old")
    with pytest.raises(FileExistsError, match="overwrite"):
        kt.export(layer(SMALL), path)
    with pytest.raises(KeyboardInterrupt), publishing(path, True):
        raise KeyboardInterrupt
    assert (path / "saved_model.pb").read_text() == "old"
    publish(path, "new", overwrite=True)
    assert (path / "saved_model.pb").read_text() == "new"
    assert os.listdir(tmp_path) == ["1"]


def test_a_model_that_appears_meanwhile_is_kept(tmp_path):
    with pytest.raises(FileExistsError), publishing(tmp_path / "1", False):
        publish(tmp_path / "1", "theirs")
    assert (tmp_path / "1/saved_model.pb").read_text() == "theirs"


def test_other_files_are_never_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(FileExistsError, match="not a SavedModel"):
            publish(path, "model", overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_what_cannot_be_exported_is_named(tmp_path):
    with pytest.raises(TypeError, match="not str"):
        kt.export("openai-community/gpt2", tmp_path)
    with pytest.raises(ValueError, match="local folder"):
        kt.export(layer(SMALL), "ram://models/1")
