"""What people do with a layer unprompted gives the right result, or says why not."""

import re
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

import keras_tokenize as kt
from keras_tokenize.training.texts import texts_in
from tests.support.tiny import BANG, CLS, PAD, SEP, WORDS, A, B, C, lists, word_pieces


@pytest.fixture(scope="module")
def tok():
    return word_pieces()


def first_batch(element, layer):
    return next(iter(tf.data.Dataset.from_tensor_slices(element).batch(2).map(layer)))


# Pairs and labels


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_list_of_tuples_is_a_batch_of_pairs(count, tok):
    ids = kt.ModelInputs(tok)([("a", "b")] * count)["input_ids"]
    assert lists(ids) == [[CLS, A, SEP, B, SEP]] * count


def test_pairs_of_split_words(tok):
    layer = kt.ModelInputs(tok, is_split_into_words=True)
    assert lists(layer([(["a", "b"], ["c"])])["input_ids"]) == [[CLS, A, B, SEP, C, SEP]]
    assert lists(layer([("a", "b")])["input_ids"]) == [[CLS, A, B, SEP]]


def test_what_may_be_pairs_is_never_read_as_separate_texts(tok):
    rows = [["a", "b"], ["b", "c"]]
    for ambiguous in (rows, np.array(rows), tuple(map(tuple, rows))):
        with pytest.raises(ValueError, match="Pass pairs as a list of tuples"):
            kt.ModelInputs(tok)(ambiguous)
    assert kt.ModelInputs(tok)(tf.constant([["a", "b"]]))["input_ids"].shape == (1, 2, 3)
    for call in (tok, tok.tokenize, tok.tokenize_with_offsets):
        with pytest.raises(TypeError, match="ModelInputs"):
            call([("a", "b")])
    for element in [(["a"], ["b"]), ((["a"], ["b"]), [1])]:
        with pytest.raises(TypeError, match="ModelInputs"):
            first_batch(element, tok)


def test_labels_and_weights_pass_through(tok):
    ids, labels, weights = first_batch((["a", "b c"], [0, 1], [0.5, 2.0]), tok)
    assert lists(ids) == [[CLS, A, SEP], [CLS, B, C, SEP]]
    assert (lists(labels), lists(weights)) == ([0, 1], [0.5, 2.0])
    assert lists(first_batch((["a"], {"y": [7]}), tok)[1]["y"]) == [7]
    ids, labels = tok((["a"], np.array([3])))
    assert (lists(ids), labels.tolist()) == ([[CLS, A, SEP]], [3])


@pytest.mark.parametrize(
    "element, ids",
    [
        ((["a"], [1]), [CLS, A, SEP]),
        ((["a"], ["b"], [1]), [CLS, A, SEP, B, SEP]),
        (((["a"], ["b"]), [1]), [CLS, A, SEP, B, SEP]),
        (((["a"], ["b"]), [b"yes"]), [CLS, A, SEP, B, SEP]),
    ],
)
def test_model_inputs_pass_labels_through(element, ids, tok):
    inputs, labels = first_batch(element, kt.ModelInputs(tok))
    assert (lists(inputs["input_ids"]), lists(labels)) == ([ids], element[-1])


def test_labels_never_come_back_beside_windows(tok):
    with pytest.raises(ValueError, match="overflow_to_sample_mapping"):
        first_batch((["a b c"], [1]), kt.ModelInputs(tok, 4, stride=0))


# Decoding


@pytest.mark.parametrize("side", ["left", "right"])
def test_ids_that_lost_their_mask_decode_without_padding(side):
    tok = word_pieces(sequence_length=5, padding_side=side)
    ids = tok(["a", "a [PAD] b"])
    for rows in (ids[:], ids.numpy(), lists(ids), first_batch(["a", "a [PAD] b"], tok)):
        assert lists(tok.detokenize(rows)) == [b"[CLS] a [SEP]", b"[CLS] a [PAD] b [SEP]"]
    assert lists(tf.function(lambda ids: tok.detokenize(ids[0]))(ids)) == b"[CLS] a [SEP]"
    assert lists(tok.detokenize([PAD, A, PAD])) == b"[PAD] a [PAD]"


