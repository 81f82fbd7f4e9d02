"""Every family, from its files to its ids."""

import dataclasses
import functools
import json
import random
import shutil
import string

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import keras_tokenize as kt
from tests.conformance import report
from tests.support.families import FAMILIES, WITH_TIKTOKEN, folder_without_json
from tests.support.material import BYTE_STRINGS, HARD_TEXTS, PROSE

# One family for each distinct pipeline.
PIPELINES = [
    *["GPT-2", "RoBERTa", "SmolLM2", "ModernBERT", "CodeGen", "CLIP", "Llama 2", "Mistral"],
    *["Llama 3", "BERT uncased", "MPNet", "T5", "ALBERT", "XLNet", "Word-level", "Trained BPE"],
    *["Trained Unigram", "Mistral .model", "ByteLevel normalizer", "o200k"],
]


@functools.cache
def texts():
    prose = ["\n".join(PROSE[at : at + 10]) for at in range(0, 1000, 10)]
    foreign = [
        f"{'中文字体库'[:n]}{tail}" for n in range(6) for tail in ("-" * 7, "000", "a文" * 3)
    ]
    return HARD_TEXTS + foreign + report.drawn_texts(400) + report.code_point_texts(97) + prose


@functools.cache
def batches_by_route():
    """What a long batch is made of decides how its words are cut, found and merged."""
    rng = random.Random(0)
    odd = [text for text in HARD_TEXTS + report.drawn_texts(200) if len(text) < 200]
    odd = [text for text in odd if "\0" not in text]
    prose = ["\n".join(PROSE[at : at + 10]) for at in range(0, 3000, 10)]

    def drawn(characters):
        return ["".join(rng.choices(characters, k=300)) for _ in range(200)]

    return {
        "prose": prose + odd,
        "prose with a NUL": [*prose, "the\0 a\0\0 \0the"],
        "no spaces": drawn(string.ascii_letters + string.digits + "+/=-") + odd,
        "short wide pieces": drawn("的一是了中文，。 приветé😀a1") + odd,
        "long wide words": drawn("приветмирकखगािी" * 2 + " ") + odd,
    }


@pytest.mark.parametrize("name", FAMILIES)
def test_ids_are_the_references(name):
    family = FAMILIES[name]()
    tokenizer = report.load(family)
    wrong, ties = report.differing_ids(tokenizer, family, texts())
    assert wrong + ties == []
    if name not in PIPELINES:
        return
    assert report.differing_decodings(tokenizer, family, texts()) == []

    for route, batch in batches_by_route().items():
        assert report.differing_ids(tokenizer, family, batch)[0] == [], route

    # Small inputs take other branches than large ones, and rows must not affect each other.
    assert [tokenizer(text).numpy().tolist() for text in HARD_TEXTS] == family.ids(HARD_TEXTS)
    if isinstance(family.reference, tokenizers.Tokenizer):
        assert report.differing_offsets(tokenizer, family, texts()) == []
    if name in WITH_TIKTOKEN:
        assert report.differing_starts(tokenizer, family, texts()) == []

    @given(st.lists(BYTE_STRINGS, max_size=4))
    def survives_invalid_utf8(rows):
        ids = tokenizer(rows).to_list()
        if name.endswith(".model"):
            assert ids == family.ids(rows)
        elif name not in WITH_TIKTOKEN and "ByteLevel" not in str(family.reference.pre_tokenizer):
            assert ids == family.ids(row.decode(errors="replace") for row in rows)
        else:
            assert ids == [tokenizer(row).numpy().tolist() for row in rows]

    survives_invalid_utf8()


@pytest.mark.parametrize("name", PIPELINES)
def test_no_text_yields_a_control_id(name):
    family = FAMILIES[name]()
    tokenizer = kt.from_pretrained(
        family.source, split_special_tokens=True, add_special_tokens=False
    )
    specials = [tokenizer.id_to_token(index) for index in tokenizer.special_token_ids]
    # The unknown token stands for characters that the vocabulary lacks, so it cannot be barred.
    controls = set(tokenizer.special_token_ids) - {tokenizer.unk_token_id}
    if tokenizer.unk_token_id == tokenizer.end_token_id:
        controls = set(tokenizer.special_token_ids)
    full_width = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
    disguises = [str, str.upper, str.lower, lambda s: s.translate(full_width), "\u200b".join]
    parts = st.sampled_from([disguise(token) for token in specials for disguise in disguises])

    @given(
        st.lists(st.lists(parts | st.sampled_from(" a\n"), max_size=4).map("".join), max_size=30)
    )
    def check(rows):
        assert not controls & set(tokenizer(rows + specials).flat_values.numpy().tolist())

    check()


def test_xlm_roberta_has_fairseqs_ids(tmp_path):
    folder = shutil.copytree(folder_without_json("XLM-RoBERTa"), tmp_path / "model")
    tokenizer = kt.from_pretrained(folder, split_special_tokens=True)
    assert tokenizer(["Hello World!", " <unk>"]).to_list() == [
        [0, 35378, 6661, 38, 2],
        [0, 4426, 3678, 2740, 2],
    ]


@pytest.mark.parametrize(("name", "token"), [("GPT-2", "!"), ("CLIP", "!"), ("GPT-2", "<eos>")])
def test_splitting_special_tokens_where_an_ordinary_token_has_a_role(name, token, tmp_path):
    """A character stays text, and an added token becomes a control token."""
    family, text = FAMILIES[name](), "wow!! a!?<eos>"
    changed = tokenizers.Tokenizer.from_str(family.reference.to_str())
    changed.add_tokens([token] if len(token) > 1 else [])
    changed.save(str(tmp_path / "tokenizer.json"))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"pad_token": token}))
    tokenizer = kt.from_pretrained(tmp_path, split_special_tokens=True)
    assert tokenizer.pad_token_id == changed.token_to_id(token)
    assert tokenizer([text]).to_list() == family.ids([text])


def test_a_replaced_character_keeps_all_its_bytes():
    tokenizer = kt.WordPieceTokenizer(["[UNK]", "[CLS]", "[SEP]"], add_special_tokens=False)
    plain = kt.Tokenizer(dataclasses.replace(tokenizer.spec, normalizers=(), post_processors=()))
    _, starts, ends = plain.tokenize_with_offsets(b"a \xf0\x9f\x98 \xe2\x82 \x80")
    assert (starts.numpy().tolist(), ends.numpy().tolist()) == ([0, 2, 6, 9], [1, 5, 8, 10])
