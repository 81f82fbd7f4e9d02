"""Exports in the TensorFlow that TF Serving 2.19 is built on.

    pip install --no-deps --target FOLDER -r tests/compat/old_runtime/requirements.txt
    OLD_TENSORFLOW=FOLDER pytest tests/compat/old_runtime

Only its C++ libraries and the server's message definitions are used, so it needs no dependencies.
"""

import os
import sys
from pathlib import Path

import pytest
import tensorflow as tf

from keras_tokenize.serving.linked_ops import linked_ops
from tests.support.exports import DEFAULT_FAMILIES, exported
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS
from tests.support.served import check_family, registered_ops, serve, unpadded

FOLDER = os.environ.get("OLD_TENSORFLOW", "")
pytestmark = pytest.mark.skipif(not FOLDER, reason="OLD_TENSORFLOW names no folder")


@pytest.mark.parametrize("name", DEFAULT_FAMILIES)
def test_an_older_runtime_gives_the_reference(name):
    assert list(Path(FOLDER).glob("tensorflow*-2.19.*.dist-info"))
    check_family(exported(name), FAMILIES[name](), HARD_TEXTS, site_packages=FOLDER)


def test_an_older_runtime_cuts_a_huge_text_at_seams():
    texts = [" ".join(HARD_TEXTS[:100]) * (2**21 // len(" ".join(HARD_TEXTS[:100])))]
    requests = [("serving_default", {"text": texts})]
    (answer,) = serve(exported("GPT-2"), requests, site_packages=FOLDER)
    assert unpadded(answer) == FAMILIES["GPT-2"]().ids(texts)


def test_the_runtime_has_every_listed_op():
    libraries = [path.name for path in Path(FOLDER, "tensorflow_text/python/ops").glob("_*.so")]
    listed = linked_ops()
    assert set(listed["tensorflow"]) <= registered_ops(FOLDER)
    # The wheel keeps this one op in a package of its own, beside the metrics.
    assert set(listed["tensorflow_text"]) - registered_ops(FOLDER, libraries) == {"RougeL"}


def test_the_servers_own_messages_read_the_warm_up_requests(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path, FOLDER])
    from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

    folder, requests = exported("GPT-2"), []
    for record in tf.data.TFRecordDataset(folder / "assets.extra/tf_serving_warmup_requests"):
        request = PredictionLog.FromString(record.numpy()).predict_log.request
        inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        requests.append((request.model_spec.signature_name, inputs))
    assert [name for name, _ in requests] == [
        "serving_default",
        "detokenize",
        "detokenize_by_length",
        "self_check",
    ]
    encoded, *decoded, checked = serve(folder, requests, site_packages=FOLDER)
    assert encoded["input_ids"][0, :2].tolist() == [15496, 995]
    assert [answer["text"].tolist() for answer in decoded] == [[b'"']] * 2
    assert checked["passed"].tolist() == [True]
    assert {len(tensor) for _, inputs in requests for tensor in inputs.values()} == {1}
