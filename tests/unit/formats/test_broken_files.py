"""A damaged file gives the reference's result, or a `ValueError` that names it."""

import base64
import contextlib
import copy
import json
import random
import zlib

import pytest
import tokenizers
from tokenizers import decoders, normalizers, pre_tokenizers, processors

from keras_tokenize.formats import spec_string, tokenizer_json
from keras_tokenize.formats.load import load
from keras_tokenize.formats.vocab_files import byte_pair_spec, word_piece_spec
from keras_tokenize.limits import MAX_FILE_BYTES
from tests.support import small_files

ROUNDS = [300, pytest.param(2000, marks=pytest.mark.exhaustive)]
TEXTS = ["ab a b", " A1b, <s>ab ", "", "é?"]
ODD_VALUES = [
    None,
    True,
    False,
    0,
    1,
    -1,
    2**40,
    0.5,
    "",
    "a",
    "A",
    "\ud800",
    [],
    [[]],
    {},
    {"a": 0},
]

_CONFIGS = {
    "config.json": {"model_type": "roberta"},
    "tokenizer_config.json": {
        "add_prefix_space": True,
        "padding_side": "left",
        "pad_token": {"content": "<pad>", "lstrip": True},
        "additional_special_tokens": ["<one>"],
        "extra_special_tokens": {},
        "keras_tokenize_roles": {"mask": None},
    },
    "special_tokens_map.json": {"cls_token": "<s>", "extra_special_tokens": [{"content": "<two>"}]},
    "added_tokens.json": {"<one>": 500, "<new>": 501},
}
# Each file, and the older files that make `load` read it.
_READ_WITH = {
    **dict.fromkeys(
        [*_CONFIGS, "vocab.json", "merges.txt", "tokenizer.json"], ("bytes", "roberta")
    ),
    "vocab.txt": ("words", "bert"),
    "tokenizer.model": ("unigram", "t5"),
}


def fill(folder, kind="bytes", model_type="roberta"):
    small_files.write_vocabulary_files(folder, kind)
    for name, contents in (_CONFIGS | {"config.json": {"model_type": model_type}}).items():
        (folder / name).write_text(json.dumps(contents))


@pytest.mark.parametrize("name", _READ_WITH)
@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
        b"<!DOCTYPE html>\n<html><body>Not found</body></html>\n",
        b'{"a": {"b": [1, ',
        b"[1, 2]",
        b"[" * 100_000,
        b'{"a":' * 100_000 + b"0" + b"}" * 100_000,
        b'{"a": ' + b"9" * 5000 + b"}",
        '{"a": 0}'.encode("utf-16"),
    ],
    ids=["empty", "LFS", "HTML", "cut", "list", "deep", "deep object", "long number", "UTF-16"],
)
def test_what_is_no_tokenizer_file_is_named(name, data, tmp_path):
    fill(tmp_path, *_READ_WITH[name])
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ValueError, match=name):
        load(tmp_path)


