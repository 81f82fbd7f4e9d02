"""Each refusal says what the file is, and following its advice gives the reference's ids."""

import gzip
import json
import os
import pickle
import re
import shutil
import sys
import zipfile

import keras
import pytest
import sentencepiece
import tensorflow as tf
import tokenizers
from transformers import AutoTokenizer

import keras_tokenize as kt
from keras_tokenize.formats import tokenizer_json
from keras_tokenize.formats.folders import CONFIGS
from keras_tokenize.formats.load import load
from keras_tokenize.limits import MAX_FILE_BYTES
from tests.support import families, python_classes, small_files
from tests.support.tiny import lists

TEXTS = ["The statement is true.", "Él said: HELLO"]


def refusal(source, **options):
    """The message, which must start with a path that exists."""
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        load(source, **options)
    message = str(caught.value)
    assert os.path.exists(message.partition(": ")[0]), message
    return message


def written(folder, kind=None, **documents):
    folder.mkdir(exist_ok=True, parents=True)
    if kind:
        small_files.write_vocabulary_files(folder, kind)
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


def ids_by_tokenizers(tokenizer):
    """Quicker than a layer, for tests that are about loading."""
    rebuilt = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(tokenizer)))
    return [encoding.ids for encoding in rebuilt.encode_batch(TEXTS)]


def assert_loads_as_auto_tokenizer(folder):
    assert ids_by_tokenizers(load(folder)) == AutoTokenizer.from_pretrained(folder)(TEXTS).input_ids


@pytest.mark.parametrize(
    "find",
    [
        *(
            pytest.param(python_classes.FOLDERS[name], id=name)
            for name in ("Marian", "M2M100", "ESM", "wav2vec2")
        ),
        *(
            pytest.param(lambda name=name: families.folder_without_json(name), id=name)
            for name in ("GPT-1", "CLIP", "MPNet")
        ),
    ],
)
def test_files_that_lost_their_configs_get_the_name_of_their_class(find, tmp_path):
    folder = shutil.copytree(find(), tmp_path / "bare", ignore=lambda *_: CONFIGS)
    (folder / "tokenizer_config.json").write_text(re.search(r"\{.*\}", refusal(folder))[0])
    got, expected = load(folder), load(find())
    assert (got.model, got.dictionary) == (expected.model, expected.dictionary)
    assert (got.normalizers, got.post_processors) == (
        expected.normalizers,
        expected.post_processors,
    )


@pytest.mark.parametrize("name", ["BERT uncased", "BERT cased"])
def test_a_bare_vocab_txt_gets_its_constructor_and_settings(name, tmp_path):
    path = shutil.copy(families.folder_without_json(name) / "vocab.txt", tmp_path)
    as_json = written(tmp_path / "other", ids=families.FAMILIES[name]().reference.get_vocab())
    for source, file in [(tmp_path, path), (path, path), (as_json / "ids.json",) * 2]:
        lowercase = re.search(r"WordPieceTokenizer\(path, lowercase=(\w+)\)", refusal(source))[1]
        tok = kt.WordPieceTokenizer(file, lowercase=lowercase == "True")
        assert ids_by_tokenizers(tok.spec) == families.FAMILIES[name]().ids(TEXTS)


def test_settings_without_a_class(tmp_path):
    folder = written(tmp_path, "bytes", tokenizer_config={"add_prefix_space": True})
    settings = json.loads(re.search(r"\{.*\}", refusal(folder))[0])
    assert_loads_as_auto_tokenizer(
        written(folder, tokenizer_config={"add_prefix_space": True, **settings})
    )


def test_one_spm_loads_and_several_ask_for_one(tmp_path):
    model = small_files.sentencepiece_model("unigram")
    (tmp_path / "a.spm").write_bytes(model)
    expected = sentencepiece.SentencePieceProcessor(model_proto=model).encode(TEXTS)
    assert lists(kt.from_pretrained(tmp_path)(TEXTS)) == expected
    (tmp_path / "b.spm").write_bytes(small_files.sentencepiece_model("bpe"))
    named = re.search(r"such as '(.*)'", refusal(tmp_path))[1]
    assert load(tmp_path / named).sentencepiece_proto == model
    written(tmp_path, tokenizer_config={"tokenizer_class": "T5Tokenizer"})
    assert "has no spiece.model" in refusal(tmp_path)
    (tmp_path / "spiece.model").write_bytes(model)
    assert_loads_as_auto_tokenizer(tmp_path)


def test_one_file_of_a_folder_asks_for_the_folder(tmp_path):
    folder = written(tmp_path, "bytes", tokenizer_config={"tokenizer_class": "GPT2Tokenizer"})
    for name, what in [("vocab.json", "vocabulary"), ("merges.txt", "merges")]:
        assert re.search(f"{what}.*BytePairTokenizer", refusal(folder / name))
    assert "pass its folder" in refusal(folder / "tokenizer_config.json")
    assert_loads_as_auto_tokenizer(folder)
    tok = kt.BytePairTokenizer(folder / "vocab.json", folder / "merges.txt")
    assert ids_by_tokenizers(tok.spec) == ids_by_tokenizers(load(folder))


