"""Real folders with one setting changed, and live objects with options, through the layers."""

import contextlib
import json
import shutil
from pathlib import Path
from unittest import mock

import huggingface_hub
import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

import keras_tokenize as kt
from keras_tokenize.formats.load import load
from tests.support import small_files
from tests.support.exports import layer
from tests.support.families import FAMILIES, folder_without_json
from tests.support.material import SHORT_TEXTS


def with_settings(name, folder, **settings):
    shutil.copytree(FAMILIES[name]().source, folder, dirs_exist_ok=True)
    path = folder / "tokenizer_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))
    return folder


def decoded(tok, ids, **options):
    return [text.decode() for text in tok.detokenize(ids, **options).numpy()]


def streamed(tok, ids):
    detokenizer, emitted, pieces = kt.Detokenizer(tok), 0, []
    for end in range(1, len(ids) + 1):
        piece, emitted = detokenizer.step(ids[:end], emitted, final=end == len(ids))
        pieces.append(piece.numpy().decode())
    return pieces


@pytest.mark.parametrize(
    "name, settings, text, ids",
    [
        ("GPT-2", {"added_tokens_decoder": {"50257": {"content": "<x>"}}}, "<x>", [50257]),
        ("RoBERTa", {"add_prefix_space": True}, "Hello", [0, 20920, 2]),
        ("BERT uncased", {"do_lower_case": False}, "Hello", [101, 100, 102]),
        ("RoBERTa", {"split_special_tokens": True}, " <mask>", [0, 28696, 43776, 15698, 2]),
        # Unlike the layer's keyword, this setting lets the model's own vocabulary give `</s>`.
        ("T5", {"split_special_tokens": True}, "</s>", [3, 1, 1]),
        (
            "Whisper",
            {"language": "de", "task": "translate"},
            "",
            [50258, 50261, 50358, 50363, 50257],
        ),
    ],
)
def test_a_setting_reaches_the_ids(name, settings, text, ids, tmp_path):
    reference = AutoTokenizer.from_pretrained(with_settings(name, tmp_path, **settings))
    tok = kt.from_pretrained(tmp_path)
    assert tok(text).numpy().tolist() == reference(text)["input_ids"] == ids
    assert tok(SHORT_TEXTS).to_list() == reference(SHORT_TEXTS)["input_ids"]
    assert load(reference).options == tok.spec.options


def test_the_pad_token_and_the_sides_come_from_a_folder_an_object_or_keywords(tmp_path):
    sides = {"padding_side": "left", "truncation_side": "left"}
    reference = AutoTokenizer.from_pretrained(
        with_settings("GPT-2", tmp_path, pad_token="[PAD]", **sides)
    )
    texts = ["one two three four five", "six"]
    expected = reference(texts, padding="max_length", truncation=True, max_length=3)["input_ids"]
    assert expected[1][0] == 50257
    tok = kt.from_pretrained(tmp_path, sequence_length=3)
    assert tok(texts).numpy().tolist() == expected
    assert kt.ModelInputs(tok)(texts)["input_ids"].numpy().tolist() == expected
    assert load(reference) == tok.spec

    reference.padding_side = reference.truncation_side = "right"
    expected = reference(texts, padding="max_length", truncation=True, max_length=3)["input_ids"]
    tok = kt.from_pretrained(tmp_path, sequence_length=3, **dict.fromkeys(sides, "right"))
    assert tok(texts).numpy().tolist() == expected


def test_the_keyword_overrules_a_source_that_splits_special_tokens():
    reference = tokenizers.Tokenizer.from_str(FAMILIES["Trained WordPiece"]().reference.to_str())
    whole = reference.encode("a [MASK]").ids
    reference.encode_special_tokens = True
    assert (
        kt.from_pretrained(reference)("a [MASK]").numpy().tolist()
        == reference.encode("a [MASK]").ids
    )
    assert (
        kt.from_pretrained(reference, split_special_tokens=False)("a [MASK]").numpy().tolist()
        == whole
    )


