"""A tokenizer in a `dataset.map` that runs on the tf.data service."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS

# The service listens on every interface, so it gets a network of its own with only loopback.
ISOLATED = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]

PROGRAM = """
import fcntl, json, socket, struct, sys

SET_FLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SET_FLAGS, struct.pack("16sH22x", b"lo", UP))

import tensorflow as tf
import keras_tokenize as kt

service = tf.data.experimental.service
dispatcher = service.DispatchServer()
address = dispatcher.target.split("://")[1]
workers = [service.WorkerServer(service.WorkerConfig(address)) for _ in range(2)]

tok = kt.from_pretrained(sys.argv[1])
dataset = tf.data.Dataset.from_tensor_slices(json.load(sys.stdin)).batch(16)
dataset = dataset.map(lambda texts: (texts, tok(texts)))
dataset = dataset.apply(service.distribute("distributed_epoch", dispatcher.target))
rows = [zip(texts.numpy(), ids.to_list()) for texts, ids in dataset]
print(json.dumps([(text.decode(), ids) for batch in rows for text, ids in batch]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a network namespace")
def test_the_workers_give_the_references_ids():
    family = FAMILIES["GPT-2"]()
    command = [*ISOLATED, sys.executable, "-c", PROGRAM, family.source]
    done = subprocess.run(
        command, input=json.dumps(HARD_TEXTS), capture_output=True, text=True, timeout=180
    )
    assert done.returncode == 0, done.stderr[-3000:]
    expected = zip(HARD_TEXTS, family.ids(HARD_TEXTS), strict=True)
    assert sorted(map(tuple, json.loads(done.stdout))) == sorted(expected)