def test_a_tokenizer_in_a_subfolder(tmp_path):
    inner = written(tmp_path / "tokenizer", "bytes")
    name = re.search(r'subfolder="(.*)"', refusal(tmp_path))[1]
    assert load(tmp_path, subfolder=name) == load(inner)


def test_the_listing_beside_a_trained_model(tmp_path):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(small_files.TEXTS),
        model_prefix=tmp_path / "m",
        vocab_size=200,
        minloglevel=2,
    )
    assert "ends in .model" in refusal(tmp_path / "m.vocab")
    assert len(load(tmp_path / "m.model").vocab) == 200


@pytest.mark.parametrize("size", [100, MAX_FILE_BYTES + 1])
def test_gguf(size, tmp_path):
    with open(path := tmp_path / "model.gguf", "wb") as file:
        file.write(b"GGUF\3\0\0\0")
        file.truncate(size)
    messages = {refusal(path), refusal(tmp_path)}
    (message,) = messages | {refusal(written(tmp_path, config={"model_type": "llama"}))}
    assert re.search("model.gguf: .*GGUF format.*converted from", message)
    assert_loads_as_auto_tokenizer(written(tmp_path, "bpe"))


def stand_in_for_the_hub(monkeypatch, snapshot, paths):
    import huggingface_hub

    listed = huggingface_hub.ModelInfo(id="some/name", siblings=[{"rfilename": p} for p in paths])
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *_, **__: str(snapshot))
    monkeypatch.setattr(huggingface_hub, "model_info", lambda *_, **__: listed)


def test_a_hub_repository_that_holds_only_gguf(tmp_path, monkeypatch):
    stand_in_for_the_hub(monkeypatch, tmp_path, ["q4.gguf"])
    with pytest.raises(ValueError, match=r"some/name: .*GGUF format"):
        load("some/name")


def test_a_hub_repository_whose_tokenizer_is_in_a_subfolder(tmp_path, monkeypatch):
    snapshot = written(tmp_path / "snapshots/commit")
    paths = [f"{name}/tokenizer_config.json" for name in ("other", "tokenizer", "tokenizer_2")]
    stand_in_for_the_hub(monkeypatch, snapshot, ["model_index.json", *paths])
    with pytest.raises(ValueError, match=r"^some/name: .*Pass subfolder='tokenizer'"):
        load("some/name")
    with pytest.raises(FileNotFoundError, match=r"no subfolder 'tok'. Pass subfolder='tokenizer'"):
        load("some/name", subfolder="tok")
    with pytest.raises(OSError, match="load it once online"):
        load("some/name", subfolder="tokenizer", local_files_only=True)
    settings = {"tokenizer_class": "GPT2Tokenizer"}
    inner = written(snapshot / "tokenizer", "bytes", tokenizer_config=settings)
    assert load("some/name", subfolder="tokenizer") == load(inner)


@pytest.mark.parametrize("encode", [str, json.dumps])
def test_keras_legacy_json(encode, tmp_path):
    legacy = tf.keras.preprocessing.text.Tokenizer()
    legacy.fit_on_texts(TEXTS)
    (path := tmp_path / "tokenizer.json").write_text(encode(legacy.to_json()))
    for source in (path, tmp_path):
        assert re.search("Keras's legacy.*tokenizer_from_json.*adapt", refusal(source))
    text = path.read_text() if encode is str else json.loads(path.read_text())
    loaded = tf.keras.preprocessing.text.tokenizer_from_json(text)
    assert loaded.texts_to_sequences(TEXTS) == legacy.texts_to_sequences(TEXTS)
    trained = kt.WordPieceTokenizer(lowercase=True)
    trained.adapt(TEXTS * 3, progress=False)
    assert "statement" in trained.get_vocabulary()


def test_a_kerashub_preset(tmp_path):
    config = {"module": "keras_hub.src.models.t5.t5_tokenizer", "class_name": "T5Tokenizer"}
    path = written(tmp_path / "assets/tokenizer") / "vocabulary.spm"
    path.write_bytes(small_files.sentencepiece_model("unigram"))
    assert re.search("KerasHub.*assets/tokenizer", refusal(written(tmp_path, tokenizer=config)))
    assert kt.SentencePieceTokenizer(path).spec.sentencepiece_proto == path.read_bytes()


def test_a_packed_tokenizer(tmp_path):
    reference = families.FAMILIES["Word-level"]().reference
    data, path = reference.to_str().encode(), tmp_path / "tokenizer"
    for packed, what, unpack in [
        (pickle.dumps(reference), "pickle", pickle.loads),
        (gzip.compress(data), "gzip", lambda packed: written_as(path, gzip.decompress(packed))),
    ]:
        assert what in refusal(written_as(path, packed))
        assert load(unpack(packed)).model == load(reference).model
    assert "web page" in refusal(written_as(path, b"\n<!DOCTYPE html>\n<html>"))

    tok, text = kt.from_pretrained(reference), keras.Input((), dtype="string")
    keras.Model(text, tok(text)).save(path := tmp_path / "model.keras")
    assert zipfile.is_zipfile(path) and "load_model" in refusal(path)
    assert keras.saving.load_model(path).layers[-1].spec == tok.spec


