"""A row for each further kind of source: ranks, classes without a `tokenizer.json`, and stages."""

import tensorflow as tf

from benchmarks import peers
from benchmarks.texts import CORPUS_KINDS
from benchmarks.timing import best_times, megabytes, over, ratio
from tests.conformance import report
from tests.support.families import FAMILIES

_RANKS = ["cl100k", "o200k", "Tekken"]
_CLASSES = ["Marian", "M2M100", "ESM", "ByT5", "wav2vec2"]
_CLASSES += ["GPT-1", "mBART", "NLLB", "DeBERTa-v2", "Pegasus", "Gemma"]
_STAGES = ["Nmt", "UnicodeScripts", "FixedLength", "ByteLevel normalizer", "Trained word .model"]


def ranks(work):
    texts = [work.batches(kind) for kind in CORPUS_KINDS]
    return ["Encoding", *CORPUS_KINDS], [[name, *_cells(name, texts, 8)] for name in _RANKS]


def classes_and_stages(work):
    """One batch each, because some of the references run in Python."""
    texts = [work.batches("english")[:1]]
    rows = [[name, _library(name), *_cells(name, texts, 2)] for name in _CLASSES + _STAGES]
    return ["Family", "Reference", "english"], rows


def _library(name):
    return f"`{type(FAMILIES[name]().reference).__module__.partition('.')[0]}`"


def _cells(name, texts, rounds):
    """The layer's speed on each list of batches, and its ratio. Wrong ids stop the benchmark."""
    family = FAMILIES[name]()
    graph = peers.graph(report.load(family))
    for batches in texts:
        tensors = [tf.constant(batch) for batch in batches]
        for batch, tensor in zip(batches, tensors, strict=True):
            assert graph(tensor).to_list() == family.ids(batch), f"{name} has wrong ids"
        runs = {"ours": over(graph, tensors), "theirs": over(peers.reference(family), batches)}
        ours, theirs = best_times(runs, rounds).values()
        yield f"{megabytes(batches) / ours:.0f} MB/s, {ratio(ours, theirs)}"
