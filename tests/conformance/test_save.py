"""A spec as a string in a layer's config, and as files for `transformers`."""

import base64
import json
import math
import os
import random
import zlib
from dataclasses import replace
from unittest import mock

import pytest
import sentencepiece
import tokenizers
from transformers import AutoTokenizer

from keras_tokenize import spec
from keras_tokenize.formats import spec_string
from keras_tokenize.formats.load import load
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.transformers.save import save_pretrained
from keras_tokenize.formats.vocab_files import byte_pair_spec, word_piece_spec
from tests.support import small_files
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS

TEXTS = [text for text in HARD_TEXTS if len(text) < 300] + ["a <mask> <s>b<|endoftext|> [SEP] ()"]
_QUICK = ["SmolLM2", "MPNet", "XLNet", "Llama 2", "Word-level", "Trained Unigram", "Mistral .model"]
_QUICK += ["Nmt", "UnicodeScripts", "FixedLength", "ByteLevel normalizer", "Trained word .model"]


@pytest.mark.parametrize(
    "name", [n if n in _QUICK else pytest.param(n, marks=pytest.mark.exhaustive) for n in FAMILIES]
)
def test_families_survive_storing_and_saving(name, tmp_path):
    family = FAMILIES[name]()
    tokenizer = load(family.source)
    assert spec_string.load_spec(spec_string.dump_spec(tokenizer)) == tokenizer
    save_pretrained(tokenizer, tmp_path)
    saved = load(tmp_path)
    if name == "mBART":  # Its scores come from a `.model`, and JSON cannot hold every last bit.
        scores = tokenizer.model.scores
        assert all(
            abs(a - b) <= math.ulp(b) for a, b in zip(saved.model.scores, scores, strict=True)
        )
        saved = replace(saved, model=replace(saved.model, scores=scores))
    assert saved == tokenizer
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(TEXTS)["input_ids"] == family.ids(TEXTS)
    assert small_files.roles_of(theirs) == tokenizer.roles


def test_roles_do_not_turn_ordinary_text_into_special_tokens(tmp_path):
    vocab, merges = small_files.byte_pairs()
    tokenizer = byte_pair_spec(vocab, merges, ["<pad>"])
    save_pretrained(tokenizer, tmp_path)
    reference = tokenizers.ByteLevelBPETokenizer(vocab, merges)
    reference.add_special_tokens(["<pad>"])
    theirs = AutoTokenizer.from_pretrained(tmp_path)
    assert theirs(TEXTS)["input_ids"] == [
        encoding.ids for encoding in reference.encode_batch(TEXTS)
    ]
    assert theirs.pad_token_id == vocab["<pad>"]
    assert load(tmp_path).roles == spec.Roles(pad=1, start=0, end=2, unk=3)


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
@pytest.mark.parametrize("add_bos", [False, True])
@pytest.mark.parametrize("add_eos", [False, True])
def test_sentencepiece_models_keep_their_ids(kind, add_bos, add_eos, tmp_path):
    proto = small_files.sentencepiece_model(kind)
    tokenizer = sentencepiece_spec(proto, add_bos, add_eos)
    assert spec_string.load_spec(spec_string.dump_spec(tokenizer)) == tokenizer
    save_pretrained(tokenizer, tmp_path)
    assert load(tmp_path) == tokenizer
    reference = sentencepiece.SentencePieceProcessor(model_proto=proto)
    expected = reference.encode(TEXTS, add_bos=add_bos, add_eos=add_eos)
    assert AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"] == expected


def test_earlier_files_in_the_folder_neither_win_nor_get_lost(tmp_path):
    small_files.write_vocabulary_files(tmp_path, "bytes")
    earlier = {
        "config": {"model_type": "gpt2"},
        "tokenizer_config": {"chat_template": "{{ x }}", "pad_token": "<old>"},
        "special_tokens_map": {"pad_token": "<old>"},
        "added_tokens": {"<old>": 500},
    }
    for name, contents in earlier.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(contents))
    word_pieces = word_piece_spec(small_files.word_pieces())
    pieces = sentencepiece_spec(small_files.sentencepiece_model("unigram"))
    for tokenizer in (word_pieces, pieces):
        save_pretrained(tokenizer, tmp_path)
        theirs = AutoTokenizer.from_pretrained(tmp_path)
        named = theirs.special_tokens_map
        kept = spec.Options(carried={"chat_template": "{{ x }}", "named_tokens": named})
        assert load(tmp_path) == replace(tokenizer, options=kept)
        assert (theirs.get_vocab(), theirs.chat_template) == (tokenizer.vocab, "{{ x }}")
    assert load(tmp_path / "tokenizer.json.old") == word_pieces


