"""Each feature through each interface at each size, on English."""

import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import keras
import tensorflow as tf
import tokenizers

import keras_tokenize as kt
from benchmarks import peers
from benchmarks.texts import BATCH, large_batch, sizes
from benchmarks.timing import best_times, over, print_table
from tests.support.families import FAMILIES

LENGTH = 384  # Of dense outputs. It holds a text of 1,000 characters.
LARGE = "60 MB"
REFERENCE = "`tokenizers`"
FEATURES = ("Ids", "Offsets", "`ModelInputs`", "Decoding")


class Interfaces:
    """One feature of one family, behind each interface."""

    def __init__(self, layer, reference, feature):
        self.layer, self.feature = layer, feature
        self.decodes = feature == "Decoding"
        self.call, in_model, self.reference = self._callables(reference)
        spec = tf.RaggedTensorSpec([None, None], tf.int32) if self.decodes else peers.TEXTS[0]
        self.function = tf.function(lambda inputs: self.call(inputs), input_signature=[spec])
        inputs = keras.Input(spec.shape[1:], dtype=spec.dtype.name, ragged=self.decodes)
        self.model = keras.Model(inputs, in_model(inputs))
        with tempfile.TemporaryDirectory() as folder:
            served = in_model if isinstance(in_model, kt.ModelInputs) else layer
            kt.export(served, Path(folder, "1"))
            self.loaded = tf.saved_model.load(str(Path(folder, "1")))

    def _callables(self, reference):
        """The feature, the layer that gives it in a model, and the reference's counterpart."""
        layer = self.layer
        match self.feature:
            case "Ids":
                dense = kt.ModelInputs(layer, LENGTH, outputs=["input_ids"])
                return layer, lambda texts: dense(texts)["input_ids"], reference.encode_batch_fast
            case "Offsets":
                dense = kt.ModelInputs(layer, LENGTH, outputs=["input_ids", "offset_mapping"])
                offsets = partial(layer.tokenize_with_offsets, unit="char")
                return offsets, dense, reference.encode_batch
            case "Decoding":
                return layer.detokenize, kt.Detokenizer(layer), reference.decode_batch
        padded = tokenizers.Tokenizer.from_str(reference.to_str())
        padded.enable_truncation(LENGTH)
        padded.enable_padding(length=LENGTH)
        inputs = kt.ModelInputs(layer, LENGTH)
        return inputs, inputs, padded.encode_batch_fast

    def runs(self, batches):
        """By interface: a function that takes all `batches` through it."""
        tensors = [self.layer(batch) if self.decodes else tf.constant(batch) for batch in batches]
        lists = [_lists(ids) for ids in tensors] if self.decodes else batches
        data = tf.data.Dataset.from_tensor_slices(tf.concat(tensors, 0))
        data = data.batch(len(batches[0])).cache()
        over(lambda _: None, data)()
        # Otherwise tf.data works ahead, off the clock.
        options = tf.data.Options()
        options.experimental_optimization.inject_prefetch = False
        options.experimental_optimization.map_parallelization = False
        # An iterator takes a while to start, which is a cost for each epoch and not each batch.
        mapped = iter(data.repeat().map(self.function).with_options(options))
        signature = self.loaded.signatures["detokenize" if self.decodes else "serving_default"]
        requests = [_padded(each) if self.decodes else {"text": each} for each in tensors]
        return {
            "Eager call on a list": over(self.call, lists),
            "`tf.function`": over(self.function, tensors),
            "`dataset.map`": over(lambda _: next(mapped), batches),
            "`model.predict`": lambda: self.model.predict(data, verbose=0),
            "The loaded SavedModel": over(lambda request: signature(**request), requests),
            REFERENCE: over(self.reference, lists),
        }


def _lists(ids):
    return [row.tolist() for row in ids.numpy()]


def _padded(ids):
    return {"input_ids": ids.to_tensor(), "attention_mask": tf.ones_like(ids).to_tensor()}


def seconds_per_call(corpus, layer, reference, feature):
    """By size and interface."""
    interfaces, cells = Interfaces(layer, reference, feature), {}
    for size, batches in sizes(corpus).items():
        times = best_times(interfaces.runs(batches), 3)
        cells[size] = {name: seconds / len(batches) for name, seconds in times.items()}
    texts = large_batch(corpus)
    runs = interfaces.runs([texts])
    # The reference gains nothing from a larger batch, and would need gigabytes for this one.
    del runs[REFERENCE]
    scaled = cells[f"{BATCH} texts"][REFERENCE] * len(texts) / BATCH
    return cells | {LARGE: best_times(runs, 2) | {REFERENCE: scaled}}


def command_seconds(corpus, name, layer):
    """Wall time of `encode --json` and `decode` on standard input: one line, and 60 MB."""
    source, cells = str(FAMILIES[name]().source), []
    for texts in (["Hello world"], [text.replace("\n", " ") for text in large_batch(corpus)]):
        lines = {"encode": texts, "decode": map(json.dumps, _lists(layer(texts)))}
        for command, inputs in lines.items():
            words = [sys.executable, "-m", "keras_tokenize", command, source, "--json"]
            data, started = "\n".join(inputs).encode(), time.perf_counter()
            subprocess.run(words, input=data, stdout=subprocess.DEVNULL, check=True)
            cells.append(time.perf_counter() - started)
    return cells


def matrix(corpus, names):
    """Milliseconds a call for each family, and then each family's slowest interface."""
    digest = []
    for name in (name for name in names if not name.endswith(".model")):
        family = FAMILIES[name]()
        layer = kt.from_pretrained(family.source)
        if layer.pad_token_id is None:
            layer = kt.from_pretrained(family.source, pad_token=layer.id_to_token(0))
        times = {f: seconds_per_call(corpus, layer, family.reference, f) for f in FEATURES}
        rows = (
            [feature, interface, *(_milliseconds(column[interface]) for column in cells.values())]
            for feature, cells in times.items()
            for interface in cells[LARGE]
        )
        print_table([name, "Interface", *times["Ids"]], rows)
        one_line, one_row, encoded, decoded = command_seconds(corpus, name, layer)
        commands = [f"{one_line:.0f} / {encoded:.0f}", f"{one_row:.0f} / {decoded:.0f}"]
        digest.append([name, *map(_slowest, times.values()), *commands])
    print_table(["Family", *FEATURES, "`encode`", "`decode`"], digest)


def _slowest(cells):
    """How many times faster than the reference, at each size but the short text."""
    _, *columns = cells.values()
    return " / ".join(
        f"{times[REFERENCE] / max(t for name, t in times.items() if name != REFERENCE):.1f}"
        for times in columns
    )


def _milliseconds(seconds):
    return f"{seconds * 1e3:,.{(seconds < 1e-3) + (seconds < 0.1)}f}"
