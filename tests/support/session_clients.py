"""Serves an export to six clients at once, in a `Session` that runs each request on one thread.

python session_clients.py FOLDER < batches.json > ids.json
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

import tensorflow as tf

CLIENTS = 6
ROUNDS = 3


def main(folder):
    batches = json.load(sys.stdin)
    config = tf.compat.v1.ConfigProto(
        inter_op_parallelism_threads=2, experimental={"executor_type": "SINGLE_THREADED_EXECUTOR"}
    )
    with tf.compat.v1.Session(graph=tf.Graph(), config=config) as session:
        meta_graph = tf.compat.v1.saved_model.load(session, ["serve"], folder)
        signature = meta_graph.signature_def["serving_default"]
        fetches = [signature.outputs[name].name for name in ("input_ids", "attention_mask")]

        def request(texts):
            ids, mask = session.run(fetches, {signature.inputs["text"].name: texts})
            return [row[used > 0].tolist() for row, used in zip(ids, mask, strict=True)]

        def client(_):
            return [request(texts) for texts in batches * ROUNDS]

        with ThreadPoolExecutor(CLIENTS) as clients:
            json.dump(list(clients.map(client, range(CLIENTS))), sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
