"""tf.Transform, and the protobuf that comes with Beam's Google Cloud extra."""

import apache_beam as beam
import google.protobuf
import tensorflow as tf
import tensorflow_transform as tft
import tensorflow_transform.beam as tft_beam
from apache_beam.io.gcp import gcsio

import keras_tokenize as kt
from tests.support.manual import run_section
from tests.support.served import serve
from tests.support.tiny import BANG, CLS, SEP, A, B, lists, word_pieces


def test_the_manuals_transform_is_served(tmp_path):
    run_section("tf.Transform", tmp_path)
    request = ("serving_default", {"text": ["Hello world", "Hi"]})
    (answer,) = serve(tmp_path / "models/transform/1", [request])
    assert answer["ids"].tolist() == [[101, 7592, 2088, 102, 0], [101, 7632, 102, 0, 0]]


def test_ragged_ids_prompts_and_a_layer_built_inside(tmp_path):
    tok = word_pieces(dtype="int64")
    prompt = kt.Prompt(tok, "{text} !", 5)

    def preprocessing_fn(inputs):
        inside = kt.ModelInputs(word_pieces(dtype="int64"), 3)
        return {
            "ragged": tok(inputs["text"]),
            "prompt": prompt(inputs)["input_ids"],
            "inside": inside(inputs["text"])["input_ids"],
        }

    metadata = tft.DatasetMetadata.from_feature_spec({"text": tf.io.FixedLenFeature([], tf.string)})
    with beam.Pipeline("FnApiRunner") as pipeline, tft_beam.Context(str(tmp_path / "scratch")):
        rows = pipeline | beam.Create([{"text": "a"}])
        transform = (rows, metadata) | tft_beam.AnalyzeDataset(preprocessing_fn)
        _ = transform | tft_beam.WriteTransformFn(str(tmp_path))
    layer = tft.TFTransformOutput(str(tmp_path)).transform_features_layer()
    assert {key: lists(ids) for key, ids in layer({"text": tf.constant(["a b"])}).items()} == {
        "ragged": [[CLS, A, B, SEP]],
        "prompt": [[CLS, A, B, BANG, SEP]],
        "inside": [[CLS, A, SEP]],
    }


def test_a_sentencepiece_model_loads_beside_beam():
    assert gcsio.GcsIO and google.protobuf.__version__.startswith("6.")
    proto = kt.build_sentencepiece_proto({"a": 0, "b": 1, "ab": 2}, ["a b"])
    assert kt.SentencePieceTokenizer(proto)(["abb"]).to_list() == [[2, 1]]