def test_a_template_token_that_also_pads_stays():
    tok = word_pieces(sequence_length=5, pad_token="[SEP]")
    assert lists(tok.detokenize(tok(["a"])[:1])) == [b"[CLS] a [SEP]"]


def test_padding_that_could_be_text_needs_a_mask():
    tok = word_pieces(sequence_length=3, pad_token="!", add_special_tokens=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match="Pass mask="):
        tok.detokenize([[A, BANG, BANG]])
    assert lists(tok.detokenize([[A, BANG, BANG]], mask=[[1, 1, 0]])) == [b"a!"]


def test_a_mask_also_hides_ragged_ids(tok):
    ids, mask = [[A, B], [C]], [[0, 1], [1]]
    assert lists(tok.detokenize(ids, mask=mask)) == [b"b", b"c"]
    with pytest.raises(tf.errors.InvalidArgumentError, match="same shape"):
        tok.detokenize([[A, B], [C, C]], mask=[1, 0])


def test_unknown_ids_are_skipped_on_request(tok):
    assert lists(tok.detokenize([[A, 99, -1, B], [2**40]], skip_unknown_ids=True)) == [b"a b", b""]


# Keras


def test_dtype_is_that_of_the_output(tok):
    assert (tok.dtype, word_pieces(dtype="int64").dtype) == ("int32", "int64")
    assert (kt.ModelInputs(tok).dtype, kt.Detokenizer(tok).dtype) == ("int32", "string")


def pooling_model(tok, through=lambda ids: ids):
    text = keras.Input((), dtype="string")
    vectors = kt.MaskedEmbedding(tok.vocabulary_size(), 4)(through(text))
    return keras.Model(text, keras.layers.GlobalAveragePooling1D()(vectors))


@pytest.mark.parametrize("length", [4, None])
def test_an_empty_text_gives_no_nan(length):
    bare = word_pieces(add_special_tokens=False, sequence_length=length)
    model = pooling_model(bare, bare if length else lambda t: kt.ModelInputs(bare)(t)["input_ids"])
    table = model.get_weights()[0]
    np.testing.assert_allclose(model(tf.constant(["", "a"])), table[[PAD, A]])
    np.testing.assert_allclose(model(tf.constant([""])), table[[PAD]])
    model.compile("sgd", "mse")
    model.fit(tf.constant(["", "a"]), np.ones((2, 4)), verbose=0)
    assert np.isfinite(model.get_weights()[0]).all()


def test_an_empty_ragged_row_gives_no_nan():
    bare = word_pieces(add_special_tokens=False)
    model = pooling_model(bare, bare)
    table = model.get_weights()[0]
    np.testing.assert_allclose(model(tf.constant(["", "a b"])), [[0] * 4, table[[A, B]].mean(0)])
    model.compile("sgd", "mse")
    model.fit(tf.constant(["", "a"]), np.ones((2, 4)), verbose=0)
    assert np.isfinite(model.get_weights()[0]).all()


def by_weights_file(model, other, folder):
    model.save_weights(folder / "model.weights.h5")
    other.load_weights(folder / "model.weights.h5")


def by_keras_file(model, other, folder):
    model.save(folder / "model.keras")
    other.load_weights(folder / "model.keras")


def by_checkpoint(model, other, folder):
    path = tf.train.Checkpoint(model=model).save(folder / "step")
    tf.train.Checkpoint(model=other).restore(path).assert_consumed()


@pytest.mark.parametrize("transfer", [by_weights_file, by_keras_file, by_checkpoint])
@pytest.mark.parametrize(
    "wrap", [lambda tok: tok, lambda tok: lambda t: kt.ModelInputs(tok)(t)["input_ids"]]
)
def test_weights_load_only_beside_their_vocabulary(transfer, wrap, tmp_path):
    swapped = [*WORDS[:4], *reversed(WORDS[4:])]
    toks = [word_pieces(words, sequence_length=4) for words in (WORDS, WORDS, swapped)]
    model, twin, stranger = (pooling_model(tok, wrap(tok)) for tok in toks)
    transfer(model, twin, tmp_path)
    np.testing.assert_array_equal(twin.get_weights(), model.get_weights())
    with pytest.raises(ValueError, match="another vocabulary"):
        transfer(model, stranger, tmp_path)


