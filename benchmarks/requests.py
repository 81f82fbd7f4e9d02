"""The tables for batches of the size that a server sees, and for TF Text's kernels."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import tensorflow as tf
import tokenizers

import keras_tokenize as kt
from benchmarks import peers
from benchmarks.layers import checked_run, layer_of
from benchmarks.texts import requests
from benchmarks.timing import best_times, over, ratio
from tests.support import served
from tests.support.families import FAMILIES

_FAMILIES = ["RoBERTa", "Llama 3", "Mistral", "BERT uncased", "T5", "XLM-RoBERTa"]
_WITH_KERNELS = ["BERT uncased", "T5", "XLM-RoBERTa"]
_KINDS = ("english", "multilingual")
_ROUNDS = 9


def _workload(work, kind, size):
    return requests(work.corpus, kind, size)[: 1 if work.tiny else 24]


def _tensors(batches):
    return [tf.constant(batch) for batch in batches]


def _reference_seconds(name, batches, with_offsets=False):
    """Each round has a new tokenizer, because one that has seen a text has it in its cache."""
    saved = FAMILIES[name]().reference.to_str()

    def once():
        reference = tokenizers.Tokenizer.from_str(saved)
        encode = reference.encode_batch if with_offsets else reference.encode_batch_fast
        return best_times({"": over(encode, batches)}, 1)[""]

    return min(once(), once())


def small_requests(work):
    empty = peers.graph(lambda texts: texts)

    def rows(name):
        layer = layer_of(name)
        inputs = peers.graph(kt.ModelInputs(layer))
        offsets = peers.graph(lambda texts: layer.tokenize_with_offsets(texts, unit="char"))

        def times(batches):
            runs = {"ids": checked_run(name, batches)}
            graphs = {"inputs": inputs, "offsets": offsets, "empty": empty}
            runs |= {key: over(graph, _tensors(batches)) for key, graph in graphs.items()}
            return best_times(runs, _ROUNDS).values()

        for kind in _KINDS:
            *one, nothing = times(_workload(work, kind, 1))
            batches = _workload(work, kind, 32)
            *many, _ = times(batches)
            for_ids, for_offsets = (_reference_seconds(name, batches, each) for each in (0, 1))
            costs = (ratio(nothing, seconds) for seconds in one)
            yield [name, kind, *costs, *map(ratio, many, (for_ids, for_ids, for_offsets))]

    ways = ["ids", "`ModelInputs`", "offsets"]
    header = ["Family", "Text", *(f"{size}: {way}" for size in (1, 32) for way in ways)]
    return header, [row for name in work.chosen(_FAMILIES) for row in rows(name)]


class _Empty(tf.Module):
    @tf.function(input_signature=peers.TEXTS)
    def lengths(self, text):
        return {"lengths": tf.strings.length(text)}


def cpp_loader(work):
    names = work.chosen(_FAMILIES)
    workloads = [_workload(work, kind, size) for kind in _KINDS for size in (1, 32)]
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(number), "1") for number in range(len(names) + 1)]
        empty = _Empty()
        tf.saved_model.save(empty, str(folders[0]), empty.lengths)
        for name, folder in zip(names, folders[1:], strict=True):
            kt.export(layer_of(name), folder)
        nothing, *times = _in_cpp_loader(folders, workloads)

    def row(name, ours):
        cells = [f"{seconds * 1e6:,.0f}" for seconds in ours]
        for column in (1, 3):
            batches = workloads[column]
            theirs = _reference_seconds(name, batches) / len(batches)
            cells[column] += f", {ratio(ours[column], theirs)}"
        return [name, *cells]

    header = ["Model", *(f"{size}, {kind}" for kind in _KINDS for size in (1, 32))]
    empty_row = ["An empty model", *(f"{seconds * 1e6:.0f}" for seconds in nothing)]
    return header, [empty_row, *map(row, names, times)]


def _in_cpp_loader(folders, workloads):
    def described(folder):
        signature = served.meta_graph(folder).signature_def["serving_default"]
        (feed,) = signature.inputs.values()
        return str(folder), feed.name, [output.name for output in signature.outputs.values()]

    as_bytes = [[[text.encode() for text in batch] for batch in each] for each in workloads]
    job = served.INSTALLED, list(map(described, folders)), as_bytes
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.cpp_timing"],
        input=pickle.dumps(job),
        stdout=subprocess.PIPE,
        env=os.environ | {"TF_NUM_INTRAOP_THREADS": "1", "TF_NUM_INTEROP_THREADS": "1"},
        check=True,
    )
    return pickle.loads(done.stdout)


def tf_text(work):
    workloads = {
        f"{size}, {kind}": batches
        for kind in _KINDS
        for size, batches in [
            ("1 × 100", _workload(work, kind, 1)),
            ("32 × 100", _workload(work, kind, 32)),
            ("256 × 1,000", work.batches(kind)),
        ]
    }

    def cells(name):
        family = FAMILIES[name]()
        kernel = peers.tf_text_kernel(family)
        for batches in workloads.values() if kernel else ():
            texts, tensors = [text for batch in batches for text in batch], _tensors(batches)
            bare = family.reference.encode_batch_fast(texts, add_special_tokens=False)
            is_wrong = kernel(tf.constant(texts)).to_list() != [row.ids for row in bare]
            runs = {"ours": checked_run(name, batches), "theirs": over(kernel, tensors)}
            yield ratio(*best_times(runs, 5).values()) + "*" * is_wrong

    return ["Family", *workloads], [[name, *cells(name)] for name in work.chosen(_WITH_KERNELS)]
