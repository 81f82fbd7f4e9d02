"""Sends requests to an export in a process that has only TensorFlow's C++ runtime."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.framework import op_def_pb2
from tensorflow.core.protobuf import saved_model_pb2

INSTALLED = Path(tf.__file__).parent.parent


def _run(site_packages, job):
    command = [sys.executable, "-I", "-S", Path(__file__).with_name("cpp_loader.py"), site_packages]
    done = subprocess.run(command, input=pickle.dumps(job), capture_output=True, timeout=180)
    assert done.returncode == 0, done.stderr.decode(errors="replace")[-3000:]
    return pickle.loads(done.stdout)


def registered_ops(site_packages, text_ops=()):
    return {
        op.name
        for op in op_def_pb2.OpList.FromString(_run(site_packages, {"text_ops": text_ops})).op
    }


def meta_graph(folder):
    saved = saved_model_pb2.SavedModel.FromString(Path(folder, "saved_model.pb").read_bytes())
    return saved.meta_graphs[0]


def serve(folder, requests, *, threads=1, text_ops=(), site_packages=INSTALLED):
    """For each `(signature name, inputs)`, a dict of arrays or the error's message."""
    signatures = meta_graph(folder).signature_def
    calls, names = [], []
    for name, inputs in requests:
        signature = signatures[name]
        assert set(inputs) == set(signature.inputs)
        feeds = {
            info.name: _flat(inputs[key], info.dtype) for key, info in signature.inputs.items()
        }
        names.append(list(signature.outputs))
        calls.append((feeds, [signature.outputs[key].name for key in names[-1]]))
    job = {"folder": str(folder), "requests": calls, "threads": threads, "text_ops": text_ops}
    return [
        answer if isinstance(answer, str) else dict(zip(keys, map(_array, answer), strict=True))
        for keys, answer in zip(names, _run(site_packages, job), strict=True)
    ]


def _flat(value, dtype):
    array = np.array(value, object)
    return dtype, array.shape, [v.encode() if isinstance(v, str) else v for v in array.flat]


def _array(tensor):
    dtype, shape, values = tensor
    return np.array(values, tf.as_dtype(dtype).as_numpy_dtype).reshape(shape)


def unpadded(answer):
    rows = zip(answer["input_ids"], answer["attention_mask"], strict=True)
    return [ids[mask != 0].tolist() for ids, mask in rows]


def padded(rows):
    """A `detokenize` request. The padding is no id at all, so it must never be read."""
    ids = tf.ragged.constant(rows, tf.int32).to_tensor(-1).numpy()
    return {"input_ids": ids, "attention_mask": (ids >= 0).astype(np.int32)}


def check_family(folder, family, texts, **options):
    """Eight threads call both signatures at once, and each answer is the reference's."""
    batches = [texts[start::8] for start in range(8)] * 2
    ids = [family.ids(batch) for batch in batches]
    requests = [("serving_default", {"text": batch}) for batch in batches]
    requests += [("detokenize", padded(rows)) for rows in ids]
    answers = serve(folder, requests, threads=8, **options)
    assert not [answer for answer in answers if isinstance(answer, str)]
    assert list(map(unpadded, answers[: len(batches)])) == ids
    for rows, answer in zip(ids, answers[len(batches) :], strict=True):
        assert [text.decode() for text in answer["text"]] == family.decodings(rows)
