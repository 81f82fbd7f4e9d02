"""Exports behind a server that merges its clients' requests, and the ways to export a model."""

import re

import keras
import numpy as np
import pytest
import tensorflow as tf
import tokenizers

import keras_tokenize as kt
from keras_tokenize.verify import verify
from tests.support.exports import exported
from tests.support.served import meta_graph, serve, unpadded
from tests.support.tiny import CLS, PAD, SEP, WORDS, A, B, C, word_pieces


@pytest.fixture(scope="module")
def tok():
    return word_pieces()


def reference(words=WORDS):
    return tokenizers.BertWordPieceTokenizer({w: i for i, w in enumerate(words)}, lowercase=False)


def batching_parameters(folder):
    lines = (folder / "batching_params.pbtxt").read_text().splitlines()
    return dict(re.fullmatch(r"(\w+)(?::| \{ value:) (\w+)(?: \})?", x).groups() for x in lines)


def echo(*names, length=None):
    """A model that returns its inputs."""
    inputs = {name: keras.Input((length,), dtype="int32", name=name) for name in names}
    return keras.Model(inputs, {name: ids + 0 for name, ids in inputs.items()})


def lists(outputs):
    return {name: np.asarray(tensor).tolist() for name, tensor in outputs.items()}


# Batching


def test_only_answers_of_a_fixed_width_may_be_split(tmp_path):
    varying = batching_parameters(exported("GPT-2"))
    kt.export(word_pieces(sequence_length=4), tmp_path)
    fixed = batching_parameters(tmp_path)
    assert (varying["enable_large_batch_splitting"], varying["max_batch_size"]) == ("false", "64")
    assert (fixed["enable_large_batch_splitting"], fixed["max_execution_batch_size"]) == (
        "true",
        "64",
    )
    assert varying["pad_variable_length_inputs"] == fixed["pad_variable_length_inputs"] == "false"


def test_a_full_batch_survives_one_clients_long_text():
    texts = ["a," * 300_000] + [""] * 63
    (answer,) = serve(exported("Word-level"), [("serving_default", {"text": texts})])
    assert answer["attention_mask"].sum(1).tolist() == [600_000] + [0] * 63


def test_a_sample_that_cannot_be_cut_is_marked_in_its_own_row(tok, tmp_path):
    layer = kt.ModelInputs(tok, 6, "only_second", 0)
    question, context = (keras.Input((), dtype="string", name=n) for n in ("text", "text_pair"))
    keys = ("input_ids", "overflow_to_sample_mapping")
    windows = kt.ModelInputs(tok, 6, "only_second", 0, outputs=keys)((question, context))
    request = {"text": ["a", "a a a a", "b"], "text_pair": ["c c c", "c", "c"]}
    model = keras.Model([question, context], windows)
    for module, name in [(layer, "pairs"), (model, "serving_default")]:
        kt.export(module, tmp_path / name)
        (answer,) = serve(tmp_path / name, [(name, request)])
        assert answer["is_valid"].tolist() == [True, False, True]
        assert answer["window_count"].tolist() == [2, 1, 1]
        assert answer["input_ids"][::2, 0].tolist() == [
            [CLS, A, SEP, C, C, SEP],
            [CLS, B, SEP, C, SEP, PAD],
        ]
    with pytest.raises(tf.errors.InvalidArgumentError, match="Sample 1 cannot be cut"):
        layer((request["text"], request["text_pair"]))


def test_too_many_windows_and_impossible_lengths_are_marked_too(tok, tmp_path):
    kt.export(kt.ModelInputs(tok, 5, stride=0), tmp_path / "windows")
    long = "a " * 5000
    (answer,) = serve(
        tmp_path / "windows", [("pairs", {"text": [long, "a"], "text_pair": [long, "b"]})]
    )
    assert answer["is_valid"].tolist() == [False, True]

    kt.export(kt.ModelInputs(tok, is_split_into_words=True), tmp_path / "words")
    request = {"text": [["a"], ["b"]], "text_length": [2, 1]}
    (answer,) = serve(tmp_path / "words", [("serving_default", request)])
    assert (answer["is_valid"].tolist(), unpadded(answer)[1]) == ([False, True], [CLS, B, SEP])