def test_a_config_that_would_convert_a_sentencepiece_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "mistral"}')
    with pytest.raises(ValueError, match="config.json: model_type is 'mistral'"):
        save_pretrained(sentencepiece_spec(small_files.sentencepiece_model("bpe")), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["config.json"]


def test_a_config_that_would_rebuild_another_pipeline_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "qwen2"}')
    with pytest.raises(ValueError, match="config.json: model_type is 'qwen2'"):
        save_pretrained(word_piece_spec(None), tmp_path)
    qwen = load(FAMILIES["Qwen"]().source)
    save_pretrained(qwen, tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"] == FAMILIES["Qwen"]().ids(
        TEXTS
    )


@pytest.mark.parametrize("kind", ["json", "model"])
@pytest.mark.parametrize("renames", [0, 1, 2])
def test_an_interrupted_save_never_loads_with_other_ids(kind, renames, tmp_path, monkeypatch):
    old = byte_pair_spec(*small_files.byte_pairs(), ["<pad>", "<extra>"])
    new = word_piece_spec(small_files.word_pieces())
    new = new if kind == "json" else sentencepiece_spec(small_files.sentencepiece_model("bpe"))
    save_pretrained(old, tmp_path)
    steps = [os.replace] * renames + [mock.Mock(side_effect=KeyboardInterrupt)]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", lambda *paths: steps.pop(0)(*paths))
        save_pretrained(new, tmp_path)
    if not renames:
        assert load(tmp_path) == old
    else:
        with pytest.raises(ValueError, match="interrupted"):
            load(tmp_path)
        with pytest.raises(ValueError):
            AutoTokenizer.from_pretrained(tmp_path)
    save_pretrained(new, tmp_path)
    assert load(tmp_path) == new


def test_saving_does_not_write_through_a_link(tmp_path):
    (tmp_path / "blob").write_text("shared")
    (tmp_path / "tokenizer.json").symlink_to(tmp_path / "blob")
    save_pretrained(word_piece_spec(None), tmp_path)
    assert (tmp_path / "blob").read_text() == "shared"


def test_tokenizers_reads_saved_scores_to_the_last_bit(tmp_path):
    pick = random.Random(0)
    scores = [float(f"{-pick.uniform(0, 20):.7g}") for _ in range(500)]
    scores += load(FAMILIES["T5"]().source).model.scores[:3000]
    model = spec.Unigram(tuple(f"p{i}" for i in range(len(scores))), tuple(scores), unk_id=0)
    save_pretrained(spec.TokenizerSpec(model), tmp_path)
    read = json.loads(tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).to_str())
    assert [score for _, score in read["model"]["vocab"]] == scores


def test_storing_keeps_what_tokenizer_json_cannot_say():
    plain = byte_pair_spec(*small_files.byte_pairs())
    tokenizer = replace(
        plain,
        model=replace(plain.model, ranks=tuple(i // 2 for i in range(len(plain.model.merges)))),
        roles=spec.Roles(pad=7, padding_side="left"),
        reserved_ids=frozenset({1, 2}),
    )
    assert spec_string.load_spec(spec_string.dump_spec(tokenizer)) == tokenizer


def test_a_stored_string_names_no_path(tmp_path):
    small_files.write_vocabulary_files(tmp_path, "words")
    path = tmp_path / "vocab.txt"
    header = zlib.decompress(base64.b64decode(spec_string.dump_spec(word_piece_spec(path))))
    assert tmp_path.name.encode() not in header
    document = json.loads(header)
    document["tokenizer"]["model"]["vocab"] = str(path)
    for data in (json.dumps(document), f"{json.dumps(document)}\n{path}"):
        with pytest.raises(ValueError, match="saved model"):
            spec_string.load_spec(base64.b64encode(zlib.compress(data.encode())).decode())


def test_inflating_stops_at_the_limit(monkeypatch):
    monkeypatch.setattr(spec_string, "MAX_FILE_BYTES", 1 << 20)
    with pytest.raises(ValueError, match="limit of 1 MiB"):
        spec_string.load_spec(base64.b64encode(zlib.compress(b" " * (2 << 20))).decode())
