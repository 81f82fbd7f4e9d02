"""Prints the time and memory of large inputs at SIZE bytes and at ten times that: `FAMILY SIZE`."""

import ctypes
import itertools
import json
import os
import random
import re
import sys
import time
from pathlib import Path

from benchmarks.texts import TEXT_LENGTH, batches
from benchmarks.timing import use_threads


def memory(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024


def reset_peak_memory():
    Path("/proc/self/clear_refs").write_text("5")
    return memory("VmRSS")


def falling_word(merges):
    """The longest word in which each pair of letters merges before the pair to its left."""
    longest = {"a": "a"}
    for left, right in reversed(merges):
        if re.fullmatch("[A-Za-z]{2}", left + right):
            longest[right] = max(longest.get(right, ""), longest.get(left, left) + right, key=len)
    return max(longest.values(), key=len)


def large_inputs(english, special_token, merges):
    """By name: a function from a size in bytes to texts."""
    rng = random.Random(0)

    def run_of(unit):
        return lambda size: ["a" + unit * (size // len(unit.encode())) + "a"]

    def prose(size):
        return list(itertools.islice(itertools.cycle(english), size // TEXT_LENGTH))

    return {
        "Texts of 1,000 characters": prose,
        "One huge text": lambda size: ["".join(prose(size))],
        "Empty texts": lambda size: [""] * size,
        "Spaces": run_of(" "),
        "Combining marks": run_of("\u0301\u0323"),
        "Special tokens": run_of(special_token),
        "One long word": lambda size: ["to be"] * 999 + ["".join(rng.choices("acegt", k=size))],
        "Falling merge ranks, or else one letter": run_of(falling_word(merges)),
        "U+FDFA, which NFKC makes 11 times longer": run_of("\ufdfa"),
    }


def cost(function, texts):
    """Seconds, and bytes by which the peak memory grows."""
    ctypes.CDLL(None).malloc_trim(0)
    before, started = reset_peak_memory(), time.process_time()
    function(texts)
    return time.process_time() - started, memory("VmHWM") - before


def main(name, size):
    # With oneDNN on, TensorFlow keeps freed memory, which would hide each next peak.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    use_threads(1)
    import tensorflow as tf

    import keras_tokenize as kt
    from tests.support.families import FAMILIES

    layer = kt.from_pretrained(FAMILIES[name]().source)
    english = [text for batch in batches(None, "english") for text in batch]
    layer(english * 3)  # The first large call sets up what the later ones reuse.
    cells = {}
    special_token = layer.id_to_token(layer.special_token_ids[-1])
    merges = getattr(layer.spec.model, "merges", ())
    for case, make in large_inputs(english, special_token, merges).items():
        small, large = (cost(layer, tf.constant(make(size * n))) for n in (1, 10))
        cells[case] = f"{small[0]:.2f} → {large[0]:.1f} s, {small[1] >> 20} → {large[1] >> 20} MiB"
    print(json.dumps(cells))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
