"""Prints the wall times and memory of 60 MB of English: `CORPUS FAMILY THREADS`."""

import json
import os
import re
import sys
import time
from pathlib import Path

from benchmarks.texts import BATCH, large_batch
from benchmarks.timing import best_times, over, use_threads


def memory(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def reset_peak_memory():
    Path("/proc/self/clear_refs").write_text("5")
    return memory("VmRSS")


def main(corpus, name, threads):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    use_threads(threads)
    import tensorflow as tf

    import keras_tokenize as kt
    from benchmarks.peers import graph
    from tests.support.families import FAMILIES

    layer = kt.from_pretrained(FAMILIES[name]().source)
    function = graph(layer)
    texts = tf.constant(large_batch(corpus))
    small = tf.unstack(tf.reshape(texts, [-1, BATCH]))
    function(small[0])

    before = reset_peak_memory()
    function(texts)
    growth = (memory("VmHWM") - before) / int(tf.reduce_sum(tf.strings.length(texts)))

    data = tf.data.Dataset.from_tensor_slices(texts).batch(BATCH)
    data = data.map(layer, num_parallel_calls=threads)
    runs = {"large": lambda: function(texts), "batches": over(function, small)}
    runs["dataset"] = over(lambda ids: None, data)
    print(json.dumps(best_times(runs, 3, time.perf_counter) | {"memory": growth}))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
