"""Where a layer cannot run, it names the remedy."""

import multiprocessing
import sys
from functools import partial

import pytest
import tensorflow as tf

import keras_tokenize as kt
from tests.support.tiny import CLS, SEP, A, B, lists, word_pieces

VOCAB, MERGES = {"a": 0, "b": 1, "ab": 2}, ["a b"]


def uses(tok):
    """Each way to build or call a layer."""
    detokenizer = kt.Detokenizer(tok)
    return [
        word_pieces,
        partial(tok, ["a"]),
        partial(tok.tokenize_with_offsets, ["a"]),
        partial(tok.detokenize, [A]),
        partial(kt.ModelInputs(tok), ["a"]),
        partial(detokenizer, [[A]]),
        partial(detokenizer.step, [[A]]),
    ]


def all_name_spawn(calls):
    for call in calls:
        with pytest.raises(RuntimeError, match='"spawn"'):
            call()


def test_a_forked_worker_raises_at_once():
    tok = word_pieces()
    worker = multiprocessing.get_context("fork").Process(target=all_name_spawn, args=[uses(tok)])
    worker.start()
    worker.join(60)
    worker.kill()
    assert worker.exitcode == 0
    assert lists(tok(["a"])) == [[CLS, A, SEP]]


def test_a_tensorflow_1_graph_is_sent_to_an_export():
    for call in uses(word_pieces()):
        with tf.Graph().as_default(), pytest.raises(RuntimeError, match="saved_model.load"):
            call()


@pytest.mark.parametrize("traced", [False, True])
def test_vectorized_map_is_sent_to_a_plain_call(traced):
    tok, texts = word_pieces(sequence_length=3), tf.constant(["a", "b"])

    def mapped():
        return tf.vectorized_map(tok, texts)

    with pytest.raises(TypeError, match="batch of any rank"):
        (tf.function(mapped) if traced else mapped)()
    assert lists(tf.vectorized_map(lambda row: row[1], tok(texts))) == [A, B]


def test_a_module_that_holds_a_layer_lists_its_variables():
    module = tf.Module()
    module.layer, module.scale = kt.ModelInputs(word_pieces()), tf.Variable(1.0)
    assert [id(variable) for variable in module.trainable_variables] == [id(module.scale)]


def test_without_tf_text_only_a_stored_layer_may_name_its_engine(monkeypatch):
    config = kt.BytePairTokenizer(VOCAB, MERGES).get_config() | {"engine": "sentencepiece"}
    monkeypatch.setitem(sys.modules, "tensorflow_text", None)
    assert lists(kt.BytePairTokenizer.from_config(config)(["aab"])) == [[0, 2]]
    with pytest.raises(ImportError, match="Leave `engine` out"):
        kt.BytePairTokenizer(VOCAB, MERGES, engine="sentencepiece")
