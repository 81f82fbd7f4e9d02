"""tf.Transform, and the protobuf that comes with Beam's Google Cloud extra."""

import google.protobuf
from apache_beam.io.gcp import gcsio

import keras_tokenize as kt
from tests.support.manual import run_section
from tests.support.served import serve


def test_the_manuals_transform_is_served(tmp_path):
    run_section("tf.Transform", tmp_path)
    request = ("serving_default", {"text": ["Hello world", "Hi"]})
    (answer,) = serve(tmp_path / "models/transform/1", [request])
    assert answer["ids"].tolist() == [[101, 7592, 2088, 102, 0], [101, 7632, 102, 0, 0]]


def test_a_sentencepiece_model_loads_beside_beam():
    assert gcsio.GcsIO and google.protobuf.__version__.startswith("6.")
    proto = kt.build_sentencepiece_proto({"a": 0, "b": 1, "ab": 2}, ["a b"])
    assert kt.SentencePieceTokenizer(proto)(["abb"]).to_list() == [[2, 1]]
