"""`tokenizer.json`, and the kinds of source."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tokenizers
from transformers import AutoTokenizer

from keras_tokenize import spec
from keras_tokenize.formats import tokenizer_json
from keras_tokenize.formats.load import load
from tests.support import families, small_files
from tests.support.families import FAMILIES

_QUICK = ["RoBERTa", "ModernBERT", "BERT cased", "T5", "ALBERT", "Llama 2", "Trained Unigram"]
_JSON_FAMILIES = [
    name if name in _QUICK else pytest.param(name, marks=pytest.mark.exhaustive)
    for name in families.WITH_TOKENIZERS
]


@pytest.mark.parametrize("name", _JSON_FAMILIES)
def test_a_file_is_read_as_tokenizers_reads_it(name):
    source, reference, _ = FAMILIES[name]()
    ours, theirs = (
        tokenizer_json.dump(load(Path(source, "tokenizer.json"))),
        json.loads(reference.to_str()),
    )
    for key, value in theirs.pop("model").items():
        assert (ours["model"].get(key) or None) == (value or None), key
    rewritten = json.loads(tokenizers.Tokenizer.from_str(json.dumps(ours)).to_str())
    for key, value in theirs.items():
        if key != "model":
            assert _unwrapped(rewritten[key]) == _unwrapped(value), key


def _unwrapped(stage):
    """A sequence of one stage is that stage, and a template has only the tokens that it uses."""
    if isinstance(stage, dict) and stage["type"] == "TemplateProcessing":
        parts = stage["single"] + stage["pair"]
        used = [part["SpecialToken"]["id"] for part in parts if "SpecialToken" in part]
        return stage | {"special_tokens": [stage["special_tokens"][name] for name in used]}
    if isinstance(stage, dict) and stage["type"] == "Sequence":
        (members,) = (value for key, value in stage.items() if key != "type")
        return members[0] if len(members) == 1 else members
    return stage


@pytest.mark.parametrize("name", ["BART", "SmolLM2", "MPNet", "T5", "XLNet", "Mistral"])
def test_roles_are_those_of_transformers(name):
    source = FAMILIES[name]().source
    theirs = AutoTokenizer.from_pretrained(source)
    assert load(source).roles == small_files.roles_of(theirs)
    assert load(theirs).roles == small_files.roles_of(theirs)


def test_a_hub_id():
    assert load("google-t5/t5-small", revision="main") == load(FAMILIES["T5"]().source)


def test_the_kind_comes_from_the_contents(tmp_path):
    family = FAMILIES["Word-level"]()
    model = FAMILIES["Trained BPE .model"]()
    as_model = shutil.copy(Path(family.source, "tokenizer.json"), tmp_path / "words.model")
    as_json = shutil.copy(model.source, tmp_path / "pieces.json")
    assert load(as_model) == load(family.reference) == load(f"file://{family.source}")
    assert load(as_json) == load(model.reference)


@pytest.mark.parametrize("name", ["./absent", "absent.json", "a/b/c", Path("absent")])
def test_a_missing_path_is_not_sought_on_the_hub(name):
    with pytest.raises(FileNotFoundError):
        load(name)


def test_a_failed_download_names_the_source(monkeypatch):
    def refuse(*arguments, **options):
        raise RuntimeError("404 Not Found\nRequest id")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(OSError, match=r"some/name: there is no such file.*\(404 Not Found\)"):
        load("some/name")


def test_sources_that_are_no_tokenizer(tmp_path):
    with pytest.raises(ValueError, match="neither a tokenizer.json"):
        load(tmp_path)
    small_files.write_vocabulary_files(tmp_path, "bytes")
    for name in ("vocab.json", "merges.txt"):
        with pytest.raises(ValueError, match=f"{name}: .*BytePairTokenizer"):
            load(tmp_path / name)
    with pytest.raises(ValueError, match="Cannot load a int"):
        load(3)
    with pytest.raises(ValueError, match="revision"):
        load(tmp_path, revision="main")


def test_loading_needs_no_other_tokenizer_library():
    sources = [FAMILIES["Word-level"]().source, str(families.folder_without_json("CamemBERT"))]
    script = (
        "import sys; from keras_tokenize.formats.load import load; list(map(load, sys.argv[1:]));"
        "assert not {'tokenizers', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, *sources], check=True)


def added(index, content, special=True):
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {"id": index, "content": content, "special": special, **flags}


def document(model=None, **slots):
    return {
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": ["a b"], **(model or {})},
        **slots,
    }


def test_added_tokens_get_the_ids_that_tokenizers_gives():
    tokens = [added(9, "x"), added(7, "b"), added(3, ""), added(3, "y"), added(5, "x", False)]
    file = document(added_tokens=tokens)
    reference = tokenizers.Tokenizer.from_str(json.dumps(file))
    assert tokenizer_json.parse(file).vocab == reference.get_vocab()


def test_older_metaspace_keys():
    for prepends, scheme in [(True, "always"), (False, "never")]:
        stage = {"type": "Metaspace", "replacement": "_", "add_prefix_space": prepends}
        parsed = tokenizer_json.parse(document(pre_tokenizer=stage))
        assert parsed.pre_tokenizers == (spec.Metaspace("_", scheme),)


def test_an_unknown_token_may_be_missing_where_no_text_needs_it():
    vocab, merges = small_files.byte_pairs()
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": True}
    file = document({"vocab": vocab, "merges": merges, "unk_token": "?!"}, pre_tokenizer=byte_level)
    assert tokenizer_json.parse(file).model == spec.BPE(vocab, tuple(merges))


_UNIGRAM = {"type": "Unigram", "vocab": [["a", -1.0]], "unk_id": 0}
_STRAY = {"SpecialToken": {"id": "<s>", "type_id": 0}}
_TEMPLATE = {"type": "TemplateProcessing", "single": [_STRAY], "pair": [], "special_tokens": {}}


@pytest.mark.parametrize(
    "file, message",
    [
        (document({"dropout": 0.1}), "model.dropout is 0.1"),
        (document({"type": "Other"}), "model.type is 'Other'"),
        (document({"merges": [["b", "a"]]}), r"model.merges\[0\].*'ba' is not in"),
        (document({"unk_token": "<unk>"}), "model.unk_token is '<unk>'"),
        (document({"type": "WordLevel", "unk_token": "?"}), r"model.unk_token is '\?'"),
        (document({"fuse_unk": 1}), "model.fuse_unk is 1: it must be true or false"),
        (document({"vocab": {"a": 0, "b": True}}), r"model.vocab\['b'\] is True"),
        (document({"vocab": {}, "merges": []}), "model.vocab is {}"),
        (document({**_UNIGRAM, "unk_id": None}), "model.unk_id is None"),
        (document({**_UNIGRAM, "unk_id": 1}), "model.unk_id is 1"),
        (document({**_UNIGRAM, "vocab": [["a", float("nan")]]}), r"model.vocab\[0\]"),
        (document({**_UNIGRAM, "vocab": [["\ud800", 0]]}), r"model.vocab\[0\].*surrogate"),
        (document(version="2.0"), "version is '2.0'"),
        (document(added_tokens=[added(-1, "x")]), r"added_tokens\[0\].id is -1"),
        (document(pre_tokenizer={"type": "MeCab"}), "pre_tokenizer.type is 'MeCab'"),
        (document(pre_tokenizer={"type": "FixedLength", "length": 0}), "pre_tokenizer.length is 0"),
        (
            document(normalizer={"type": "Sequence", "normalizers": [{"type": "Stem"}]}),
            r"normalizer.normalizers\[0\].type is 'Stem'",
        ),
        (
            document(decoder={"type": "Sequence", "decoders": [{"type": "Fuse"}] * 65}),
            "decoder is .*more than 64 stages",
        ),
        (
            document(post_processor=_TEMPLATE),
            r"post_processor.single\[0\].SpecialToken.id is '<s>'",
        ),
    ],
)
def test_refusals_name_the_file_the_field_and_its_value(file, message):
    with pytest.raises(ValueError, match=f"^mine.json: {message}"):
        tokenizer_json.parse(file, "mine.json")