def test_legacy_false_on_llama_2s_pipeline(tmp_path):
    shutil.copy(Path(FAMILIES["Llama 2"]().source, "tokenizer.json"), tmp_path)
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": False}
    (tmp_path / "tokenizer_config.json").write_text(json.dumps(config))
    tok, reference = kt.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    texts = [text for text in [*SHORT_TEXTS, "a<s>b </s> c"] if not text.startswith((" ", "▁"))]
    assert tok(texts).to_list() == reference(texts)["input_ids"]
    spaced = [" a", "  a b", "▁a", " "]
    assert tok(spaced).to_list() == FAMILIES["Llama 2"]().ids(spaced)


def test_clip_decodes_and_streams_words_with_spaces_between_them():
    tok, reference = layer("CLIP"), AutoTokenizer.from_pretrained(FAMILIES["CLIP"]().source)
    ids = reference(SHORT_TEXTS)["input_ids"]
    for skips in (False, True):
        expected = reference.batch_decode(ids, skip_special_tokens=skips)
        assert decoded(tok, ids, skip_special_tokens=skips) == expected
    assert (
        load(folder_without_json("CLIP")).decoders == load(reference).decoders == tok.spec.decoders
    )
    ids = reference("hello big world", add_special_tokens=False)["input_ids"]
    assert streamed(tok, ids) == ["hello", " big", " world"]


@pytest.fixture(scope="module")
def cleaning(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cleaning")
    words = [
        "[UNK]",
        ".",
        ",",
        "'",
        "n",
        "n't",
        "'m",
        "s",
        "'s",
        "re",
        "v",
        "##e",
        "##t",
        "##'",
        "a",
    ]
    backend = tokenizers.Tokenizer(tokenizers.models.WordPiece({w: i for i, w in enumerate(words)}))
    backend.decoder = tokenizers.decoders.WordPiece(cleanup=False)
    backend.save(str(folder / "tokenizer.json"))
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "clean_up_tokenization_spaces": True}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    return kt.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


@given(ids=st.lists(st.integers(1, 14), min_size=1, max_size=12))
def test_spaces_are_cleaned_up_when_decoding_and_streaming(ids, cleaning):
    tok, reference = cleaning
    assert decoded(tok, [ids]) == ["".join(streamed(tok, ids))] == [reference.decode(ids)]


@pytest.mark.parametrize("name", ["RoBERTa", "GPT-2"])
def test_split_words_get_their_spaces(name):
    reference = AutoTokenizer.from_pretrained(FAMILIES[name]().source, add_prefix_space=True)
    reference.pad_token = reference.pad_token or reference.eos_token
    rows = [["Tea", "is", "hot"], ["naïve", "<mask>", " spaced", "a<s>b", "", "中文"]]
    expected = reference(rows, is_split_into_words=True, padding=True, return_offsets_mapping=True)
    outputs = ("input_ids", "offset_mapping", "word_ids")
    found = kt.ModelInputs(layer(name), is_split_into_words=True, outputs=outputs)(rows)
    assert found["input_ids"].numpy().tolist() == expected["input_ids"]
    assert found["offset_mapping"].numpy().tolist() == json.loads(
        json.dumps(expected["offset_mapping"])
    )
    words = [[-1 if word is None else word for word in expected.word_ids(n)] for n in range(2)]
    assert found["word_ids"].numpy().tolist() == words


def test_split_words_go_without_spaces_only_on_request():
    words = [["Tea", "is", "hot"]]
    for tok, ids in [
        (layer("RoBERTa"), [0, 16577, 16, 2131, 2]),
        (layer("RoBERTa", add_prefix_space=False), [0, 45866, 354, 10120, 2]),
    ]:
        inputs = kt.ModelInputs(tok, is_split_into_words=True)
        copy = kt.ModelInputs.from_config(inputs.get_config())
        assert inputs(words)["input_ids"].numpy().tolist() == [ids]
        assert copy(words)["input_ids"].numpy().tolist() == [ids]
    assert layer("RoBERTa")("Tea").numpy().tolist() == [0, 45866, 2]


_PLAIN_TEXTS = ["Hello big world, 12 times.", "naïve 中文"]


