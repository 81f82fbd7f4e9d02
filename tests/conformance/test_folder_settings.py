"""The configs beside a `tokenizer.json`, against `AutoTokenizer` in releases 4 and 5.

Each case is a small folder with one class and a few settings. Wherever the two releases agree, the
loaded tokenizer must agree with them. Where they differ, a case names the release that applies
its setting, and the tokenizer must give that release's ids.
"""

import json
import re
from functools import cache

import pytest
import tokenizers
from transformers import AutoTokenizer
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from keras_tokenize.formats import tokenizer_json
from keras_tokenize.formats.load import load
from keras_tokenize.formats.transformers.save import save_pretrained
from tests.support import small_files
from tests.support.auto_tokenizer import describe, describe_in_release_4

TEXTS = [
    "Hello the Class, isn't it é?",
    "a <mask> b [MASK] <s>the</s>the <unk><pad> <new> <NEW> <one><two> x<|endoftext|>[PAD]",
    "the object 's value , or 中文 (1.5) ! ✓",
    "return<extra_id_1>the de_DE fra_Latn <eop> <madeupword1> <unk_5>",
    "",
]
_FLAGS = {"lstrip": False, "rstrip": False, "single_word": False, "normalized": False}
_NEW = {"content": "<new>", **_FLAGS, "special": True}
_WHISPER = ["startoftranscript", *LANGUAGES, "translate", "transcribe", "notimestamps"]

# A pipeline's name: the class that writes its `tokenizer.json`, its files and further tokens.
_PIPELINES = {
    "gpt2": ("GPT2", "bytes", []),
    "roberta": ("Roberta", "bytes", []),
    "qwen": ("Qwen2", "bytes", []),
    "neox": ("GPTNeoX", "bytes", []),
    "clip": ("CLIP", "word ends", []),
    "whisper": ("Whisper", "bytes", [f"<|{word}|>" for word in _WHISPER]),
    "bert": ("Bert", "words", []),
    "albert": ("Albert", "unigram", []),
    "xlmr": ("XLMRoberta", "unigram", []),
    "xlnet": ("XLNet", "unigram", []),
    "t5": ("T5", "unigram", []),
    "deberta": ("DebertaV2", "unigram", []),
    "mbart": ("MBart", "unigram", []),
    "nllb": ("Nllb", "bpe", []),
    "llama": ("Llama", "bpe", []),
}


def case(pipeline, name, applies="both", files=None, edit=None, **settings):
    label = f"{pipeline} {name} {' '.join([*settings, *(files or ())])}"
    config = {"tokenizer_class": name and f"{name}Tokenizer", **settings}
    if name == "PreTrained":
        config["tokenizer_class"] += "Fast"
    return pytest.param(
        (pipeline, {"tokenizer_config": config, **(files or {})}, edit), applies, id=label
    )


def setting(slot, **fields):
    return lambda document: document[slot].update(fields)


def replacing(**slots):
    return lambda document: document.update(slots)


_TRUNCATION = {"direction": "Left", "max_length": 9, "strategy": "LongestFirst", "stride": 0}
_PADDING = {"direction": "Left", "strategy": "BatchLongest", "pad_to_multiple_of": None}
_PADDING |= {"pad_id": 0, "pad_type_id": 0, "pad_token": "[PAD]"}
_SPACE = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
_PREPEND = {"type": "Sequence", "normalizers": [{"type": "Prepend", "prepend": "▁"}, _SPACE]}
_LLAMA_2 = replacing(normalizer=_PREPEND, pre_tokenizer=None)
_CASED = setting("normalizer", lowercase=False)
_MISTRAL = {"config": {"model_type": "mistral"}}
_LLAMA = {"config": {"model_type": "llama"}}
_NAMED = {"bos_token": "<|endoftext|>", "eos_token": "<|endoftext|>", "unk_token": None}

