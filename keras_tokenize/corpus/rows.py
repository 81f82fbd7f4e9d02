"""Cuts and packs the ids of records into the rows that become examples."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from keras_tokenize.corpus.kept_fields import RECORD_STARTS
from keras_tokenize.spec import TemplateToken

if TYPE_CHECKING:
    from keras_tokenize.layers.tokenizer import Tokenizer


class Rows(NamedTuple):
    """Row `n` has `ids[splits[n] : splits[n + 1]]`, and the values `features[name][n]`."""

    ids: np.ndarray
    splits: np.ndarray
    features: dict[str, list[Sequence[Any]]]


class Cut(NamedTuple):
    """A row that is too long keeps its first `head` ids and its last `tail` ids.

    The layer could cut rows itself, but it would not say how much it cut off.
    """

    head: int
    tail: int

    @classmethod
    def of(cls, tok: "Tokenizer") -> "Cut | None":
        """The cut that the layer's `sequence_length` makes, which spares the template's tokens."""
        if tok.sequence_length is None:
            return None
        is_added = [
            isinstance(item, TemplateToken) for item in tok.pipeline.templates.layout(False)
        ]
        if tok.spec.options.truncation_side == "left":
            head = is_added.index(False)
        else:
            head = tok.sequence_length - is_added[::-1].index(False)
        return cls(head, tok.sequence_length - head)

    def apply(self, rows: Rows) -> Rows:
        lengths = np.diff(rows.splits)
        excess = np.maximum(lengths - self.head - self.tail, 0)
        heads = np.minimum(lengths, self.head)
        spans = np.stack([heads, excess, lengths - heads - excess], axis=1)
        stays = np.repeat(np.tile([True, False, True], len(lengths)), spans.ravel())
        return Rows(rows.ids[stays], rows.splits - np.cumsum([0, *excess]), rows.features)


class Packer:
    """Puts records end to end, each closed by the end token, and cuts them into full rows.

    records   a b c $   d $   e f g h $           with $ as the end token, and a length of 4
    rows      a b c $ | d $ e f | g h $
    starts    0       | 0   2   |                 no record starts in the last row
    """

    def __init__(self, length: int, end_id: int, kept_names: Sequence[str]) -> None:
        self._length, self._end_id = length, end_id
        # What waits for the next row: its ids, and where its records start. The first of them
        # starts before 0 if an earlier row has its beginning.
        self._ids, self._starts = np.zeros(0, np.int32), np.zeros(0, np.int64)
        self._kept: dict[str, list[Any]] = {name: [] for name in kept_names}

    def add(self, records: Rows) -> Rows:
        """The rows that `records` fill. Each of the records has one value for each feature."""
        ends = records.splits[1:]
        is_open = np.diff(records.splits) == 0
        is_open[~is_open] = records.ids[ends[~is_open] - 1] != self._end_id
        starts = records.splits[:-1] + np.cumsum(is_open) - is_open
        self._starts = np.concatenate([self._starts, len(self._ids) + starts])
        self._ids = np.concatenate([self._ids, np.insert(records.ids, ends[is_open], self._end_id)])
        for name, values in self._kept.items():
            values.extend(value for (value,) in records.features[name])
        return self._take(len(self._ids) - len(self._ids) % self._length)

    def rest(self) -> Rows:
        """The last row, which is short, or no row."""
        return self._take(len(self._ids))

    def _take(self, size: int) -> Rows:
        splits = np.append(np.arange(0, size, self._length), size)
        # At each edge of a row: the next record to start, and the record that holds the next id.
        upcoming = np.searchsorted(self._starts, splits)
        current = np.searchsorted(self._starts, splits, side="right") - 1
        positions = (self._starts % self._length).tolist()
        features = {RECORD_STARTS: _slices(positions, upcoming[:-1], upcoming[1:])}
        for name, values in self._kept.items():
            features[name] = _slices(values, current[:-1], upcoming[1:])
        rows = Rows(self._ids[:size], splits, features)
        finished = current[-1] if size < len(self._ids) else len(self._starts)
        self._ids, self._starts = self._ids[size:], self._starts[finished:] - size
        self._kept = {name: values[finished:] for name, values in self._kept.items()}
        return rows


def _slices(values: list[Any], starts: np.ndarray, ends: np.ndarray) -> list[Sequence[Any]]:
    return [values[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
