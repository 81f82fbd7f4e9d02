"""Folders without a `tokenizer.json`, against `transformers.AutoTokenizer`."""

import json
from dataclasses import asdict

import pytest
import tokenizers
from transformers import AutoTokenizer
from transformers.models.auto import tokenization_auto
from transformers.models.whisper import tokenization_whisper

from keras_tokenize import spec
from keras_tokenize.formats import tokenizer_json
from keras_tokenize.formats.load import load
from keras_tokenize.formats.sentencepiece_schema import ModelProto
from keras_tokenize.formats.transformers import tokenizer_classes
from keras_tokenize.formats.transformers.class_templates import WHISPER_LANGUAGE_OFFSETS
from tests.support import families, small_files
from tests.support.auto_tokenizer import describe_in_release_4
from tests.support.material import HARD_TEXTS

TEXTS = [text for text in HARD_TEXTS if len(text) < 300]
TEXTS += ["a <mask> b [MASK] <s> c</s> <unk><pad> <extra_id_0> <new> x<|endoftext|>", "  <s>  a"]


def assert_like_auto_tokenizer(folder):
    ours, reference = load(folder), AutoTokenizer.from_pretrained(folder)
    backend = reference.backend_tokenizer
    expected = tokenizer_json.parse(json.loads(backend.to_str()))
    for field in ("added_tokens", "normalizers", "pre_tokenizers", "post_processors"):
        assert getattr(ours, field) == getattr(expected, field)
    assert ours.decoders == load(reference).decoders
    assert ours.model == expected.model

    texts = TEXTS + list(zip(TEXTS[-8:], TEXTS, strict=False))
    rebuilt = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(ours)))
    if not isinstance(ours.model, spec.Unigram):  # JSON does not carry scores to the last bit.
        got, wanted = rebuilt.encode_batch(texts), backend.encode_batch(texts)
        assert [(e.ids, e.type_ids, e.offsets) for e in got] == [
            (e.ids, e.type_ids, e.offsets) for e in wanted
        ]
    for role, index in asdict(small_files.roles_of(reference)).items():
        assert index is None or getattr(ours.roles, role) == index, role
    return ours


_QUICK = ["GPT-2", "Whisper", "BERT cased", "MPNet", "T5", "ALBERT", "Mistral", "GPT-1"]


@pytest.mark.parametrize(
    "name",
    [
        name if name in _QUICK else pytest.param(name, marks=pytest.mark.exhaustive)
        for name in families.WITH_VOCABULARY_FILES
    ],
)
def test_real_folders(name):
    assert_like_auto_tokenizer(families.folder_without_json(name))


def test_xlm_roberta_has_fairseqs_shift():
    vocab = load(families.folder_without_json("XLM-RoBERTa")).vocab
    assert [vocab[t] for t in ["<s>", "▁Hello", "▁World", "!", "</s>"]] == [0, 35378, 6661, 38, 2]


