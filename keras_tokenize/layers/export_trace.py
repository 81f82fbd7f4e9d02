"""Tells the layers that they are being traced for an export, and collects what they report.

A server merges several clients' requests into one batch. So there, what would be an error for one
row must not fail the call.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.stages.decoders.token_table import UnknownIds


class ExportTrace:
    """What the layers report while one signature is traced.

    Attributes:
        validity: For each layer that can fail on a row, a vector that is false where it did.
        masks: The attention mask of each layer that pads to its batch's longest row.
        pipelines: Those that the graph uses, whose tables must be saved with it.
    """

    def __init__(self, takes_tensors: bool) -> None:
        self._graph = tf.compat.v1.get_default_graph() if takes_tensors else None
        self.validity: list[Tensor] = []
        self.masks: list[Tensor] = []
        self.pipelines: list[tf.Module] = []

    @property
    def takes_tensors(self) -> bool:
        """A tensor from inside a loop or another function cannot become an output."""
        return tf.compat.v1.get_default_graph() is self._graph


_CURRENT: ContextVar[ExportTrace | None] = ContextVar("export_trace", default=None)


def current() -> ExportTrace | None:
    return _CURRENT.get()


@contextmanager
def tracing_an_export(takes_tensors: bool) -> Iterator[ExportTrace]:
    token = _CURRENT.set(trace := ExportTrace(takes_tensors))
    try:
        yield trace
    finally:
        _CURRENT.reset(token)


def unknown_ids(skip: bool) -> UnknownIds:
    """What decoding does with an id that has no token."""
    if skip:
        return "skip"
    return "replace" if current() else "fail"
