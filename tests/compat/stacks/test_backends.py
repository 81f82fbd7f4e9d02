"""Keras on torch and on JAX. A process has one backend, so each case is a script."""

import pytest

from tests.support.manual import ROOT, run_script, run_section

on_each_backend = pytest.mark.parametrize("backend", ["torch", "jax"])


@on_each_backend
def test_the_manuals_batches_go_into_fit(backend, tmp_path):
    run_section("Keras on torch and JAX", tmp_path, KERAS_BACKEND=backend)


_MISTAKES = f"""
import keras, numpy, pytest, torch
import keras_tokenize as kt
from tests.support.tiny import CLS, PAD, SEP, A, lists, word_pieces

tok = word_pieces(sequence_length=4)
for layer in (tok, kt.ModelInputs(tok)):
    with pytest.raises(TypeError, match="collate_fn"):
        keras.Sequential([layer])
    with pytest.raises(TypeError, match="collate_fn"):
        layer(keras.Input((), dtype="string"))
with pytest.warns(UserWarning, match="collate_fn"):
    keras.saving.load_model({str(ROOT / "tests/compat/stored/format_2.keras")!r})

with pytest.raises(RuntimeError, match='"spawn"'):
    options = dict(num_workers=1, multiprocessing_context="fork", timeout=60)
    list(torch.utils.data.DataLoader(["a"], collate_fn=tok, **options))

assert lists(tok(["a"])) == [[CLS, A, SEP, PAD]]
table = [numpy.arange(8.0)[:, None]]
means = keras.layers.GlobalAveragePooling1D()(kt.MaskedEmbedding(8, 1, weights=table)(tok(["a"])))
assert keras.ops.convert_to_numpy(means).item() == pytest.approx((CLS + A + SEP) / 3)
"""


@on_each_backend
def test_mistakes_name_their_remedy_and_direct_calls_work(backend, tmp_path):
    run_script(_MISTAKES, tmp_path, KERAS_BACKEND=backend)