_MASK = {"content": "<mask>", "lstrip": True, "rstrip": False, "single_word": False}
_FILES = {
    "defaults": {},
    "settings": {
        "tokenizer_config": {
            "add_prefix_space": True,
            "add_bos_token": True,
            "do_lower_case": False,
            "keep_accents": True,
            "split_by_punct": True,
            "legacy": True,
            "padding_side": "left",
            "extra_ids": 3,
            "strip_accents": True,
            "tokenize_chinese_chars": False,
            "trim_offsets": False,
            "extra_special_tokens": {},
        }
    },
    "other settings": {
        "tokenizer_config": {
            "add_prefix_space": False,
            "add_eos_token": True,
            "do_lower_case": True,
            "legacy": False,
            "additional_special_tokens": ["<one>", "<two>"],
            "image_token": "<image>",
            "pad_token": {"__type": "AddedToken", "content": "<filler>", "normalized": True},
        }
    },
    "special_tokens_map": {
        "special_tokens_map": {
            "mask_token": {**_MASK, "normalized": True},
            "pad_token": "<filler>",
            "additional_special_tokens": ["<one>", "<two>"],
        },
        "added_tokens": {"<two>": 90002, "<filler>": 90000, "<new>": 90001},
    },
    "added_tokens_decoder": {
        "tokenizer_config": {
            "added_tokens_decoder": {
                "90001": {"content": "<new>", "normalized": True, "special": False},
                "90000": {**_MASK, "normalized": False, "special": False},
            },
            "mask_token": "<mask>",
            "extra_special_tokens": {"audio_token": "<audio>"},
        },
        "special_tokens_map": {"pad_token": "<ignored>"},
        "added_tokens": {"<ignored>": 90003},
    },
}
_CLASSES = {
    **dict.fromkeys(
        ["GPT2", "CodeGen", "GPTNeoX", "Roberta", "Bart", "LayoutLMv3", "Qwen2", "CLIP"], "bytes"
    ),
    **dict.fromkeys(["Bert", "DistilBert", "DPRContextEncoder", "MPNet"], "words"),
    **dict.fromkeys(["T5", "Albert", "XLNet", "XLMRoberta", "Camembert"], "unigram"),
    **dict.fromkeys(["DebertaV2", "MBart", "MBart50"], "unigram"),
    "Pegasus": "unigram, padding first",
    **dict.fromkeys(["Llama", "Gemma"], "bpe"),
    "OpenAIGPT": "word ends",
}


def small_folder(folder, name, kind, files):
    small_files.write_vocabulary_files(folder, kind)
    config = {"tokenizer_class": f"{name}Tokenizer", **files.get("tokenizer_config", {})}
    for file, contents in {**files, "tokenizer_config": config}.items():
        (folder / f"{file}.json").write_text(json.dumps(contents))
    return folder


# With these, release 5 swaps the two masks of Pegasus, so they have a test of their own.
_NAMING_THE_MASK = ("special_tokens_map", "added_tokens_decoder")


@pytest.mark.parametrize(
    "name, case",
    [(n, c) for n in _CLASSES for c in _FILES if not (n == "Pegasus" and c in _NAMING_THE_MASK)],
)
def test_each_class_reads_its_configs(name, case, tmp_path):
    assert_like_auto_tokenizer(small_folder(tmp_path, name, _CLASSES[name], _FILES[case]))


@pytest.mark.parametrize("case", _FILES)
@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_mistrals_model_type_overrules_the_class(kind, case, tmp_path):
    files = {**_FILES[case], "config": {"model_type": "mistral"}}
    assert_like_auto_tokenizer(small_folder(tmp_path, "Llama", kind, files))


@pytest.mark.parametrize("case", ["defaults", "settings"])
@pytest.mark.parametrize(("name", "kind"), [("Llama", "bpe"), ("GPT2", "bytes")])
def test_llamas_model_type_leaves_the_class(name, kind, case, tmp_path):
    files = {**_FILES[case], "config": {"model_type": "llama"}}
    assert_like_auto_tokenizer(small_folder(tmp_path, name, kind, files))


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize("case", _FILES)
def test_nllb_reads_its_configs(case, legacy, tmp_path):
    settings = {"additional_special_tokens": ["eng_Latn", "fra_Latn"], "src_lang": "fra_Latn"}
    settings = _FILES[case].get("tokenizer_config", {}) | settings | {"legacy_behaviour": legacy}
    settings.pop("extra_special_tokens", None)
    files = _FILES[case] | {"tokenizer_config": settings}
    assert_like_auto_tokenizer(small_folder(tmp_path, "Nllb", "bpe", files))


@pytest.mark.parametrize("name", ["DebertaV2", "MBart", "MBart50", "Pegasus"])
def test_a_model_without_normalization_rules(name, tmp_path):
    path = small_folder(tmp_path, name, _CLASSES[name], {}) / "tokenizer.model"
    model = ModelProto.FromString(path.read_bytes())
    model.normalizer_spec.precompiled_charsmap = b""
    path.write_bytes(model.SerializeToString())
    assert_like_auto_tokenizer(tmp_path)