def test_a_huge_file_is_refused_unread(tmp_path):
    with open(path := tmp_path / "tokenizer.json", "wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(ValueError, match="tokenizer.json: .*limit of 256 MiB"):
        load(path)


def test_configs_load_however_they_were_saved(tmp_path):
    fill(tmp_path)
    expected = load(tmp_path)
    for name, contents in _CONFIGS.items():
        text = json.dumps(contents, indent=2).replace("\n", "\r\n")
        (tmp_path / name).write_bytes(text.encode("utf-8-sig"))
    assert load(tmp_path) == expected


def test_no_code_is_run_and_no_named_path_is_read(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    fill(folder)
    expected = load(folder)
    (folder / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (tmp_path / "other.json").write_text("broken")
    keys = ["vocab_file", "merges_file", "tokenizer_file", "special_tokens_map_file", "vocab"]
    config = _CONFIGS["tokenizer_config.json"] | dict.fromkeys(keys, str(tmp_path / "other.json"))
    config["auto_map"] = {"AutoTokenizer": ["custom.Tokenizer", None]}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    assert load(folder) == expected
    assert not (tmp_path / "ran").exists()


def places(value):
    """Each (container, key) within parsed JSON."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(document, pick):
    document = copy.deepcopy(document)
    container, key = pick.choice(list(places(document)))
    if pick.random() < 0.2:
        del container[key]
    else:
        container[key] = pick.choice(ODD_VALUES)
    return document


def damaged(data, pick):
    start = pick.randrange(len(data))
    rest = pick.choice([b"", data[start + 1 :], data[start + pick.randrange(40) :]])
    return data[:start] + pick.choice([b"", b" ", b"\n", b"-", pick.randbytes(1)]) + rest


def small_documents():
    vocab = {"<unk>": 0, "a": 1, "b": 2, "ab": 3, "▁": 4}
    models = tokenizers.models
    for model, post_processor in [
        (models.BPE(vocab, [("a", "b")], unk_token="<unk>"), processors.ByteLevel()),
        (models.WordPiece(vocab, unk_token="<unk>"), processors.BertProcessing(("a", 1), ("b", 2))),
        (models.WordLevel(vocab, "<unk>"), processors.RobertaProcessing(("a", 1), ("b", 2))),
        (
            models.Unigram([(token, -1.5) for token in vocab], 0),
            processors.TemplateProcessing("<s> $A", "<s> $A $B:1", [("<s>", 5)]),
        ),
    ]:
        tokenizer = tokenizers.Tokenizer(model)
        tokenizer.normalizer = normalizers.Sequence(
            [normalizers.BertNormalizer(), normalizers.Strip(), normalizers.Replace("?", "b")]
        )
        splitters = pre_tokenizers.Split(",", "isolated"), pre_tokenizers.Digits()
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*splitters, pre_tokenizers.Metaspace()])
        tokenizer.post_processor = post_processor
        tokenizer.decoder = decoders.Sequence([decoders.WordPiece(), decoders.Metaspace()])
        tokenizer.add_special_tokens(["<unk>", "<s>"])
        yield json.loads(tokenizer.to_str())


def results(tokenizer):
    encodings = tokenizer.encode_batch([*TEXTS, (TEXTS[0], TEXTS[1])])
    return [(e.ids, e.type_ids, e.offsets, tokenizer.decode(e.ids)) for e in encodings]


def rebuilt(tokenizer):
    return tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(tokenizer)))


def loaded_or_none(read, name):
    try:
        return read()
    except ValueError as error:
        assert name in str(error)
        return None


@pytest.mark.parametrize("rounds", ROUNDS)
def test_mutated_tokenizer_json(rounds, tmp_path):
    pick, path, compared = random.Random(1), tmp_path / "mine.json", 0
    for document in small_documents():
        for _ in range(rounds):
            data = json.dumps(mutated(document, pick)).encode()
            path.write_bytes(damaged(data, pick) if pick.random() < 0.2 else data)
            if not (ours := loaded_or_none(lambda: load(path), "mine.json")):
                continue
            got = results(rebuilt(ours))
            try:
                reference = tokenizers.Tokenizer.from_file(str(path))
            except Exception:
                continue  # It also insists on fields that have no bearing on any result.
            assert got == results(reference), path.read_text()
            compared += 1
    assert compared > rounds // 4


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("name", ["vocab.json", "merges.txt", "vocab.txt"])
def test_damaged_vocabulary_files(name, rounds, tmp_path):
    pick, path, refused = random.Random(2), tmp_path / name, 0
    small_files.write_vocabulary_files(tmp_path, _READ_WITH[name][0])
    whole = path.read_bytes()
    if name == "vocab.txt":
        arguments, ours, theirs = [str(path)], word_piece_spec, tokenizers.BertWordPieceTokenizer
    else:
        arguments = [str(tmp_path / "vocab.json"), str(tmp_path / "merges.txt")]
        ours, theirs = byte_pair_spec, tokenizers.ByteLevelBPETokenizer
    for _ in range(rounds):
        path.write_bytes(damaged(whole, pick))
        if not (tokenizer := loaded_or_none(lambda: ours(*arguments), str(tmp_path))):
            refused += 1
            continue
        # The reference does not forgive blank lines or blanks around a merge.
        text = path.read_bytes().rstrip(b" \t\r\n")
        lines = [line.strip(b" \t\r") for line in text.split(b"\n")]
        path.write_bytes(b"\n".join(filter(None, lines)) if name == "merges.txt" else text)
        assert tokenizer.model == load(theirs(*arguments)).model
    assert 0 < refused < rounds


@pytest.mark.parametrize("rounds", ROUNDS)
@pytest.mark.parametrize("kind, model_type", [("bytes", "roberta"), ("bpe", "mistral")])
def test_mutated_configs_give_a_whole_tokenizer_or_an_error(kind, model_type, rounds, tmp_path):
    pick, refused = random.Random(3), 0
    fill(tmp_path, kind, model_type)
    for _ in range(rounds // 3):
        path = tmp_path / pick.choice(list(_CONFIGS))
        whole = path.read_text()
        path.write_text(json.dumps(mutated(json.loads(whole), pick)))
        if tokenizer := loaded_or_none(lambda: load(tmp_path), str(tmp_path)):
            assert rebuilt(tokenizer).get_vocab() == tokenizer.vocab
        refused += tokenizer is None
        path.write_text(whole)
    assert 0 < refused < rounds // 3


@pytest.mark.parametrize("rounds", ROUNDS)
def test_mutated_stored_strings(rounds):
    pick, loaded = random.Random(4), 0
    tokenizer = tokenizer_json.parse(next(small_documents()))
    whole = spec_string.dump_spec(tokenizer)
    header = json.loads(zlib.decompress(base64.b64decode(whole)))
    for _ in range(rounds):
        with contextlib.suppress(ValueError):
            assert (
                spec_string.load_spec(damaged(whole.encode(), pick).decode("latin-1")) == tokenizer
            )
        text = base64.b64encode(zlib.compress(json.dumps(mutated(header, pick)).encode())).decode()
        if ours := loaded_or_none(lambda text=text: spec_string.load_spec(text), "saved model"):
            assert spec_string.load_spec(spec_string.dump_spec(ours)) == ours
            loaded += 1
    assert rounds // 50 < loaded < rounds