CASES = [
    *(
        case(pipeline, name)
        for pipeline, (name, _, _) in _PIPELINES.items()
        if name not in ("GPTNeoX", "Llama")
    ),
    case("llama", "Llama", "5"),
    case("llama", "Llama", "5", files=_LLAMA),
    case("llama", "Llama", "5", legacy=False, edit=_LLAMA_2, files=_LLAMA),
    case("gpt2", "GPT2", add_prefix_space=True, files=_LLAMA),
    # DeepSeek's distilled models declare Llama's class for a byte-level file.
    case("gpt2", "Llama", "4", add_bos_token=True, legacy=True, files=_LLAMA, **_NAMED),
    # Tokens
    case("deberta", "DebertaV2", "5", unk_id=0),
    case("gpt2", "GPT2", added_tokens_decoder={"500": _NEW}),
    case("gpt2", "GPT2", added_tokens_decoder={"900": _NEW, "800": _NEW | {"content": "<one>"}}),
    case("gpt2", "GPT2", pad_token="[PAD]"),
    case("gpt2", "GPT2", eos_token="</s>", pad_token="the"),
    case("gpt2", "GPT2", additional_special_tokens=["<two>", "<one>"]),
    case("gpt2", "GPT2", extra_special_tokens={"image_token": "<one>"}),
    case("gpt2", "GPT2", "5", image_token="<one>"),
    case("gpt2", "GPT2", files={"added_tokens": {"<new>": 500, "<one>": 501}}),
    case("gpt2", "GPT2", files={"special_tokens_map": {"pad_token": {**_NEW, "lstrip": True}}}),
    case(
        "gpt2", "GPT2", "4", files={"special_tokens_map": {"additional_special_tokens": ["<one>"]}}
    ),
    case("gpt2", "Roberta", "4", mask_token=None, cls_token="<s>", edit=replacing(added_tokens=[])),
    case("gpt2", "PreTrained", pad_token="<pad>", added_tokens_decoder={"500": _NEW}),
    case(
        "bert", "Bert", added_tokens_decoder={"400": _NEW | {"normalized": True, "special": False}}
    ),
    case("bert", "Bert", edit=replacing(added_tokens=[])),
    case("bert", "Bert", "5", cls_token="[MASK]", sep_token="[PAD]"),
    case("bert", "Bert", "5", unk_token="[MASK]"),
    case("roberta", "Roberta", "5", cls_token="<unk>"),
    case("xlmr", "XLMRoberta", "5", eos_token="<pad>"),
    case("t5", "T5", extra_ids=102, edit=replacing(added_tokens=[])),
    case("xlnet", "XLNet", edit=replacing(added_tokens=[])),
    case("mbart", "MBart", edit=replacing(added_tokens=[])),
    # Options
    case("roberta", "Roberta", split_special_tokens=True),
    case("t5", "T5", split_special_tokens=True),
    case("gpt2", "GPT2", truncation_side="left", padding_side="left", model_max_length=77),
    case("gpt2", "GPT2", max_len=55, chat_template="{{ messages }}"),
    case("gpt2", "GPT2", model_max_length=1e30, files={"chat_template.jinja": "a\r\nb"}),
    case("gpt2", "GPT2", chat_template=[{"name": "default", "template": "a"}]),
    case(
        "gpt2", "GPT2", files={"chat_template.jinja": "a", "additional_chat_templates/b.jinja": "b"}
    ),
    case("gpt2", "PreTrained", edit=replacing(truncation=_TRUNCATION, padding=_PADDING)),
    case(
        "llama",
        "Llama",
        "5",
        edit=replacing(padding=_PADDING | {"direction": "Right", "pad_token": "<unk>"}),
    ),
    case("llama", "Gemma", "4", bos_token="<s>", eos_token="</s>", add_bos_token=True),
    # Spaces before a text
    case("roberta", "Roberta", add_prefix_space=True),
    case("roberta", "Roberta", trim_offsets=False),
    case("roberta", "Bart", add_prefix_space=True, trim_offsets=False),
    case("roberta", "Roberta", edit=setting("pre_tokenizer", add_prefix_space=True)),
    case("roberta", None, files={"config": {"model_type": "roberta"}}, add_prefix_space=True),
    case("gpt2", "GPT2", add_prefix_space=True),
    case("gpt2", "PreTrained", "4", add_prefix_space=True),
    case("gpt2", "PreTrained", "5", edit=setting("pre_tokenizer", add_prefix_space=True)),
    case("neox", "GPTNeoX", add_prefix_space=True),
    case("qwen", "Qwen2", "5", add_prefix_space=True),
    case("xlmr", "XLMRoberta", "5", add_prefix_space=False),
    case("albert", "Albert", "5", add_prefix_space=False),
    case("deberta", "DebertaV2", "5", add_prefix_space=False),
    case("t5", "T5", "4", add_prefix_space=False, edit=setting("model", unk_id=0)),
    case("t5", "T5", "4", add_prefix_space=True, legacy=False, edit=setting("model", unk_id=0)),
    case("llama", "Llama", add_prefix_space=False, add_bos_token=False),
    case("llama", "Llama", add_prefix_space=False, add_bos_token=False, edit=_LLAMA_2),
    case("llama", "Llama", "5", legacy=True),
    case("llama", "Llama", "5", legacy=False, edit=_LLAMA_2),
    case("llama", "Llama", "5", legacy=False, edit=_LLAMA_2, files=_MISTRAL),
    # Normalizers
    case("bert", "Bert", do_lower_case=False),
    case("bert", "DistilBert", do_lower_case=False, strip_accents=True),
    case("bert", "Electra", strip_accents=False, tokenize_chinese_chars=False),
    case("bert", "Bert", edit=_CASED),
    case("bert", None, edit=_CASED, files={"config": {"model_type": "bert"}}),
    case("bert", "PreTrained", do_lower_case=False),
    case(
        "bert",
        "Bert",
        "5",
        do_lower_case=True,
        tokenize_chinese_chars=True,
        edit=replacing(normalizer={"type": "NFC"}),
    ),
    case("albert", "Albert", "5", do_lower_case=False),
    case("albert", "Albert", "5", keep_accents=True),
    case("xlnet", "XLNet", "5", do_lower_case=True),
    case("deberta", "DebertaV2", "5", do_lower_case=True, split_by_punct=True),
    # Templates
    case("llama", "Llama", "4", add_bos_token=True),
    case("llama", "Llama", "4", add_bos_token=False, add_eos_token=True),
    case(
        "qwen",
        "Llama",
        "4",
        add_bos_token=True,
        bos_token="<s>",
        eos_token="</s>",
        unk_token=None,
        files={"config": {"model_type": "qwen2"}},
    ),
    case("neox", "GPTNeoX", "4", add_bos_token=True, add_eos_token=True),
    case("gpt2", "GPT2", add_bos_token=True),
    case("whisper", "Whisper", "5", language="german", task="translate"),
    case("whisper", "Whisper", "5", language="fr", predict_timestamps=True),
    case("mbart", "MBart", src_lang="de_DE"),
    case("mbart", "MBart50", src_lang="de_DE"),
    case("nllb", "Nllb", src_lang="fra_Latn"),
    case("nllb", "Nllb", src_lang="fra_Latn", legacy_behaviour=True),
    # Decoding
    case("bert", "Bert", clean_up_tokenization_spaces=True),
    case("t5", "T5", clean_up_tokenization_spaces=True),
    case("bert", "PreTrained", clean_up_tokenization_spaces=True, edit=replacing(decoder=None)),
    case("gpt2", "GPT2", "5", clean_up_tokenization_spaces=True),
    case(
        "gpt2",
        "GPT2",
        clean_up_tokenization_spaces=True,
        clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output=True,
    ),
]


