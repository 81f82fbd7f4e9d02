"""The tokenizer as a Keras layer: shapes, models, tf.data, and every way to store it."""

import json
import pickle
import subprocess
import sys
from pathlib import Path
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_tokenize as kt
from keras_tokenize import limits
from tests.support.naive_bpe import naive_bpe

# `class_name` and `config` are keys that Keras looks for in a config's dicts.
TOKENS = ["a", "b", "Ġ", "ab", "Ġab", "<pad>", "<s>", "class_name", "config"]
VOCAB = {token: index for index, token in enumerate(TOKENS)}
MERGES = [("a", "b"), ("Ġ", "ab")]
TEXTS = ["ab ab", "", "ba b", "abab a"]
PAD = VOCAB["<pad>"]


def ids_of(text):
    return [VOCAB[token] for token in naive_bpe(text.replace(" ", "Ġ"), MERGES)]


IDS = [ids_of(text) for text in TEXTS]
PADDED = [(row + [PAD] * 3)[:3] for row in IDS]


@pytest.fixture(scope="module")
def ragged():
    return kt.BytePairTokenizer(VOCAB, MERGES)


@pytest.fixture(scope="module")
def dense():
    return kt.BytePairTokenizer(VOCAB, MERGES, sequence_length=3)


def run_python(code, *arguments, **environment):
    command = ["env", *(f"{k}={v}" for k, v in environment.items()), sys.executable, "-c", code]
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


@pytest.mark.parametrize(
    "convert",
    [
        list,
        tuple,
        tf.constant,
        np.array,
        lambda texts: np.array(texts, object),
        lambda texts: np.array(texts, np.dtypes.StringDType()),
        lambda texts: [text.encode() for text in texts],
    ],
)
def test_kinds_of_input(ragged, convert):
    assert ragged(convert(TEXTS)).to_list() == IDS


def test_ranks(ragged, dense):
    assert ragged(TEXTS[0]).numpy().tolist() == IDS[0]
    assert dense(TEXTS[0].encode()).numpy().tolist() == PADDED[0]
    assert ragged([TEXTS[:2], TEXTS[2:]]).to_list() == [IDS[:2], IDS[2:]]
    assert dense([[TEXTS[:2], TEXTS[2:]]]).numpy().tolist() == [[PADDED[:2], PADDED[2:]]]
    for uneven in ([TEXTS[:1], [], TEXTS[1:]], tf.ragged.constant([TEXTS[:1], [], TEXTS[1:]])):
        assert ragged(uneven).to_list() == [IDS[:1], [], IDS[1:]]
        assert dense(uneven).to_list() == [PADDED[:1], [], PADDED[1:]]


@pytest.mark.parametrize("texts", [TEXTS[0], TEXTS, [TEXTS[:2], TEXTS[2:]], [TEXTS[:1], TEXTS[1:]]])
def test_detokenize_keeps_the_shape(ragged, texts):
    decoded, expected = ragged.detokenize(ragged(texts)), tf.ragged.constant([texts])[0]
    assert decoded.shape.rank == expected.shape.rank
    assert bool(tf.reduce_all(decoded == expected))


def test_detokenize_takes_lists_and_masked_padding(ragged, dense):
    assert ragged.detokenize(IDS).numpy().tolist() == [text.encode() for text in TEXTS]
    assert dense.detokenize(dense(["ab", ""])).numpy().tolist() == [b"ab", b""]
    for unknown in (99, -1, 2**32):
        with pytest.raises(tf.errors.InvalidArgumentError, match=str(unknown)):
            ragged.detokenize([0, unknown])


def test_empty_inputs(ragged, dense):
    assert ragged([]).to_list() == []
    assert ragged("").numpy().tolist() == []
    assert dense([]).shape == (0, 3)
    assert ragged(tf.zeros([2, 0], tf.string)).to_list() == [[], []]


def test_unknown_rank(ragged, dense):
    signature = [tf.TensorSpec(None, tf.string)]
    assert tf.function(lambda x: ragged(x), input_signature=signature)(TEXTS).to_list() == IDS
    padded = tf.function(lambda x: dense(x), input_signature=signature)
    assert padded([TEXTS]).numpy().tolist() == [PADDED]
    assert padded(TEXTS[0]).numpy().tolist() == PADDED[0]


def test_dtypes_and_mask(dense):
    assert dense(TEXTS)._keras_mask.numpy().sum(1).tolist() == [min(len(row), 3) for row in IDS]
    assert kt.BytePairTokenizer(VOCAB, MERGES, dtype="int64")(TEXTS).dtype == tf.int64
    strings = kt.BytePairTokenizer(
        VOCAB, MERGES, dtype=tf.string, sequence_length=3, pad_token="<s>"
    )
    assert [token.decode() for token in strings("ab ab").numpy()] == ["ab", "Ġab", "<s>"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"dtype": "float32"}, "dtype is 'float32'"),
        ({"engine": "fast"}, "engine is 'fast'"),
        ({"sequence_length": 0}, "sequence_length is 0"),
        ({"sequence_length": 4}, "pad_token="),
        ({"pad_token": "?"}, "pad_token '\\?' is not in"),
    ],
)
def test_bad_keywords(keywords, message):
    with pytest.raises(ValueError, match=message):
        kt.BytePairTokenizer({"a": 0}, [], **keywords)


