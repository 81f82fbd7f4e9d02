"""What each release has stored opens, and gives the ids that it gave. `stored/` never changes.

The vocabulary of these files is `a b Ġ ab Ġab <pad> <s>`, with the merges `a b` and `Ġ ab`.
"""

import json
import shutil
from pathlib import Path

import keras
import pytest
import tensorflow as tf

import keras_tokenize as kt
from tests.support import small_files
from tests.support.tiny import lists

STORED = Path(__file__).parent / "stored"
A, B, SPACE, AB, SPACE_AB, PAD, START = range(7)


def test_format_1_keeps_its_split_words_without_spaces_when_stored_again():
    config = json.loads((STORED / "format_1_words.json").read_text())
    for _ in range(2):
        layer = keras.saving.deserialize_keras_object(config)
        assert lists(layer([["ab", "ab"]])["input_ids"]) == [[AB, AB]]
        config = keras.saving.serialize_keras_object(layer)
    new = kt.ModelInputs(layer.tok, is_split_into_words=True)
    assert lists(new([["ab", "ab"]])["input_ids"]) == [[SPACE_AB, SPACE_AB]]


def test_format_1_of_a_subclass_opens():
    class Noted(kt.BytePairTokenizer):
        def __init__(self, vocab, merges, note):
            super().__init__(vocab, merges)
            self.note = note

    config = json.loads((STORED / "format_1_words.json").read_text())["config"]["tok"]["config"]
    assert lists(Noted.from_config(config)("ab ab")) == [AB, SPACE_AB]


@pytest.mark.parametrize("model_type", [None, "gpt2", "bert", "llama", "qwen2"])
def test_a_folder_of_format_1_beside_any_model(model_type, tmp_path):
    shutil.copytree(STORED / "format_1_folder", tmp_path, dirs_exist_ok=True)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    tok = kt.from_pretrained(tmp_path)
    assert lists(tok("ab<s>ab")) == [SPACE_AB, START, SPACE_AB]
    assert (tok.pad_token_id, tok.vocabulary_size()) == (PAD, 7)


@pytest.mark.parametrize("model_type", ["granite", "mistral", "siglip2"])
def test_a_saved_sentencepiece_model_of_format_1_beside_any_model(model_type, tmp_path):
    settings = {
        "added_tokens_decoder": {},
        "keras_tokenize_roles": {"pad": None, "mask": None},
        "tokenizer_class": "SentencePieceBackend",
        "legacy": True,
        "split_special_tokens": True,
        "special_tokens_pattern": "none",
    }
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(settings))
    (tmp_path / "tokenizer.model").write_bytes(model := small_files.sentencepiece_model("unigram"))
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    assert kt.from_pretrained(tmp_path).spec.sentencepiece_proto == model


def test_format_2():
    """It splits special tokens, of which it knows no letter, and cuts and pads on the left."""
    model = keras.saving.load_model(STORED / "format_2.keras")
    outputs = model([tf.constant(["b ab a", "<s>a"]), tf.constant([["ab", "ab"], ["ab", ""]])])
    assert lists(outputs["text"]) == [[SPACE, A], [PAD, A]]
    assert lists(outputs["words"]) == [[SPACE_AB, SPACE_AB], [PAD, SPACE_AB]]
    assert lists(outputs["prompt"]) == [[B, A], [B, A]]
    tok = kt.from_pretrained(STORED / "format_2_folder", sequence_length=2)
    assert lists(tok(["ab", "b a<s>"])) == [[SPACE_AB, PAD], [SPACE, A]]
