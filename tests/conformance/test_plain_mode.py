"""`KERAS_TOKENIZE_RUNTIME=plain`: the same stages, without the tricks."""

import json
import subprocess
import sys

import pytest
import tokenizers

import keras_tokenize as kt
from tests.conformance import report
from tests.support import session_clients
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS, PROSE, SHORT_TEXTS
from tests.support.served import meta_graph

# Between them, these use every trick: only a Unigram `.model` needs sums in order.
SAMPLE = ["GPT-2", "Trained WordPiece", "Trained unigram .model"]
OTHERS = ["Llama 2", "Llama 3", "CLIP", "BERT uncased", "T5", "XLNet", "Mistral .model"]


@pytest.fixture(autouse=True)
def plain_mode(monkeypatch):
    monkeypatch.setenv("KERAS_TOKENIZE_RUNTIME", "plain")


@pytest.mark.parametrize(
    "name", [*SAMPLE, *(pytest.param(name, marks=pytest.mark.exhaustive) for name in OTHERS)]
)
def test_results_are_the_references(name):
    family = FAMILIES[name]()
    tokenizer = kt.from_pretrained(family.source)
    for texts in (HARD_TEXTS + PROSE[:500], ["Plain text."], [""], ["word " * 200] * 1100):
        assert report.differing_ids(tokenizer, family, texts) == ([], [])
    assert report.differing_decodings(tokenizer, family, HARD_TEXTS) == []
    if isinstance(family.reference, tokenizers.Tokenizer):
        assert report.differing_offsets(tokenizer, family, HARD_TEXTS) == []


def test_an_export_answers_six_clients_on_the_single_threaded_executor(tmp_path):
    """The fast mode deadlocks in such a `Session`. The last batch is large enough to be chunked."""
    family = FAMILIES["Trained WordPiece"]()
    kt.export(kt.from_pretrained(family.source), tmp_path / "1")
    functions = meta_graph(tmp_path / "1").graph_def.library.function
    ops = {node.op for function in functions for node in function.node_def}
    assert not ops & {"MapDefun", "SparseToDense", "SerializeTensor"}

    batches = [SHORT_TEXTS, ["a b"], ["a" + " " * 400_000] * 4]
    done = subprocess.run(
        [sys.executable, session_clients.__file__, tmp_path / "1"],
        input=json.dumps(batches),
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    expected = [family.ids(texts) for texts in batches] * session_clients.ROUNDS
    assert json.loads(done.stdout) == [expected] * session_clients.CLIENTS