def test_numbers_are_not_texts(ragged):
    for numbers in ([1, 2], tf.range(2), np.arange(2)):
        with pytest.raises(TypeError, match="must be strings"):
            ragged(numbers)


def test_sizes_past_the_limits_are_refused(ragged):
    largest = tf.strings.reduce_join(tf.fill([limits.MAX_TEXT_BYTES >> 20], "a" * (1 << 20)))
    with pytest.raises(tf.errors.InvalidArgumentError, match="bytes in one text"):
        ragged(largest + "a")
    with pytest.raises(tf.errors.InvalidArgumentError, match="bytes in one batch"):
        ragged(tf.fill([limits.MAX_BATCH_BYTES // limits.MAX_TEXT_BYTES + 1], largest))


def test_new_shapes_do_not_retrace():
    tok = kt.BytePairTokenizer(VOCAB, MERGES)
    with mock.patch.object(tf, "function", wraps=tf.function) as traces:
        tok.detokenize(tok(TEXTS))
        assert traces.called
        traces.reset_mock()
        assert tok(TEXTS[:3]).to_list() == IDS[:3]
        assert tok([[TEXTS[0]]]).to_list() == [[IDS[0]]]
        assert tok.detokenize(tok(TEXTS[:1])).numpy().tolist() == [TEXTS[0].encode()]
        assert not traces.called


def head():
    embedding = kt.MaskedEmbedding(len(VOCAB), 4)
    return [embedding, keras.layers.Flatten(), keras.layers.Dense(1)]


def functional(*layers):
    outputs = inputs = keras.Input((), dtype="string", name="text")
    for layer in layers:
        outputs = layer(outputs)
    return keras.Model(inputs, outputs)


@pytest.mark.filterwarnings("ignore:.*does not support masking")
@pytest.mark.parametrize("assemble", [functional, lambda *layers: keras.Sequential(list(layers))])
def test_fit_and_predict_with_a_gpu_listed(dense, assemble):
    model = assemble(dense, *head())
    gpu = tf.config.PhysicalDevice("/physical_device:GPU:0", "GPU")
    with mock.patch.object(tf.config, "list_physical_devices", return_value=[gpu]):
        model.compile(keras.optimizers.Adam(0.1), "mse", jit_compile="auto")
    data = tf.data.Dataset.from_tensor_slices((TEXTS, [1.0, 0.0, 0.0, 1.0])).batch(4)
    losses = model.fit(data, epochs=10, verbose=0, shuffle=False).history["loss"]
    assert losses[-1] < losses[0]
    assert model.predict(tf.constant(TEXTS), verbose=0).shape == (4, 1)


def test_predict_gives_ragged_ids(ragged):
    assert functional(ragged).predict(tf.constant(TEXTS), batch_size=3, verbose=0).to_list() == IDS


def test_datasets_batched_or_not_and_checkpointed(ragged, tmp_path):
    texts = tf.data.Dataset.from_tensor_slices(TEXTS)
    assert [row.numpy().tolist() for row in texts.map(ragged)] == IDS
    batches = texts.batch(2).map(ragged)
    first, second = iter(batches), iter(batches)
    assert next(first).to_list() == IDS[:2]
    tf.train.Checkpoint(it=second).restore(tf.train.Checkpoint(it=first).save(tmp_path / "it"))
    assert next(second).to_list() == IDS[2:]


def test_datasets_under_jax():
    code = f"""
import tensorflow as tf, keras_tokenize as kt
texts = tf.data.Dataset.from_tensor_slices({TEXTS})
ragged = kt.BytePairTokenizer({VOCAB}, {MERGES})
dense = kt.BytePairTokenizer({VOCAB}, {MERGES}, sequence_length=3)
rows = [row.numpy().tolist() for row in texts.map(ragged)]
print([rows, next(iter(texts.batch(4).map(dense))).numpy().tolist(), ragged({TEXTS}).to_list()])
"""
    assert run_python(code, KERAS_BACKEND="jax") == [IDS, PADDED, IDS]


_READ_BACK = f"""
import pickle, sys, keras, tensorflow as tf, keras_tokenize as kt

results = []
for folder in sys.argv[1:]:
    model = keras.saving.load_model(folder + "/model.keras")
    with open(folder + "/layer.pickle", "rb") as file:
        layer = pickle.load(file)
    exported = tf.saved_model.load(folder + "/exported")
    for run in (model, keras.models.clone_model(model), layer, exported.serve):
        results.append(run(tf.constant({TEXTS})).numpy().tolist())
print(results)
"""


def test_stored_forms_open_in_a_new_process_without_the_files(tmp_path):
    vocab, merges = tmp_path / "vocab.json", tmp_path / "merges.txt"
    vocab.write_text(json.dumps(VOCAB))
    merges.write_text("\n".join(map(" ".join, MERGES)), "utf-8")
    folders = [tmp_path / "native", tmp_path / "sentencepiece"]
    for folder in folders:
        folder.mkdir()
        layer = kt.BytePairTokenizer(vocab, merges, sequence_length=3, engine=folder.name)
        model = functional(layer)
        model(tf.constant(["a private text"]))
        model.save(folder / "model.keras")
        model.export(folder / "exported", verbose=False)
        (folder / "layer.pickle").write_bytes(pickle.dumps(layer))
        assert b"private" not in (folder / "exported" / "saved_model.pb").read_bytes()
    vocab.unlink()
    merges.unlink()
    assert run_python(_READ_BACK, *folders) == [PADDED] * 8


def test_a_config_cannot_name_a_file_or_a_later_format(dense, tmp_path):
    (path := tmp_path / "vocab.json").write_text(json.dumps(VOCAB))
    config = dense.get_config()
    with pytest.raises(ValueError, match="format_version 3"):
        kt.BytePairTokenizer.from_config(config | {"format_version": 3})
    with pytest.raises(ValueError, match="stored string"):
        kt.BytePairTokenizer.from_config(config | {"spec": str(path)})
    with pytest.raises(ValueError, match="vocab"):
        kt.BytePairTokenizer.from_config(config | {"vocab": str(path)})


def test_the_file_of_format_1_opens():
    model = keras.saving.load_model(
        Path(__file__).parents[1] / "compat" / "stored" / "format_1.keras"
    )
    outputs = {name: ids.numpy().tolist() for name, ids in model(tf.constant(TEXTS)).items()}
    assert outputs["native"] == outputs["kernel"] == outputs["inputs"] == PADDED
    assert outputs["text"] == [b"ab ab", b"", b"ba ", b"abab "]
    # Stored with the ids that `tokenizers` and `sentencepiece` gave for the same vocabularies.
    expected = json.loads(
        (Path(__file__).parents[1] / "compat" / "stored" / "format_1.json").read_text()
    )
    assert {name: outputs[name] for name in expected} == expected


def test_padding_never_counts_after_tf_data(dense):
    padded = tf.data.Dataset.from_tensor_slices(["ab", "ba b"]).batch(2).map(dense)
    embedding = kt.MaskedEmbedding(len(VOCAB), 2, pad_token_id=dense.pad_token_id)
    pooled = keras.Sequential([embedding, keras.layers.GlobalAveragePooling1D()])
    means = pooled.predict(padded, verbose=0)
    np.testing.assert_allclose(means[0], embedding.embeddings.numpy()[VOCAB["ab"]])
    with pytest.raises(ValueError, match="pad_token_id="):
        kt.MaskedEmbedding(len(VOCAB), 2)(next(iter(padded)))


def test_a_subclassed_model_exports(dense, tmp_path):
    class RoundTrip(keras.Model):
        def __init__(self):
            super().__init__()
            self.tok, self.back = dense, kt.Detokenizer(dense)

        def call(self, text):
            return {"ids": self.tok(text), "text": self.back(self.tok(text))}

    model = RoundTrip()
    model(tf.constant(TEXTS))
    kt.export(model, tmp_path / "1")
    serve = tf.saved_model.load(tmp_path / "1").signatures["serving_default"]
    assert serve(text=tf.constant(TEXTS))["ids"].numpy().tolist() == PADDED
    with pytest.raises(tf.errors.OpError, match="Cast float to string"):
        tf.function(dense.tokenize)(tf.ones([2]))


def test_methods_on_symbolic_tensors(dense):
    text = keras.Input((), dtype="string")
    ids = dense.tokenize(text)
    assert keras.Model(text, ids)(tf.constant(TEXTS)).numpy().tolist() == PADDED
    with pytest.raises(TypeError, match="Detokenizer"):
        dense.detokenize(ids)
    with pytest.raises(TypeError, match="ModelInputs"):
        dense.tokenize_with_offsets(text)


def test_the_layers_around_a_tokenizer_fit_keras_habits(ragged):
    assert keras.Sequential([kt.Detokenizer(ragged)])(tf.constant([[3, 4]])) == ["ab ab"]
    pairs = tf.data.Dataset.from_tensor_slices((["ab"], ["b"])).batch(1).map(kt.ModelInputs(ragged))
    assert next(iter(pairs))["input_ids"].numpy().tolist() == [ids_of("ab") + ids_of("b")]


def test_keywords_are_fixed(ragged):
    with pytest.raises(AttributeError, match="sequence_length is fixed"):
        ragged.sequence_length = 5


def test_save_pretrained_keeps_the_chosen_pad_token(tmp_path):
    kt.BytePairTokenizer(VOCAB, MERGES, pad_token="<s>").save_pretrained(tmp_path)
    assert kt.from_pretrained(tmp_path).pad_token_id == VOCAB["<s>"]
