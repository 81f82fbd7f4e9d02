"""No route may change a result. Each is forced on and off, whatever the batch would have chosen."""

import contextlib

import pytest
import tokenizers

import keras_tokenize as kt
from keras_tokenize.runtime import routes
from tests.conformance import report
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS, PROSE

# For each route, a family that has it.
FAMILY_BY_ROUTE = {
    "chunks": "Word-level",
    "parts": "Word-level",
    "merge_windows": "Trained BPE",
    "early_cuts": "Word-level",
    "plain_text": "Word-level",
    "few_words": "Trained WordPiece",
    "counted_filter": "Trained Unigram",
    "single_steps": "Trained WordPiece",
    "packed_words": "Word-level",
    "grouped_words": "Trained BPE .model",
    "pair_cuts": "GPT-2",
    "finished_symbols": "Trained BPE",
    "compared_openings": "Word-level",
    "compared_ranges": "Word-level",
    "first_byte_filter": "Word-level",
    "square_table": "Trained BPE",
    "foreign_runs": "Trained Unigram",
}
ONE_FOR_EACH_MODEL = ["RoBERTa", "Trained WordPiece", "Trained unigram .model"]
OTHERS = ["Llama 2", "Llama 3", "CLIP", "ModernBERT", "BERT uncased", "T5", "Mistral .model"]

_FOREIGN = [f"a{'ᚠᚢᚦᚨᚱᚲᚷ中文字体库'[:n]}{tail}" for n in range(13) for tail in ("", "-" * 7)]
# A NUL anywhere in a batch keeps all its words from being packed.
_WITHOUT_NUL = [text for text in HARD_TEXTS if "\0" not in text]
BATCHES = [
    HARD_TEXTS,
    _WITHOUT_NUL + _FOREIGN + PROSE[:300],
    [text for text in _WITHOUT_NUL if text.isascii()],
    PROSE[:300],
    ["a"],
    ["é"],
    [" "],
    [""],
]


def check_ids(name):
    family = FAMILIES[name]()
    tokenizer = report.load(family)
    for texts in BATCHES:
        assert report.differing_ids(tokenizer, family, texts) == ([], [])
    return tokenizer, family


@pytest.mark.parametrize("taken", [False, True])
@pytest.mark.parametrize("name", routes.ROUTES)
def test_one_route(name, taken, monkeypatch):
    route, choices = routes.ROUTES[name], []

    def recorded(*sizes):
        choices.append(route(*sizes))
        return choices[-1]

    monkeypatch.setattr(routes, name, recorded)
    with route.forced(taken):
        tokenizer, family = check_ids(FAMILY_BY_ROUTE[name])
        if name == "early_cuts":
            rows = kt.ModelInputs(tokenizer, 4, padding_side="right")(HARD_TEXTS)["input_ids"]
            for row, ids in zip(rows.numpy().tolist(), family.ids(HARD_TEXTS), strict=True):
                assert row[: len(ids)] == ids[:4]
    assert set(choices) == {taken}


@pytest.mark.parametrize("taken", [False, True])
@pytest.mark.parametrize(
    "name",
    [*ONE_FOR_EACH_MODEL, *(pytest.param(name, marks=pytest.mark.exhaustive) for name in OTHERS)],
)
def test_all_routes_at_once(name, taken, monkeypatch):
    monkeypatch.setattr(routes, "CHUNK_BYTES", 20_000)
    with contextlib.ExitStack() as stack:
        for route in routes.ROUTES.values():
            stack.enter_context(route.forced(taken))
        tokenizer, family = check_ids(name)
        if isinstance(family.reference, tokenizers.Tokenizer):
            assert report.differing_offsets(tokenizer, family, BATCHES[1]) == []
