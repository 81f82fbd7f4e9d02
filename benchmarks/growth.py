"""Prints the time and memory of odd inputs at 1 MB and at 10 MB: `CORPUS FAMILY`."""

import ctypes
import json
import os
import random
import sys
import time

from benchmarks.scaling import memory, reset_peak_memory
from benchmarks.texts import batches
from benchmarks.timing import use_threads

SIZE = 1_000_000


def odd_inputs(english, special_token):
    """By name: a function from a size in bytes to texts."""
    rng = random.Random(0)

    def run_of(unit):
        return lambda size: ["a" + unit * (size // len(unit.encode())) + "a"]

    return {
        "One huge text": lambda size: [(english * (size // len(english) + 1))[:size]],
        "Empty texts": lambda size: [""] * size,
        "Spaces": run_of(" "),
        "Combining marks": run_of("\u0301\u0323"),
        "Special tokens": run_of(special_token),
        "One long word": lambda size: ["to be"] * 999 + ["".join(rng.choices("acegt", k=size))],
    }


def cost(function, texts):
    """Seconds, and bytes by which the peak memory grows."""
    ctypes.CDLL(None).malloc_trim(0)
    before, started = reset_peak_memory(), time.process_time()
    function(texts)
    return time.process_time() - started, memory("VmHWM") - before


def memory_over_new_texts(function, count=1_000_000, batch=1000):
    """MB by which memory grows between a tenth of `count` random texts and all."""
    rng, readings = random.Random(0), []
    for _ in range(10):
        for _ in range(count // batch // 10):
            function([f"id {rng.randbytes(8).hex()} seen" for _ in range(batch)])
        readings.append(memory("VmRSS") / 1e6)
    return readings[-1] - readings[0]


def main(corpus, name):
    # With oneDNN on, TensorFlow keeps freed memory, which would hide each next peak.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    use_threads(1)
    import tensorflow as tf

    import keras_tokenize as kt
    from tests.support.families import FAMILIES

    layer = kt.from_pretrained(FAMILIES[name]().source)
    english = "".join(batches(corpus, "english")[0])
    layer([english] * 8)
    cells = {}
    for case, make in odd_inputs(english, layer.id_to_token(layer.special_token_ids[-1])).items():
        small, large = (cost(layer, tf.constant(make(SIZE * n))) for n in (1, 10))
        cells[case] = f"{small[0]:.2f} → {large[0]:.1f} s, {small[1] >> 20} → {large[1] >> 20} MiB"
    print(json.dumps(cells | {"A million new texts": f"{memory_over_new_texts(layer):+.0f} MB"}))


if __name__ == "__main__":
    main(*sys.argv[1:])