def written_as(path, data):
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("has_json", [False, True])
def test_a_tokenizer_that_runs_in_python(has_json, tmp_path):
    settings = {"tokenizer_class": "BertJapaneseTokenizer", "word_tokenizer_type": "mecab"}
    folder = written(tmp_path, "words", tokenizer_config=settings)
    if has_json:
        alone = tokenizers.BertWordPieceTokenizer(str(folder / "vocab.txt"))
        alone.save(str(folder / "tokenizer.json"))
        assert load(folder / "tokenizer.json") == load(alone)
    message = refusal(folder)
    assert re.search("MeCab.*AutoTokenizer outside the graph", message)
    assert ("tokenizer.json" in message) == has_json
    written(folder, tokenizer_config={"tokenizer_class": "ProphetNetTokenizer"})
    (folder / "vocab.txt").rename(folder / "prophetnet.tokenizer")
    assert re.search("Python code.*AutoTokenizer outside the graph", refusal(folder))
    reference = AutoTokenizer.from_pretrained(folder)
    with pytest.raises(ValueError, match=r"^ProphetNetTokenizer: tokenizer_class is"):
        load(reference)
    assert reference("the", add_special_tokens=False).input_ids == [
        small_files.word_pieces().index("the")
    ]


def test_a_models_own_code_is_never_run(tmp_path):
    auto_map = {"AutoTokenizer": [None, "own.Own"]}
    folder = written(tmp_path / "model", "words")
    (folder / "own.py").write_text(
        f"open({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "from transformers import BertTokenizer\n"
        "class Own(BertTokenizer): pass\n"
    )
    for name in ("FunnelTokenizer", "Own"):
        written(folder, tokenizer_config={"tokenizer_class": name, "auto_map": auto_map})
        assert "trust_remote_code=True" in refusal(folder)
    assert not (tmp_path / "ran").exists()
    reference = AutoTokenizer.from_pretrained(folder, trust_remote_code=True)
    assert ids_by_tokenizers(load(reference)) == reference(TEXTS).input_ids


def test_another_class_asks_for_transformers(tmp_path, monkeypatch):
    folder = written(tmp_path, "unigram", config={"model_type": "big_bird"})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "transformers", None)
        assert re.search("config.json: model_type.*pip install transformers", refusal(folder))
    assert_loads_as_auto_tokenizer(folder)


@pytest.mark.parametrize(
    "kind, settings, message",
    [
        ("unigram", {"tokenizer_class": "MadeUpTokenizer"}, "has no such tokenizer"),
        ("words", {"tokenizer_class": "BigBirdTokenizer"}, "has no spiece.model|cannot load"),
        ("unigram", {"tokenizer_class": "DebertaTokenizer"}, "has no vocab.json|cannot load"),
        ("bpe", {"tokenizer_class": "SeamlessM4TTokenizer"}, "src_lang is None"),
        ("bytes", {"tokenizer_class": "FunnelTokenizer"}, "has no vocab.txt"),
    ],
)
def test_transformers_may_not_guess(kind, settings, message, tmp_path):
    assert re.search(message, refusal(written(tmp_path, kind, tokenizer_config=settings)))


@pytest.mark.parametrize("name", ["QWenTokenizer", "PreTrainedTokenizerFast"])
def test_a_rank_file_in_a_folder_is_not_left_to_transformers(name, tmp_path):
    folder = written(tmp_path, tokenizer_config={"tokenizer_class": name})
    (folder / "qwen.tiktoken").write_text("IQ== 0\nIg== 1\n")
    assert re.search("qwen.tiktoken: .*TiktokenTokenizer", refusal(folder))


def test_a_missing_setting_names_the_folder_if_it_has_no_config(tmp_path):
    folder = written(tmp_path, "unigram", config={"model_type": "mbart"})
    assert "tgt_lang" in refusal(folder, target=True)
    tokenizer = load(written(folder, tokenizer_config={"tgt_lang": "de_DE"}), target=True)
    reference = AutoTokenizer.from_pretrained(folder)
    assert ids_by_tokenizers(tokenizer) == reference(text_target=TEXTS).input_ids


@pytest.mark.parametrize("kind", ["folder", "folder with a tokenizer.json", "object"])
def test_a_saved_source_side_is_not_taken_for_the_target(kind, tmp_path):
    settings = {"tokenizer_class": "MBart50Tokenizer", "src_lang": "en_XX", "tgt_lang": "de_DE"}
    folder = written(tmp_path / "model", "unigram", tokenizer_config=settings)
    reference = AutoTokenizer.from_pretrained(folder)
    if kind == "folder with a tokenizer.json":
        reference.save_pretrained(folder)
    source, saved = reference if kind == "object" else folder, tmp_path / "saved"
    kt.from_pretrained(source).save_pretrained(saved)
    assert "model's own folder" in refusal(saved, target=True)
    kt.from_pretrained(source, target=True).save_pretrained(saved)
    for target in (False, True):
        got = ids_by_tokenizers(load(saved, target=target))
        assert got == reference(text_target=TEXTS).input_ids
