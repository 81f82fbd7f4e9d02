"""The tables of docs/performance.md. Each is a function that returns a header and rows."""

import json
import re
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import keras
import tensorflow as tf
import tokenizers

import keras_tokenize as kt
from benchmarks import long_texts, other_sources, peers, requests
from benchmarks.layers import checked_run, layer_of
from benchmarks.texts import BATCH, CORPUS_KINDS, MADE_UP_KINDS, batches, long_words, sizes
from benchmarks.timing import best_times, megabytes, over, ratio
from tests.support.families import FAMILIES

FAMILIES_SHOWN = [
    *["GPT-2", "RoBERTa", "Llama 3", "Qwen", "Mistral", "BERT uncased", "XLM-RoBERTa", "T5"],
    *["Mistral .model", "T5 .model", "Trained unigram .model"],
]
# The longer measurements take one family for each kind of model: BPE, WordPiece and Unigram.
_ONE_OF_EACH = ["RoBERTa", "BERT uncased", "XLM-RoBERTa"]
_KINDS = ("manual", *CORPUS_KINDS, *MADE_UP_KINDS)
_DENSE_LENGTH = 384  # Enough for a text of 1,000 characters.


class Workload(NamedTuple):
    families: list[str]
    corpus: str | None = None
    tiny: bool = False

    @property
    def few_families(self):
        return self.chosen(_ONE_OF_EACH)

    def chosen(self, usual):
        return usual if self.families == FAMILIES_SHOWN else self.families

    def batches(self, kind):
        return batches(self.corpus, kind, 4 if self.tiny else BATCH, count=2)


def _times_beside_reference(name, texts):
    theirs = over(peers.reference(FAMILIES[name]()), texts)
    return best_times({"ours": checked_run(name, texts), "theirs": theirs}, 3).values()


def _milliseconds(seconds):
    return f"{seconds * 1e3:.{2 if seconds < 1e-3 else 1}f}"


def gpt2(work):
    family = FAMILIES["GPT-2"]()
    rivals = peers.gpt2_peers(family)

    workloads = {kind: work.batches(kind) for kind in _KINDS}
    workloads["english, 32 texts"] = sizes(work.corpus)["32 texts"][: 1 if work.tiny else None]

    def row(kind, texts):
        runs = {"ours": checked_run("GPT-2", texts)}
        runs |= {name: over(run, texts) for name, (run, _) in rivals.items()}
        expected = family.ids(texts[0])
        wrong = [name for name, (run, ids) in rivals.items() if ids(run(texts[0])) != expected]
        speeds = {name: megabytes(texts) / seconds for name, seconds in best_times(runs, 3).items()}
        return [kind, *(f"{s:.{int(s < 20)}f}" + "*" * (n in wrong) for n, s in speeds.items())]

    return ["Text", "keras-tokenize", *rivals], [row(*each) for each in workloads.items()]


def families(work):
    kinds = (*CORPUS_KINDS, "json", "base64")
    texts = {kind: work.batches(kind) for kind in kinds}
    texts["One word of 1 MB"] = [[long_words()["ACGT"][: 1000 if work.tiny else None]]]
    rows = [
        [name, *(ratio(*_times_beside_reference(name, each)) for each in texts.values())]
        for name in work.families
    ]
    return ["Family", *texts], rows


def features(work):
    texts = work.batches("english")
    tensors = [tf.constant(batch) for batch in texts]
    pairs = [list(zip(batch, batch[::-1], strict=True)) for batch in texts]

    def row(name):
        layer, theirs = layer_of(name), FAMILIES[name]().reference
        padded = tokenizers.Tokenizer.from_str(theirs.to_str())
        padded.enable_truncation(_DENSE_LENGTH)
        padded.enable_padding(length=_DENSE_LENGTH)
        inputs = kt.ModelInputs(layer, _DENSE_LENGTH)
        offsets = peers.graph(lambda x: layer.tokenize_with_offsets(x, unit="char"))
        of_pairs = peers.graph(lambda x: inputs((x, x[::-1])))
        ids = [layer(batch) for batch in texts]
        runs = [
            (over(offsets, tensors), over(theirs.encode_batch, texts)),
            (over(peers.graph(inputs), tensors), over(padded.encode_batch_fast, texts)),
            (over(of_pairs, tensors), over(padded.encode_batch_fast, pairs)),
            (over(layer.detokenize, ids), over(theirs.decode_batch, [i.to_list() for i in ids])),
        ]
        return [name, *(ratio(*best_times(dict(enumerate(both)), 3).values()) for both in runs)]

    rows = [row(name) for name in work.few_families if not name.endswith(".model")]
    return ["Family", "Offsets", "`ModelInputs`", "Pairs", "Decoding"], rows