@keras.saving.register_keras_serializable("tests")
class Prefixed(kt.WordPieceTokenizer):
    def __init__(self, vocab, prefix, *, times=1, **keywords):
        super().__init__(vocab, add_special_tokens=False, **keywords)
        self._prefix = prefix * times

    def call(self, inputs):
        return self.tokenize(self._prefix + inputs)


@keras.saving.register_keras_serializable("tests")
class FromFolder(kt.WordPieceTokenizer):
    def __init__(self, folder, note=""):
        super().__init__((folder / "vocab.txt").read_text().split(), lowercase=True)
        self.note, self.pattern = note, re.compile("a")

    def get_config(self):
        return super().get_config() | {"note": self.note}


def test_a_subclass_keeps_its_attributes_and_needs_no_file(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(WORDS))
    prefixed = Prefixed(tmp_path / "vocab.txt", "b ", times=2, sequence_length=4)
    noted = FromFolder(tmp_path)
    noted.note = "changed later"
    (tmp_path / "vocab.txt").unlink()
    keras.Sequential([keras.Input((), dtype="string"), prefixed]).save(tmp_path / "model.keras")
    for _ in range(2):
        model = keras.saving.load_model(tmp_path / "model.keras")
        assert lists(model(tf.constant(["a"]))) == [[B, B, A, PAD]]
        model.save(tmp_path / "model.keras")
    with pytest.warns(UserWarning, match="attribute 'pattern'.*from_config"):
        copy = FromFolder.from_config(noted.get_config())
    assert (copy.note, lists(copy("A"))) == ("changed later", [CLS, A, SEP])


def test_a_saved_folder_keeps_the_keywords_that_transformers_cannot_state(tmp_path):
    options = {"split_special_tokens": True, "add_prefix_space": False}
    kt.BytePairTokenizer({"a": 0, "Ġ": 1, "<pad>": 2}, [], **options).save_pretrained(tmp_path)
    tok = kt.from_pretrained(tmp_path)
    assert {name: getattr(tok, name) for name in options} == options
    assert lists(kt.ModelInputs(tok, is_split_into_words=True)([["a"]])["input_ids"]) == [[0]]
    kt.from_pretrained(tmp_path, split_special_tokens=False).save_pretrained(tmp_path)
    assert not kt.from_pretrained(tmp_path).split_special_tokens


def test_saving_in_place_leaves_the_chat_templates_file(tok, tmp_path):
    tok.save_pretrained(tmp_path)
    for template in ("", "{{ messages }}"):
        (tmp_path / "chat_template.jinja").write_text(template)
        kt.from_pretrained(tmp_path).save_pretrained(tmp_path)
        assert [path.read_text() for path in tmp_path.glob("chat_template*")] == [template]


# adapt

TEXTS = ["the cat sat on the mat", "the dog sat on the log"] * 20


@pytest.mark.parametrize(
    "build, word", [(kt.BytePairTokenizer, "Ġsat"), (kt.WordPieceTokenizer, "sat")]
)
def test_an_untrained_tokenizer_learns_words_by_default(build, word):
    tok = build()
    tok.adapt(TEXTS, progress=False)
    assert tok.token_to_id(word) in lists(tok("a dog sat"))


def test_layers_and_models_that_have_not_run_follow_adapt(tmp_path):
    tok = kt.WordPieceTokenizer(sequence_length=4)
    inputs, back = kt.ModelInputs(tok), kt.Detokenizer(tok, skip_special_tokens=True)
    model = keras.Sequential([keras.Input((), dtype="string"), tok])
    back(inputs(["cat"])["input_ids"])
    kt.export(tok, tmp_path)
    tok.adapt(TEXTS, progress=False)
    expected = [[tok.token_to_id(token) for token in ("[CLS]", "cat", "[SEP]", "[PAD]")]]
    assert model.predict(tf.constant(["cat"]), verbose=0).tolist() == expected
    assert lists(inputs(["cat"])["input_ids"]) == expected
    assert lists(back(expected)) == [b"cat"]