def test_empty_batches_and_empty_texts():
    signatures = {
        n: s for n, s in meta_graph(exported("GPT-2")).signature_def.items() if n[0] != "_"
    }
    # REST reads `[]` as a vector, whatever the input's rank.
    requests = [
        (name, dict.fromkeys(signature.inputs, [])) for name, signature in signatures.items()
    ]
    *empty, blank = serve(exported("GPT-2"), [*requests, ("serving_default", {"text": [""]})])
    assert {len(tensor) for answer in empty for tensor in answer.values()} == {0}
    assert blank["attention_mask"].tolist() == [[0]]


def test_a_models_ragged_output_has_a_column_and_its_decoding_no_error(tmp_path):
    bare = word_pieces(add_special_tokens=False)
    text, ids = (
        keras.Input((), dtype="string", name="text"),
        keras.Input((2,), dtype="int32", name="ids"),
    )
    kt.export(
        keras.Model([text, ids], {"ids": bare(text), "back": kt.Detokenizer(bare)(ids)}), tmp_path
    )
    (answer,) = serve(tmp_path, [("serving_default", {"text": [""], "ids": [[A, 99]]})])
    assert (answer["ids_mask"].tolist(), answer["back"][0].decode()) == ([[0]], "a \ufffd")


def test_the_tables_are_on_the_cpu_and_a_models_constants_are_not(tmp_path):
    def large_constants(folder):
        nodes = meta_graph(folder).graph_def.node
        return [n for n in nodes if n.op == "Const" and n.attr["value"].ByteSize() > 20_000]

    assert {node.device for node in large_constants(exported("GPT-2"))} == {"/device:CPU:0"}
    module, weights = tf.Module(), tf.random.normal([10_000])
    function = tf.function(lambda x: tf.gather(weights, x), [tf.TensorSpec([None], tf.int32)])
    kt.export(module, tmp_path, signatures={"serving_default": function})
    assert [node.device for node in large_constants(tmp_path)] == [""]


# with_text_input


@pytest.mark.parametrize(
    "names",
    [
        ("token_ids", "padding_mask", "segment_ids"),
        ("input_ids", "attention_mask", "token_type_ids"),
    ],
)
def test_inputs_are_fed_by_their_names_and_padded_to_the_longest(names, tok):
    model = kt.with_text_input(echo(*names), tok, sequence_length=6, pairs=True)
    found = model({"text": tf.constant(["a", ""]), "text_pair": tf.constant(["b", ""])})
    assert [lists(found)[name] for name in names] == [
        [[CLS, A, SEP, B, SEP], [CLS, SEP, SEP, PAD, PAD]],
        [[1, 1, 1, 1, 1], [1, 1, 1, 0, 0]],
        [[0, 0, 0, 1, 1], [0, 0, 1, 0, 0]],
    ]


def test_the_length_is_the_models_or_the_tokenizers(tok, tmp_path):
    long = tf.constant(["a " * 20])
    assert kt.with_text_input(echo("ids", length=30), tok)(long)["ids"].shape == (1, 30)
    tok.save_pretrained(tmp_path)
    config = tmp_path / "tokenizer_config.json"
    config.write_text(config.read_text().replace("{", '{"model_max_length": 7,', 1))
    model = kt.with_text_input(echo("token_ids"), kt.from_pretrained(tmp_path))
    model.save(tmp_path / "model.keras")
    assert keras.saving.load_model(tmp_path / "model.keras")(long)["token_ids"].shape == (1, 7)
    with pytest.raises(ValueError, match="takes 30 ids"):
        kt.with_text_input(echo("ids", length=30), tok, sequence_length=8)
    with pytest.raises(ValueError, match="input 'pixels'.*ModelInputs"):
        kt.with_text_input(echo("token_ids", "pixels"), tok)


def test_a_whole_model_is_served_with_its_mask_and_verified(tok, tmp_path):
    kt.export(kt.with_text_input(echo("token_ids"), tok, sequence_length=64), tmp_path)
    answer, empty = serve(tmp_path, [("serving_default", {"text": t}) for t in (["a", "b c"], [])])
    assert lists(answer) == {
        "token_ids": [[CLS, A, SEP, PAD], [CLS, B, C, SEP]],
        "attention_mask": [[1, 1, 1, 0], [1, 1, 1, 1]],
    }
    assert lists(empty) == {"token_ids": [], "attention_mask": []}
    assert verify(tmp_path, reference())
    assert not verify(tmp_path, reference([*WORDS[:4], *WORDS[:3:-1]]))