def interfaces(work):
    layer = kt.ModelInputs(layer_of("RoBERTa"), _DENSE_LENGTH)
    function, text = peers.graph(layer), keras.Input((), dtype="string")
    model = keras.Model(text, layer(text))
    with tempfile.TemporaryDirectory() as folder:
        kt.export(layer, Path(folder, "1"))
        loaded = tf.saved_model.load(str(Path(folder, "1")))
    signature = loaded.signatures["serving_default"]
    # Without these options tf.data would work ahead, while another interface is on the clock.
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    options.experimental_optimization.map_parallelization = False

    def column(texts):
        tensors = [tf.constant(batch) for batch in texts]
        data = tf.data.Dataset.from_tensor_slices(tf.stack(tensors))
        mapped = data.repeat().map(layer).with_options(options)
        running = iter(mapped)
        runs = {
            "Eager call on a list": over(layer, texts),
            "`tf.function`": over(function, tensors),
            "`dataset.map`": over(lambda _: next(running), texts),
            "`model.predict_on_batch`": over(model.predict_on_batch, tensors),
            "The loaded SavedModel": over(lambda each: signature(text=each), tensors),
        }
        times = {name: seconds / len(texts) for name, seconds in best_times(runs, 3).items()}
        start = {"The first batch of a new `dataset.map` iterator": lambda: next(iter(mapped))}
        return times | best_times(start, 2)

    columns = {
        size: column(texts[: 1 if work.tiny else None])
        for size, texts in sizes(work.corpus).items()
    }
    names = next(iter(columns.values()))
    rows = [[name, *(_milliseconds(times[name]) for times in columns.values())] for name in names]
    return ["Interface", *columns], rows


def loading(work):
    def row(name):
        source, started = FAMILIES[name]().source, time.process_time()
        layer = kt.from_pretrained(source)
        built = time.process_time() - started
        layer(["Hello"])
        ready = time.process_time() - started
        return [name, f"{layer.vocabulary_size():,}", f"{built:.1f}", f"{ready:.1f}"]

    return ["Family", "Tokens", "Built", "First result"], list(map(row, work.few_families))


def truncation(work):
    texts = [long_texts.long_texts(work, kind) for kind in long_texts.KINDS]
    rows = [[n, *long_texts.gains(n, texts)] for n in work.few_families]
    return ["Family", *long_texts.KINDS, "`ModelInputs`, at worst"], rows


def _in_new_process(module, *arguments):
    """A new process starts with no freed memory, which would hide a peak."""
    words = [sys.executable, "-m", f"benchmarks.{module}", *map(str, arguments)]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)


def overheads(work):
    parts = (_in_new_process("overheads", cpus, *["tiny"] * work.tiny) for cpus in (2, 1))
    return ["Work", "Cost", "Beside"], [[n, *cells] for part in parts for n, cells in part.items()]


def large_inputs(work):
    size = 1000 if work.tiny else 1_000_000
    columns = [_in_new_process("growth", name, size) for name in work.few_families]
    rows = [[case, *(cells[case] for cells in columns)] for case in columns[0]]
    return ["Input", *work.few_families], rows


def machine(_):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    packages = ["tensorflow", "tokenizers", "sentencepiece", "tiktoken", "gigatoken", "tokie"]
    row = [processor[1] if processor else "unknown", sys.version.split()[0]]
    return ["Processor", "Python", *packages], [[*row, *map(metadata.version, packages)]]


# Each table goes under this heading of the page.
TABLES = {
    "GPT-2 beside its peers": gpt2,
    "Families": families,
    "Ranks beside tiktoken": other_sources.ranks,
    "Other classes and stages": other_sources.classes_and_stages,
    "Requests": requests.small_requests,
    "Requests in the C++ loader": requests.cpp_loader,
    "Beside TF Text": requests.tf_text,
    "Features": features,
    "Interfaces": interfaces,
    "Overheads": overheads,
    "Loading": loading,
    "Truncation": truncation,
    "Large inputs": large_inputs,
    "Method": machine,
}