def test_nllbs_unlisted_languages_have_the_published_ids(tmp_path):
    """The ids are those that the tests of `transformers` expect of the published 256,000 pieces."""
    ours = load(small_folder(tmp_path, "Nllb", "bpe", {"added_tokens": {"<new>": 90000}}))
    assert ours.vocab["<new>"] == ours.vocab["<mask>"] + 1
    count = len(ModelProto.FromString((tmp_path / "tokenizer.model").read_bytes()).pieces)
    assert [ours.vocab[token] - count + 256000 for token in ("eng_Latn", "<mask>")] == [
        256047,
        256203,
    ]
    assert spec.single_template(ours.post_processors) == [ours.vocab["eng_Latn"], None, 2]


@pytest.mark.parametrize("case", _NAMING_THE_MASK)
def test_pegasus_with_another_mask_differs_from_release_5_only_in_its_masks(case, tmp_path):
    folder = small_folder(tmp_path, "Pegasus", _CLASSES["Pegasus"], _FILES[case])
    ours, theirs = dict(load(folder).vocab), AutoTokenizer.from_pretrained(folder).get_vocab()
    assert [ours.pop("<mask_1>"), ours.pop("<mask>")] == [2, 3]
    assert ours == {token: index for token, index in theirs.items() if "<mask" not in token}


def test_pegasus_has_the_ids_of_release_4_where_release_5_moves_them(tmp_path):
    settings = [
        {"mask_token": "<mask_2>"},
        {"mask_token": "<mask_2>", "mask_token_sent": "<mask_1>"},
        {"mask_token": "[CLS]", "mask_token_sent": None, "offset": 0},
    ]
    cases = [{"tokenizer_config": entry} for entry in settings]
    folders = [tmp_path / str(number) for number in range(len(cases))]
    for folder, files in zip(folders, cases, strict=True):
        folder.mkdir()
        small_folder(folder, "Pegasus", _CLASSES["Pegasus"], files)
        (folder / "tokenizer.model").rename(folder / "spiece.model")
    texts = ["Hello world", "a<mask_1> b<mask_2> c<unk_7>", "한 x[CLS]"]
    for folder, theirs in zip(folders, describe_in_release_4(folders, texts), strict=True):
        ours = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(load(folder))))
        assert [encoding.ids for encoding in ours.encode_batch(texts)] == theirs["ids"]


@pytest.mark.parametrize("name", ["NLLB", pytest.param("mBART", marks=pytest.mark.exhaustive)])
def test_the_target_side_of_a_model_file(name):
    folder = families.folder_without_json(name)
    expected = AutoTokenizer.from_pretrained(folder)(text_target="")["input_ids"]
    template = spec.single_template(load(folder, target=True).post_processors)
    assert [index for index in template if index is not None] == expected


_OTHER_CLASSES = {"BigBird": "unigram", "CodeLlama": "bpe", "Deberta": "bytes", "Splinter": "words"}


@pytest.mark.parametrize("case", ["defaults", "special_tokens_map"])
@pytest.mark.parametrize("name", _OTHER_CLASSES)
def test_transformers_converts_any_other_class(name, case, tmp_path):
    folder = small_folder(tmp_path, name, _OTHER_CLASSES[name], _FILES[case])
    assert assert_like_auto_tokenizer(folder).source == str(folder)


@pytest.mark.parametrize("line_end", ["\r", "\r\n", " \n"])
@pytest.mark.parametrize(
    "name, kind, file",
    [
        ("Deberta", "bytes", "merges.txt"),
        ("Splinter", "words", "vocab.txt"),
        ("Esm", "words", "vocab.txt"),
    ],
)
def test_files_as_editors_save_them(name, kind, file, line_end, tmp_path):
    clean = load(small_folder(tmp_path, name, kind, {"tokenizer_config": {"unk_token": "a"}}))
    text = (tmp_path / file).read_text("utf-8") + "\n\n"
    (tmp_path / file).write_text(text.replace("\n", line_end), "utf-8-sig", newline="")
    edited = load(tmp_path)
    assert (edited.model, edited.tokens) == (clean.model, clean.tokens)


