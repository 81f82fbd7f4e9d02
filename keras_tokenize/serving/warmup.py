"""The requests that TF Serving runs before it takes traffic.

They are `PredictionLog` messages. The package that defines those pins its own TensorFlow, so their
few fields are written here by number:

    PredictionLog   6 predict_log
    PredictLog      1 request
    PredictRequest  1 model_spec, 2 inputs (a map, whose entries have 1 key, 2 value)
    ModelSpec       3 signature_name
"""

import warnings
from pathlib import Path

import tensorflow as tf

from keras_tokenize.serving.export_folder import extra_asset
from keras_tokenize.serving.outputs import Tensors
from keras_tokenize.serving.signature import Signature


def write_warmup(folder: Path, signatures: dict[str, Signature]) -> None:
    with tf.io.TFRecordWriter(str(extra_asset(folder, "tf_serving_warmup_requests"))) as writer:
        for name, signature in signatures.items():
            if signature.example is None:
                # A warm-up request that fails would keep the server from loading the model.
                message = f"{name} failed on plain example texts, so it has no warm-up request."
                warnings.warn(message, stacklevel=3)
            else:
                writer.write(_prediction_log(name, signature.example))


def _prediction_log(signature_name: str, inputs: Tensors) -> bytes:
    request = _field(1, _field(3, signature_name.encode()))
    for name, tensor in inputs.items():
        value = tf.make_tensor_proto(tensor.numpy()).SerializeToString()
        request += _field(2, _field(1, name.encode()) + _field(2, value))
    return _field(6, _field(1, request))


def _field(number: int, payload: bytes) -> bytes:
    """A length-delimited field. The length goes seven bits at a time, lowest first."""
    header, size = [number << 3 | 2], len(payload)
    while size >= 0x80:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*header, size]) + payload