def predicted(tok):
    model = keras.Sequential([keras.Input((), dtype="string"), tok])
    model.predict(tf.constant(["a"]), verbose=0)
    return model


@pytest.mark.parametrize(
    "use",
    [
        lambda tok: tf.data.Dataset.from_tensors("a").map(tok),
        lambda tok: tf.data.Dataset.from_tensors("a").map(kt.ModelInputs(tok)),
        lambda tok: tf.data.Dataset.from_tensors([1]).map(tok.detokenize),
        predicted,
    ],
)
def test_adapt_is_refused_while_a_graph_holds_the_old_vocabulary(use):
    tok = kt.WordPieceTokenizer(sequence_length=4)
    holder = use(tok)
    with pytest.raises(RuntimeError, match="old vocabulary"):
        tok.adapt(TEXTS, progress=False)
    assert holder is not None and tok.vocabulary_size() == 5


def test_adapt_works_again_once_the_dataset_is_gone():
    tok = kt.WordPieceTokenizer()
    tf.data.Dataset.from_tensors("a").map(tok)
    tok.adapt(TEXTS, progress=False)
    assert "cat" in tok.get_vocabulary()


def test_adapt_never_guesses_that_strings_are_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cat").write_text("zebra\n")
    tok = kt.WordPieceTokenizer()
    for kind in (list, set, np.array):
        with pytest.raises(ValueError, match="pathlib.Path"):
            tok.adapt(kind(["cat", "dog"]), progress=False)
    for data, word in [(iter(["cat", "dog"]), "cat"), ([Path("cat")], "zebra"), ("cat", "zebra")]:
        tok.adapt(data, 100, progress=False)
        assert {"cat", "zebra"} & set(tok.get_vocabulary()) == {word}


@pytest.mark.parametrize("line_end", ["\r", "\r\n"])
def test_adapt_reads_any_line_ends(line_end, tmp_path):
    (tmp_path / "texts").write_bytes("".join(text + line_end for text in TEXTS).encode())
    from_file, from_lines = kt.BytePairTokenizer(), kt.BytePairTokenizer()
    from_file.adapt(tmp_path / "texts", progress=False)
    from_lines.adapt([text + "\n" for text in TEXTS], progress=False)
    assert from_file.get_vocabulary() == from_lines.get_vocabulary()
    assert list(texts_in(tmp_path / "texts")) == [text + "\n" for text in TEXTS]


# Padding

LOPSIDED = ["a " * 25000] + [""] * 8000


def served(module, folder):
    kt.export(module, folder / "1")
    loaded = tf.saved_model.load(folder / "1")
    return lambda texts: loaded.signatures["serving_default"](text=tf.constant(texts))


@pytest.mark.parametrize(
    "build",
    [
        lambda tok: tok,
        kt.ModelInputs,
        lambda tok: kt.ModelInputs(tok, 16, stride=0),
        lambda tok: kt.ModelInputs(tok, 1 << 15),
        lambda tok: keras.Sequential([keras.Input((), dtype="string"), tok]),
    ],
)
def test_an_export_refuses_padding_out_of_all_proportion(build, tok, tmp_path):
    serve = served(build(tok), tmp_path)
    with pytest.raises(tf.errors.InvalidArgumentError, match="out of all proportion"):
        serve(LOPSIDED)
    assert len(next(iter(serve(LOPSIDED[:100]).values()))) == 100


def test_windows_of_both_texts_of_a_pair_are_bounded(tok):
    with pytest.raises(tf.errors.InvalidArgumentError, match="only_second"):
        kt.ModelInputs(tok, 11, stride=0)([(LOPSIDED[0], LOPSIDED[0])])


def test_many_short_texts_may_be_padded_to_a_usual_length():
    assert word_pieces(sequence_length=512)([""] * 40_000).shape == (40_000, 512)


def test_an_export_asks_for_a_pad_token_as_the_layer_does(tmp_path):
    with pytest.raises(ValueError, match="pad_token="):
        kt.export(kt.BytePairTokenizer({"a": 0}, []), tmp_path / "1")
    assert not list(tmp_path.iterdir())