@pytest.fixture(scope="module")
def write(tmp_path_factory):
    """Writes a case's folder."""

    @cache
    def plain_json(pipeline):
        name, kind, further = _PIPELINES[pipeline]
        folder = tmp_path_factory.mktemp(pipeline)
        small_files.write_vocabulary_files(folder, kind)
        config = {
            "tokenizer_class": f"{name}Tokenizer",
            "additional_special_tokens": further or None,
        }
        (folder / "tokenizer_config.json").write_text(
            json.dumps({k: v for k, v in config.items() if v})
        )
        document = json.loads(AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str())
        # In these two ways the published files differ from what release 5 writes.
        for token in document["added_tokens"]:
            token["lstrip"] |= token["content"] == "<mask>"
        if pipeline == "deberta":
            document["model"]["unk_id"] = 1
        return json.dumps(document)

    def write_folder(pipeline, files, edit=None):
        folder, document = tmp_path_factory.mktemp("case"), json.loads(plain_json(pipeline))
        if (kind := _PIPELINES[pipeline][1]) in ("unigram", "bpe"):
            # Some settings make release 4 convert the `.model` again.
            name = "spiece.model" if pipeline == "t5" else "tokenizer.model"
            (folder / name).write_bytes(small_files.sentencepiece_model(kind))
        if edit:
            edit(document)
        for name, contents in {"tokenizer": document, **files}.items():
            path = folder / (name if "." in name else f"{name}.json")
            path.parent.mkdir(exist_ok=True)
            path.write_bytes((contents if "." in name else json.dumps(contents)).encode())
        return folder

    return write_folder


@pytest.fixture(scope="module")
def written(write, tmp_path_factory):
    """By case: its folder, a folder that it was saved to, and what release 4 makes of both."""
    folders = []
    for each in CASES:
        folders += [write(*each.values[0]), tmp_path_factory.mktemp("saved")]
        save_pretrained(load(folders[-2]), folders[-1])
    rows = list(zip(folders, describe_in_release_4(folders, TEXTS), strict=True))
    return {id(each.values[0]): rows[2 * n : 2 * n + 2] for n, each in enumerate(CASES)}


