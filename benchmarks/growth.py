"""Odd inputs at one size and at ten times that. Time and memory should grow about tenfold."""

import ctypes
import random
import time

import tensorflow as tf

from benchmarks.scaling import memory, reset_peak_memory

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
    texts = tf.constant(texts)
    ctypes.CDLL(None).malloc_trim(0)
    before, started = reset_peak_memory(), time.process_time()
    function(texts)
    return time.process_time() - started, memory("VmHWM") - before


def memory_over_new_texts(function, count=1_000_000, batch=1000):
    """MB in use after a tenth of `count` random texts, and after all."""
    rng, readings = random.Random(0), []
    for _ in range(10):
        for _ in range(count // batch // 10):
            function(tf.constant([f"id {rng.randbytes(8).hex()} seen" for _ in range(batch)]))
        readings.append(memory("VmRSS") / 1e6)
    return readings[0], readings[-1]