@pytest.mark.parametrize("name", ["SmolLM2", "Trained WordPiece"])
def test_a_prefix_space_is_one_space_before_the_text(name):
    expected = FAMILIES[name]().ids(f" {text}" for text in _PLAIN_TEXTS)
    assert layer(name, add_prefix_space=True)(_PLAIN_TEXTS).to_list() == expected


@pytest.mark.parametrize("name", ["T5", "Llama 2", "Mistral", "Mistral .model"])
def test_without_a_prefix_space_the_text_has_to_bring_its_own(name):
    tok = layer(name, add_prefix_space=False)
    expected = FAMILIES[name]().ids(_PLAIN_TEXTS)
    assert tok([f" {text}" for text in _PLAIN_TEXTS]).to_list() == expected
    assert tok(_PLAIN_TEXTS).to_list() != expected
    again = kt.Tokenizer(tok.spec, add_prefix_space=True)
    assert again(_PLAIN_TEXTS).to_list() == expected


@pytest.mark.parametrize("add_bos, add_eos", [(True, True), (False, True), (True, False)])
def test_a_live_processor_keeps_its_options(add_bos, add_eos):
    processor = sentencepiece.SentencePieceProcessor(
        model_proto=small_files.sentencepiece_model("bpe"), add_bos=add_bos, add_eos=add_eos
    )
    assert kt.from_pretrained(processor)(SHORT_TEXTS).to_list() == processor.encode(SHORT_TEXTS)


@pytest.mark.parametrize("option", ["enable_sampling", "reverse"])
def test_a_live_processor_whose_ids_cannot_be_given_is_refused(option):
    proto = small_files.sentencepiece_model("unigram")
    with pytest.raises(ValueError, match=f"SentencePieceProcessor: {option} is True"):
        kt.from_pretrained(
            sentencepiece.SentencePieceProcessor(model_proto=proto, **{option: True})
        )


def test_a_bare_model_numbers_words_as_its_tokenizer_json_does():
    family = FAMILIES["T5"]()
    tok = kt.SentencePieceTokenizer(Path(family.source, "spiece.model"), add_eos=True)
    found = kt.ModelInputs(tok, outputs=("input_ids", "word_ids", "attention_mask"))(SHORT_TEXTS)
    compared = 0
    for theirs, ids, words, mask in zip(
        family.reference.encode_batch(SHORT_TEXTS),
        *(v.numpy() for v in found.values()),
        strict=True,
    ):
        # The two files differ on some texts, such as those that hold a special token.
        if ids[mask > 0].tolist() == theirs.ids and 1 not in theirs.ids[:-1]:
            assert words[mask > 0].tolist() == [-1 if w is None else w for w in theirs.word_ids]
            compared += 1
    assert compared > 0.8 * len(SHORT_TEXTS)


def test_the_chat_template_and_the_models_length_are_saved(tmp_path):
    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tok, reference = kt.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    assert tok.model_max_length == reference.model_max_length
    (tmp_path / "chat_template.jinja").write_text("an earlier model's")
    kt.Tokenizer.from_config(tok.get_config()).save_pretrained(tmp_path)
    saved, chat = AutoTokenizer.from_pretrained(tmp_path), [{"role": "user", "content": "Hi"}]
    assert saved.apply_chat_template(chat) == reference.apply_chat_template(chat)
    assert saved.model_max_length == reference.model_max_length


@contextlib.contextmanager
def offline():
    # Before release 1, the client reads the setting only when it makes a session.
    reset_sessions = getattr(huggingface_hub.utils, "reset_sessions", lambda: None)
    with mock.patch.object(huggingface_hub.constants, "HF_HUB_OFFLINE", True):
        reset_sessions()
        try:
            yield
        finally:
            reset_sessions()


@pytest.mark.parametrize("cached", [["vocab.txt"], ["tokenizer.json"]])
def test_a_cache_that_may_lack_a_config_is_refused_offline(cached, tmp_path, monkeypatch):
    name = "google-bert/bert-base-cased"
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    for file in ("config.json", *cached):
        huggingface_hub.hf_hub_download(name, file)
    with offline(), pytest.raises(OSError, match="whether this model has a tokenizer.*online"):
        load(name)
    online = load(name)
    with offline():
        assert load(name) == online
    assert not online.normalizers[0].lowercase