def describe_ours(source):
    """As `describe` does. `tokenizers` runs the stages here; other tests hold the layers to it."""
    ours = load(source)
    backend = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(ours)))
    backend.encode_special_tokens = ours.options.split_special_tokens
    batch, pair = backend.encode_batch(TEXTS), backend.encode(*TEXTS[:2])
    templates = ours.options.carried.get("chat_template")
    return {
        "ids": [row.ids for row in batch],
        "offsets": [list(map(list, row.offsets)) for row in batch],
        "decoded": [backend.decode(row.ids, skip_special_tokens=False) for row in batch],
        "plain": [backend.decode(row.ids, skip_special_tokens=True) for row in batch],
        "pair": [pair.ids, pair.type_ids],
        "size": len(ours.vocab),
        "pad": ours.roles.pad,
        "sides": [ours.roles.padding_side, ours.options.truncation_side],
        "max_length": ours.options.model_max_length,
        "chat_template": {each["name"]: each["template"] for each in templates}
        if isinstance(templates, list)
        else templates,
    }


def assert_agrees(ours, *releases):
    for key, value in releases[0].items():
        # Without a pad token in the configs, the layer takes a conventional one.
        if all(other[key] == value for other in releases) and (key, value) != ("pad", None):
            assert ours[key] == value, key


@pytest.mark.parametrize("recipe, applies", CASES)
def test_a_folder_gives_what_the_releases_give(recipe, applies, written):
    (folder, in_4), (saved, saved_in_4) = written[id(recipe)]
    ours, in_5 = describe_ours(folder), describe(folder, TEXTS)
    for release in {"4": [in_4], "5": [in_5], "both": [in_4, in_5]}[applies]:
        assert ours["ids"] == release["ids"]
    if in_4 and in_5:
        assert_agrees(ours, in_4, in_5)
    if in_5:
        assert_agrees(describe_ours(AutoTokenizer.from_pretrained(folder)), in_5)
    assert describe_ours(saved) == ours
    assert_agrees(ours, describe(saved, TEXTS))
    assert_agrees(ours, saved_in_4)


def test_cleaning_up_spaces_never_corrupts_a_bpe_models_text(write):
    config = {"tokenizer_class": "GPT2Tokenizer", "clean_up_tokenization_spaces": True}
    assert describe_ours(write("gpt2", {"tokenizer_config": config}))["decoded"] == TEXTS


def test_legacy_false_keeps_the_files_space_before_a_leading_space(write):
    """Release 5 drops that space because it rebuilds the pipeline, whatever `legacy` says."""
    config = {"tokenizer_class": "LlamaTokenizer", "legacy": False}
    folder = write("llama", {"tokenizer_config": config}, _LLAMA_2)
    ours = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(load(folder))))
    in_file = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    for text in (" the", "  the end", "▁the"):
        assert ours.encode(text).ids == in_file.encode(text).ids


def test_the_fix_for_mistrals_pattern(write):
    def enlarge(document):
        size = len(document["model"]["vocab"])
        document["model"]["vocab"] |= {f"<{n}>": n for n in range(size, 100_100)}

    config = {"tokenizer_class": "PreTrainedTokenizerFast", "fix_mistral_regex": True}
    folder = write("qwen", {"tokenizer_config": config, **_MISTRAL}, enlarge)
    fixed = load(AutoTokenizer.from_pretrained(folder)).pre_tokenizers
    assert load(folder).pre_tokenizers == fixed != load(folder / "tokenizer.json").pre_tokenizers


@pytest.mark.parametrize(
    "pipeline, settings, message",
    [
        (
            "bert",
            {"tokenizer_class": "PhobertTokenizer"},
            "tokenizer_class is 'Phobert.*file itself",
        ),
        ("bert", {"tokenizer_class": "RoFormerTokenizerFast"}, "tokenizer_class is 'RoFormer"),
        ("bert", {"fast_tokenizer_files": ["tokenizer.4.json"]}, "fast_tokenizer_files is"),
        ("bert", {"init_inputs": [1]}, "init_inputs is"),
        ("bert", {"do_lower_case": "False"}, "do_lower_case is 'False': it must be true or false"),
        ("bert", {"truncation_side": "top"}, "truncation_side is 'top'"),
        ("bert", {"model_max_length": "512"}, "model_max_length is '512'"),
        ("nllb", {"src_lang": "fr"}, "src_lang is 'fr'.*such as eng_Latn"),
        ("whisper", {"language": "Elvish"}, "language is 'Elvish'"),
        ("llama", {"add_bos_token": True, "bos_token": None}, "add_bos_token is True"),
    ],
)
def test_refusals_name_the_config_and_the_setting(pipeline, settings, message, write):
    config = {"tokenizer_class": f"{_PIPELINES[pipeline][0]}Tokenizer", **settings}
    folder = write(pipeline, {"tokenizer_config": config})
    with pytest.raises(
        ValueError, match=f"^{re.escape(str(folder))}.tokenizer_config.json: {message}"
    ):
        load(folder)