def test_an_answer_of_fixed_width_may_be_split_whatever_is_inside(tok, tmp_path):
    layers = [tok, kt.MaskedEmbedding(len(WORDS), 2), keras.layers.GlobalAveragePooling1D()]
    kt.export(keras.Sequential([keras.Input((), dtype="string"), *layers]), tmp_path)
    assert batching_parameters(tmp_path)["enable_large_batch_splitting"] == "true"
    assert verify(tmp_path, reference())


def test_a_model_may_repeat_its_texts(tok, tmp_path):
    module = tf.Module()
    module.inputs = kt.ModelInputs(tok, 8, "only_first", padding="longest")

    def choices(text):
        pairs = tf.repeat(text, 2), tf.tile(["b", "c"], tf.shape(text))
        return tf.reshape(module.inputs(pairs)["input_ids"], [tf.size(text), -1])

    function = tf.function(choices, [tf.TensorSpec([None], tf.string)])
    kt.export(module, tmp_path, signatures={"serving_default": function})
    (answer,) = serve(tmp_path, [("serving_default", {"text": ["a"]})])
    assert lists(answer) == {"output_0": [[CLS, A, SEP, B, SEP, CLS, A, SEP, C, SEP]]}


# Signatures of one's own


class Generator(tf.Module):
    """Appends one id at each step of a loop, and streams."""

    def __init__(self, tok):
        self.tok, self.next_id = tok, tf.Variable(C)

    @tf.function(
        input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int32)]
    )
    def generate(self, text, steps):
        ids = self.tok(text).to_tensor()
        for _ in tf.range(tf.reduce_max(steps)):
            ids = tf.concat([ids, tf.fill([tf.shape(ids)[0], 1], self.next_id)], 1)
        return {"text": self.tok.detokenize(ids, skip_special_tokens=True)}


def test_own_signatures_get_the_checks_and_the_warm_up(tok, tmp_path):
    module, back = Generator(tok), kt.Detokenizer(word_pieces())
    specs = [
        tf.TensorSpec([None, None], tf.int32, "ids"),
        tf.TensorSpec([None], tf.int32, "emitted"),
    ]
    step = tf.function(lambda *x: dict(zip(("text", "emitted"), back.step(*x), strict=True)), specs)
    kt.export(module, tmp_path, signatures={"serving_default": module.generate, "step": step})
    generated, stepped, wrong = serve(
        tmp_path,
        [
            ("serving_default", {"text": ["a"], "steps": [2]}),
            ("step", {"ids": [[A, B, 99]], "emitted": [1]}),
            ("step", {"ids": [A], "emitted": [1]}),
        ],
    )
    assert lists(generated) == {"text": [b"a c c"]}
    assert stepped["text"].tolist() == [" b \ufffd".encode()]
    assert back.step([[A, B, A, A]], stepped["emitted"])[0].numpy().tolist() == [b" a"]
    assert "`ids`" in wrong
    assert (
        len(list(tf.data.TFRecordDataset(tmp_path / "assets.extra/tf_serving_warmup_requests")))
        == 4
    )
    assert verify(tmp_path, reference())


def test_a_keras_model_with_a_signature_of_its_own(tok, tmp_path):
    model = kt.with_text_input(echo("token_ids"), tok)
    specs = [tf.TensorSpec([None], tf.string)]
    function = tf.function(lambda text: model(text)["token_ids"][:, -1], specs)
    kt.export(model, tmp_path, signatures={"serving_default": function})
    assert lists(serve(tmp_path, [("serving_default", {"text": ["a"]})])[0]) == {"output_0": [SEP]}


@pytest.mark.parametrize(
    "function, error, cause",
    [
        (tf.function(lambda x: x), TypeError, "input_signature"),
        (
            tf.function(lambda x: x, [tf.TensorSpec([], tf.int32)]),
            ValueError,
            "first axis is the batch",
        ),
        (
            tf.function(lambda x: x[:1], [tf.TensorSpec([None], tf.int32)]),
            ValueError,
            "one row for each",
        ),
    ],
)
def test_own_signatures_that_a_server_could_not_batch(function, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        kt.export(tf.Module(), tmp_path / "1", signatures={"serving_default": function})
    assert not list(tmp_path.iterdir())
