"""`BytePairTokenizer` on real files and both engines, against `ByteLevelBPETokenizer`."""

import functools

import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import keras_tokenize as kt
from tests.conformance import report
from tests.support.families import hub_folder
from tests.support.material import BYTE_STRINGS, HARD_TEXTS, TEXTS

GPT2, ROBERTA = "openai-community/gpt2", "FacebookAI/roberta-base"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENGINES = ["native", "sentencepiece"]


def files(repository):
    return [str(hub_folder(repository) / name) for name in ("vocab.json", "merges.txt")]


@functools.cache
def pair(repository, engine, special_tokens=(), add_prefix_space=False):
    reference = tokenizers.ByteLevelBPETokenizer(*files(repository), add_prefix_space)
    reference.add_special_tokens(list(special_tokens))
    tokenizer = kt.BytePairTokenizer(
        *files(repository),
        special_tokens=special_tokens,
        add_prefix_space=add_prefix_space,
        engine=engine,
    )
    return tokenizer, reference


def assert_same(tokenizer, reference, texts):
    assert tokenizer(texts).to_list() == [row.ids for row in reference.encode_batch(texts)]


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("repository", "options"),
    [(GPT2, ()), (ROBERTA, (("<s>", "<mask>", "<new>"), True)), (SMOLLM2, ())],
)
def test_ids_are_the_references(repository, options, engine):
    tokenizer, reference = pair(repository, engine, *options)
    assert_same(tokenizer, reference, HARD_TEXTS + report.code_point_texts(97) + ["a<new>b"])
    given(st.lists(TEXTS, max_size=6))(lambda texts: assert_same(tokenizer, reference, texts))()


@pytest.mark.exhaustive
@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("repository", [GPT2, ROBERTA, SMOLLM2])
def test_every_code_point(repository, engine):
    assert_same(*pair(repository, engine), report.code_point_texts())


@pytest.mark.parametrize("engine", ENGINES)
@given(rows=st.lists(BYTE_STRINGS, max_size=5))
def test_invalid_utf8_comes_back_byte_for_byte(engine, rows):
    tokenizer, _ = pair(GPT2, engine)
    ids = tokenizer(rows)
    assert tokenizer.detokenize(ids, raw_bytes=True).numpy().tolist() == rows
    repaired = [row.decode(errors="replace").encode() for row in rows]
    assert tokenizer.detokenize(ids).numpy().tolist() == repaired


def test_long_words_and_batches_of_many_chunks():
    words = ["=" * 100_001, "ACGTTGCA" * 9_000, "x" + " " * 50_000 + "y", "中文" * 20_000]
    assert_same(*pair(GPT2, "native"), (words + HARD_TEXTS) * 4)


def test_byte_offsets_cover_whole_characters():
    tokenizer, reference = pair(GPT2, "native")
    _, starts, ends = tokenizer.tokenize_with_offsets(HARD_TEXTS)
    for text, row_starts, row_ends in zip(
        HARD_TEXTS, starts.to_list(), ends.to_list(), strict=True
    ):
        expected = [
            tuple(len(text[:at].encode()) for at in span) for span in reference.encode(text).offsets
        ]
        assert list(zip(row_starts, row_ends, strict=True)) == expected


def test_vocabulary_members():
    tokenizer, reference = pair(GPT2, "native")
    assert tokenizer.vocabulary_size() == reference.get_vocab_size()
    assert (
        tokenizer.get_vocabulary()[262] == tokenizer.id_to_token(262) == reference.id_to_token(262)
    )
    assert tokenizer.token_to_id("Ġthe") == reference.token_to_id("Ġthe")
    assert (
        tokenizer.pad_token_id == tokenizer.end_token_id == reference.token_to_id("<|endoftext|>")
    )
    assert tokenizer.mask_token_id is None
    with pytest.raises(ValueError, match="-1 is not in"):
        tokenizer.id_to_token(-1)
    with pytest.raises(ValueError, match="'no such' is not in"):
        tokenizer.token_to_id("no such")
