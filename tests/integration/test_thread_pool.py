"""A process whose thread pool is as small as it can be."""

import subprocess
import sys


def test_a_pool_of_one_thread_is_enough_and_nothing_is_logged():
    """With more chunks in flight than threads, a function that waited for the pool would hang."""
    program = """
import tensorflow as tf
tf.config.threading.set_inter_op_parallelism_threads(1)
import keras_tokenize as kt
vocab = ["[UNK]", "[CLS]", "[SEP]", "a", "##b"]
tok = kt.WordPieceTokenizer(vocab, lowercase=True, add_special_tokens=False)
ids = tok(["ab \\u00e1 " * 1000] * 1000)
print(ids[-1, :3].numpy().tolist(), tok.detokenize(ids[-1, :3]).numpy().decode())
"""
    words = [sys.executable, "-c", program]
    done = subprocess.run(words, capture_output=True, text=True, timeout=300, check=True)
    assert done.stdout == "[3, 4, 3] ab a\n"
    assert "WARNING:tensorflow" not in done.stderr
