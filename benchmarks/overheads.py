"""Prints the costs that lie around a call, as JSON: `CPUS [tiny]`.

Two logical CPUs measure a distribution strategy, and one measures all the rest.
"""

import ctypes
import gc
import itertools
import json
import os
import sys
from functools import cache

import numpy as np

from benchmarks.growth import cost, memory
from benchmarks.texts import BATCH, batches
from benchmarks.timing import best_times, use_threads

_STEPS = 16


def family(name):
    from tests.support.families import FAMILIES

    return FAMILIES[name]()


def load(name):
    import keras_tokenize as kt

    return kt.from_pretrained(family(name).source)


layer = cache(load)


def beside(ours, theirs, what):
    return f"{ours * 1e3:.3g} ms", f"{theirs * 1e3:.3g} ms for {what}"


def mapped(function):
    """96 batches of 8 short texts."""
    import tensorflow as tf

    texts = [text[:120] for batch in batches(None, "english") for text in batch]
    return tf.data.Dataset.from_tensor_slices(texts).batch(8).map(function)


def iterator_start(name):
    import tensorflow as tf

    ours, plain = mapped(layer(name)), mapped(tf.strings.length)
    times = best_times({"ours": lambda: next(iter(ours)), "plain": lambda: next(iter(plain))})
    return beside(*times.values(), "a plain map")


def mirrored_epoch(name):
    import tensorflow as tf

    strategy, tok = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]), layer(name)

    def epoch(dataset):
        return lambda: list(strategy.experimental_distribute_dataset(dataset))

    ours, plain = mapped(lambda texts: tok(texts).to_tensor()), mapped(tf.strings.length)
    ours, plain = best_times({"ours": epoch(ours), "plain": epoch(plain)}, 2).values()
    return f"{ours:.1f} s", f"{plain:.1f} s for a plain map"


def rows_of_ids(name, kind, length):
    rows = family(name).ids(batches(None, kind)[0])
    return np.array([list(itertools.islice(itertools.cycle(row), length)) for row in rows], "int32")


def streaming_step(name, kind, length):
    """`DecodeStream` takes one id for one row, so a loop in Python calls it for each."""
    import tensorflow as tf
    from tokenizers.decoders import DecodeStream

    import keras_tokenize as kt

    ids, reference = rows_of_ids(name, kind, length + _STEPS), family(name).reference
    step, grown = kt.Detokenizer(layer(name)).step, range(length + 1, length + _STEPS + 1)
    tensors, columns = [tf.constant(ids[:, :end]) for end in grown], ids[:, length:].T.tolist()
    starts, first_emitted = step(ids[:, :length])

    def ours():
        emitted, pieces = first_emitted, []
        for tensor in tensors:
            piece, emitted = step(tensor, emitted)
            pieces.append(piece)
        return pieces

    def theirs():
        streams = [DecodeStream(skip_special_tokens=False) for _ in ids]
        return [[s.step(reference, i) for s, i in zip(streams, c, strict=True)] for c in columns]

    texts = tf.strings.join([starts, *ours()]).numpy()
    wholes = reference.decode_batch(ids.tolist(), False)
    assert all(a.encode().startswith(b) for a, b in zip(wholes, texts, strict=True)), name
    times = best_times({"ours": ours, "theirs": theirs}, 20)
    return beside(*(seconds / _STEPS for seconds in times.values()), "`DecodeStream`")


def large_decoding(name, count):
    import tensorflow as tf

    rows = rows_of_ids(name, "english", 250)
    small, large = (tf.constant(np.resize(rows, (count * n // 250, 250))) for n in (1, 10))
    layer(name).detokenize(small)  # The first large call sets up what the later ones reuse.
    small, large = (cost(layer(name).detokenize, ids) for ids in (small, large))
    return f"{small[0]:.2f} → {large[0]:.2f} s, {small[1] >> 20} → {large[1] >> 20} MiB", ""


def left_behind(name, use, count):
    """The growth of memory for each layer after the first."""
    import tensorflow as tf

    sizes = []
    gc.freeze()  # A collection need not go over all of TensorFlow.
    for _ in range(count + 1):
        use(load(name))
        for _ in range(3):  # Each collection frees the functions that the last one's held.
            gc.collect()
            tf.range(3)
        ctypes.CDLL(None).malloc_trim(0)
        sizes.append(memory("VmRSS"))
    return f"{(sizes[-1] - sizes[0]) / count / 2**20:.1f} MiB", ""


def on_one_cpu(tiny):
    few = slice(1 if tiny else None)
    for name in ("GPT-2", "BERT uncased")[few]:
        yield f"Starting an iterator, {name}", iterator_start(name)
    streams = [("GPT-2", "english", 64), ("GPT-2", "english", 4096), ("GPT-2", "multilingual", 64)]
    streams += [(name, "english", 64) for name in ("Mistral", "BERT uncased")]
    for name, kind, length in streams[few]:
        work = f"A streaming step for {BATCH} rows of {length:,} ids, {name}, {kind}"
        yield work, streaming_step(name, kind, length)
    yield "Decoding 1 → 10 million ids, GPT-2", large_decoding("GPT-2", 10**3 if tiny else 10**6)
    yield "What a deleted GPT-2 layer leaves", left_behind("GPT-2", id, 1 if tiny else 2)
    if not tiny:
        yield "The same after a call", left_behind("GPT-2", lambda tok: tok(["Hello"]), 1)


def main(cpus, tiny):
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"  # As in `growth`, so that memory is handed back.
    use_threads(1)
    import tensorflow as tf

    if cpus == 1:
        rows = dict(on_one_cpu(tiny))
    else:
        (cpu,) = tf.config.list_physical_devices("CPU")
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
        rows = {"An epoch under `MirroredStrategy` on two CPUs, GPT-2": mirrored_epoch("GPT-2")}
    print(json.dumps(rows))


if __name__ == "__main__":
    main(int(sys.argv[1]), "tiny" in sys.argv[2:])