def test_transformers_opens_no_path_that_a_config_names(tmp_path):
    clean = load(small_folder(tmp_path, "Splinter", "words", {}))
    (other := tmp_path / "other.txt").write_text("[UNK]\n")
    named = dict.fromkeys(["vocab", "vocab_file", "tokenizer_file", "gguf_file"], str(other))
    files = {"tokenizer_config": named, "special_tokens_map": {"vocab": str(other)}}
    assert load(small_folder(tmp_path, "Splinter", "words", files)) == clean


def test_an_added_token_renames_the_piece_whose_id_it_states(tmp_path):
    renamed = {"added_tokens_decoder": {"5": {"content": "<tool>", "special": True}}}
    files = {"tokenizer_config": renamed, "config": {"model_type": "mistral"}}
    ours = assert_like_auto_tokenizer(small_folder(tmp_path, "Llama", "bpe", files))
    assert ours.vocab["<tool>"] == 5


@pytest.mark.parametrize(
    "settings",
    [{"language": "Hindi", "task": "translate"}, {"language": "de", "predict_timestamps": True}],
)
def test_whispers_prompt(settings, tmp_path):
    words = ["startoftranscript", *tokenization_whisper.LANGUAGES, "translate", "notimestamps"]
    added = {f"<|{word}|>": 90000 + index for index, word in enumerate(words)}
    files = {"tokenizer_config": settings, "added_tokens": added}
    assert_like_auto_tokenizer(small_folder(tmp_path, "Whisper", "bytes", files))


def test_whispers_language_names():
    codes = list(tokenization_whisper.LANGUAGES)
    names = tokenization_whisper.TO_LANGUAGE_CODE
    assert {name: 1 + codes.index(code) for name, code in names.items()} == WHISPER_LANGUAGE_OFFSETS


def test_model_types_choose_the_class_that_transformers_registers():
    for model_type, registered in tokenization_auto.TOKENIZER_MAPPING_NAMES.items():
        ours = tokenizer_classes.choose_class(None, model_type)
        assert ours is None or tokenizer_classes.choose_class(registered, None) == ours, model_type
    assert tokenizer_classes.choose_class(None, "distilbert").name == "Bert"


@pytest.mark.parametrize(
    "files, message",
    [
        ({}, "tokenizer_config.json: tokenizer_class is 'FlaubertTokenizer'.*Python code"),
        (
            {"tokenizer_config": {"tokenizer_class": None}, "config": {"model_type": "xlm"}},
            "config.json: model_type is 'xlm'",
        ),
        ({"tokenizer_config": {"tokenizer_class": "BertTokenizer"}}, "has no vocab.txt"),
        (
            {"tokenizer_config": {"tokenizer_class": "RobertaTokenizer", "cls_token": None}},
            "tokenizer_config.json: cls_token is None",
        ),
    ],
)
def test_refusals(files, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        load(small_folder(tmp_path, "Flaubert", "bytes", files))


def test_pegasus_needs_its_unknown_token_after_the_first_two_pieces(tmp_path):
    with pytest.raises(ValueError, match="unk_token is '<unk>'"):
        load(small_folder(tmp_path, "Pegasus", "unigram", {}))


def test_files_without_configs_mean_what_they_mean_alone(tmp_path):
    small_files.write_vocabulary_files(tmp_path, "bytes")
    reference = tokenizers.ByteLevelBPETokenizer(
        str(tmp_path / "vocab.json"), str(tmp_path / "merges.txt")
    )
    assert load(tmp_path) == load(reference)
    model = families.trained_model("unigram")
    assert load(model.parent).sentencepiece_proto == model.read_bytes()
