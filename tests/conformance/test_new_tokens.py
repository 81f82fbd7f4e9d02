"""`added_tokens` and `special_tokens`, against `add_tokens` in `transformers`."""

import json
from functools import cache

import pytest
from tokenizers import AddedToken
from transformers import AutoTokenizer, SentencePieceBackend

import keras_tokenize as kt
from keras_tokenize.verify import verify
from tests.support import families
from tests.support.commands import run
from tests.support.material import PROSE, SHORT_TEXTS
from tests.support.tiny import lists, word_pieces

ADDED = ["Kerasify", "the", "two words", "é中", "<new>", "Kerasify", ""]
SPECIAL = ["<filler>", "<|user|>", AddedToken("<cut>", lstrip=True, rstrip=True)]
KEYWORDS = {"added_tokens": ADDED, "special_tokens": SPECIAL}
TEXTS = SHORT_TEXTS + [
    "KERASIFY kerasify Kerasifying the other two words two  words",
    "<filler> a <FILLER><|user|>b é中 <new>",
    "a \x1c <cut>\x1f\u3000b<cut>",
]


def extended(reference):
    reference.add_tokens(ADDED)
    reference.add_tokens(SPECIAL, special_tokens=True)
    return reference


@cache
def layer(name):
    return kt.from_pretrained(families.FAMILIES[name]().source, **KEYWORDS)


@pytest.mark.parametrize(
    "name",
    [
        "GPT-2",
        "BERT uncased",
        *(pytest.param(name, marks=pytest.mark.exhaustive) for name in ("RoBERTa", "Mistral")),
    ],
)
def test_ids_offsets_and_decodings(name, tmp_path):
    tok = layer(name)
    reference = extended(AutoTokenizer.from_pretrained(families.FAMILIES[name]().source))
    expected = reference(TEXTS, return_offsets_mapping=True)
    ids, starts, ends = map(lists, tok.tokenize_with_offsets(TEXTS, "char"))
    assert ids == expected["input_ids"]
    assert [list(zip(*row, strict=True)) for row in zip(starts, ends, strict=True)] == expected[
        "offset_mapping"
    ]
    assert tok.vocabulary_size() == len(reference)
    for skips in (False, True):
        decoded = [text.decode() for text in lists(tok.detokenize(ids, skips))]
        assert decoded == reference.batch_decode(ids, skip_special_tokens=skips)
    tok.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"] == ids


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
def test_a_sentencepiece_model(kind, tmp_path):
    path = families.trained_model(kind)
    tok = kt.SentencePieceTokenizer(path, **KEYWORDS)
    expected = extended(SentencePieceBackend(vocab_file=str(path)))(TEXTS)["input_ids"]
    assert lists(tok(TEXTS)) == expected
    ids = tok("a <filler> Kerasify")
    assert tok.detokenize(ids) == "a<filler>Kerasify"
    assert tok.detokenize(ids, skip_special_tokens=True) == "aKerasify"
    tok.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)(TEXTS)["input_ids"] == expected
    for copy in (kt.from_pretrained(tmp_path), type(tok).from_config(tok.get_config())):
        assert (copy.spec.added_tokens, copy.spec.roles) == (tok.spec.added_tokens, tok.spec.roles)


def test_a_sentencepiece_model_keeps_them_through_every_change(tmp_path):
    path = families.trained_model("unigram")
    tok = kt.SentencePieceTokenizer(path, add_eos=True, add_prefix_space=False, **KEYWORDS)
    tok.save_pretrained(tmp_path)
    texts = TEXTS[-3:]
    assert AutoTokenizer.from_pretrained(tmp_path)(texts)["input_ids"] == lists(tok(texts))
    assert kt.from_pretrained(tmp_path).spec.added_tokens == tok.spec.added_tokens
    tok.adapt(PROSE[:300], 300, progress=False)
    assert tok.vocabulary_size() <= 300
    assert lists(tok("<filler>")) == [tok.token_to_id("<filler>"), tok.end_token_id]


@pytest.mark.parametrize("name", ["Trained WordPiece", "Trained unigram .model"])
def test_a_stored_layer_exports_and_verifies(name, tmp_path):
    config = json.loads(json.dumps(layer(name).get_config()))
    kt.export(kt.Tokenizer.from_config(config), tmp_path / "1")
    report = verify(tmp_path / "1", families.FAMILIES[name]().source, TEXTS[-3:])
    assert report and not report.skipped, report.shortest


@pytest.mark.parametrize("flags", [{}, {"normalized": True}, {"normalized": False}])
def test_a_special_token_object_is_normalized_only_if_it_says_so(flags):
    source, token = families.FAMILIES["BERT uncased"]().source, AddedToken("<Cut>", **flags)
    (*_, ours) = kt.from_pretrained(source, special_tokens=[token]).spec.added_tokens
    assert token == AddedToken("<Cut>", **flags)
    reference = AutoTokenizer.from_pretrained(source)
    reference.add_tokens([token], special_tokens=True)
    assert ours.normalized == (reference("<cut>").input_ids == reference("<Cut>").input_ids)


def test_ordinary_tokens_are_numbered_first():
    tok = kt.BytePairTokenizer({"a": 0}, [], special_tokens=["<pad>"], added_tokens=["<b>"])
    assert (tok.get_vocabulary(), tok.pad_token_id) == (["a", "<b>", "<pad>"], 2)


def test_a_conventional_name_takes_only_an_open_role():
    tok = word_pieces(special_tokens=["<pad>", "<mask>"])
    assert [tok.id_to_token(i) for i in (tok.pad_token_id, tok.mask_token_id)] == [
        "[PAD]",
        "<mask>",
    ]


@pytest.mark.parametrize("tokens", ["<pad>", {"pad_token": "<pad>"}, [3], ["\ud800"], 5])
def test_what_is_no_list_of_tokens(tokens):
    with pytest.raises(ValueError, match="special_tokens is"):
        word_pieces(special_tokens=tokens)


def test_the_command():
    source = families.FAMILIES["Trained WordPiece"]()
    size = source.reference.get_vocab_size()
    options = "--special-token", "<b>", "--added-token", "<a>"
    encoded = run("encode", source.source, "<a><b>", "--no-special-tokens", *options)
    assert encoded.out == f"{size} {size + 1}\n<a> <b>\n"
    assert (
        run("decode", source.source, size, size + 1, "--skip-special-tokens", *options).out
        == "<a>\n"
    )
