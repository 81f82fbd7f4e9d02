"""Each family's export in TensorFlow's C++ loader, which is what TF Serving runs."""

import pytest

import keras_tokenize as kt
from keras_tokenize.serving.linked_ops import ops_of
from keras_tokenize.verify import verify
from tests.conformance import report
from tests.support.exports import DEFAULT_FAMILIES, byte_pair_files, exported
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS
from tests.support.served import check_family, meta_graph


@pytest.mark.parametrize("name", DEFAULT_FAMILIES)
def test_eight_threads_get_the_reference_without_tf_text(name):
    check_family(exported(name), FAMILIES[name](), HARD_TEXTS)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", [name for name in FAMILIES if name not in DEFAULT_FAMILIES])
def test_every_other_family(name, tmp_path):
    family = FAMILIES[name]()
    kt.export(report.load(family), tmp_path)
    check_family(tmp_path, family, HARD_TEXTS)


@pytest.mark.exhaustive
def test_the_sentencepiece_engine_runs_with_the_library_that_the_server_links(tmp_path):
    family, options = FAMILIES["GPT-2"](), {"special_tokens": ["<|endoftext|>"]}
    tok = kt.BytePairTokenizer(*byte_pair_files("GPT-2"), engine="sentencepiece", **options)
    kt.export(tok, tmp_path)
    assert "SentencepieceTokenizeOp" in ops_of(meta_graph(tmp_path).graph_def)
    check_family(tmp_path, family, HARD_TEXTS, text_ops=["_sentencepiece_tokenizer.so"])
    assert verify(tmp_path, family.source)
