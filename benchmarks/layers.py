"""The layers that are timed. Each is built and traced once for all tables."""

from functools import cache

import tensorflow as tf

from benchmarks import peers
from benchmarks.timing import over
from tests.conformance import report
from tests.support.families import FAMILIES


@cache
def layer_of(name):
    return report.load(FAMILIES[name]())


@cache
def graph_of(name):
    return peers.graph(layer_of(name))


def checked_run(name, texts):
    """A run of the traced layer over the batches `texts`. Wrong ids stop the benchmark."""
    for batch in texts:
        wrong, _ = report.differing_ids(layer_of(name), FAMILIES[name](), batch)
        assert not wrong, f"{name} differs from its reference on {wrong[0][:200]!r}"
    return over(graph_of(name), [tf.constant(batch) for batch in texts])
