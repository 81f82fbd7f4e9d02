"""Reads, tokenizes and writes one part. Only counts leave the worker, so memory stays flat."""

import json
import os
import socket
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import tensorflow as tf

from keras_tokenize.corpus import storage
from keras_tokenize.corpus.examples import tfrecords
from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.parts import Part
from keras_tokenize.corpus.progress import Marks
from keras_tokenize.corpus.records import BLANK, DAMAGED, EXCERPT, Record, RecordReader
from keras_tokenize.corpus.rows import Cut, Packer, Rows
from keras_tokenize.graph_errors import graph_message
from keras_tokenize.layers.tokenizer import Tokenizer

COUNTS = ("records", "rows", "tokens", "cut_records", "cut_tokens", "blank", "bad", "damaged")
_BATCH_RECORDS, _BATCH_CHARACTERS = 16384, 2 << 20


class Draft(NamedTuple):
    """A finished part. The line numbers in `bad_records` count from the part's start.

    A file that would be empty does not exist.
    """

    part: Part
    shard: str
    shard_bytes: int
    bad_records: str
    counts: dict[str, int]
    worker: str


class WriteShard(beam.DoFn):
    def __init__(
        self, tok: Tokenizer, reader: RecordReader, output: Output, pack: int | None
    ) -> None:
        self._config = tok.get_config() | {"dtype": "int32", "sequence_length": None}
        self._cut, self._reader, self._output, self._pack = Cut.of(tok), reader, output, pack

    def setup(self) -> None:
        self._output.reach_storage()
        self._tok = Tokenizer.from_config(self._config)

    def process(self, part: Part) -> Iterator[Draft]:
        # A runner may retry a part, or run it twice at once, so each attempt gets its own files.
        attempt = uuid.uuid4().hex
        stem = f"{self._output.drafts}{part.number}-{attempt}"
        shard, bad = storage.NewFile(f"{stem}.tfrecord"), storage.NewFile(f"{stem}.jsonl")
        marks = Marks(self._output, part, attempt)
        counts = Counter(dict.fromkeys(COUNTS, 0))
        with storage.naming_failures(self._output.folder):
            with shard, bad:
                for rows in self._packed(self._tokenized(part, bad, marks, counts)):
                    self._check_run()
                    shard.write(tfrecords(rows, self._reader.keep))
                    counts.update(rows=len(rows.splits) - 1, tokens=len(rows.ids))
            self._check_run()
            marks.finished()
        for name, count in counts.items():
            beam.metrics.Metrics.counter("keras_tokenize", name).inc(count)
        worker = f"{socket.gethostname()} {os.getpid()}"
        yield Draft(part, shard.path, shard.size, bad.path, dict(counts), worker)

    def _check_run(self) -> None:
        """The local runner's workers outlive a killed command, and would go on for hours."""
        if self._output.is_given_up():
            raise storage.StorageError(f"{self._output.drafts}: the drafts have been given up.")

    def _tokenized(
        self, part: Part, bad_file: storage.NewFile, marks: Marks, counts: Counter[str]
    ) -> Iterator[Rows]:
        """A row for each good record. The others are counted, and the bad ones written down."""
        for batch, position in self._batches(part):
            self._check_run()
            try:
                rows = self._rows(batch)
            except tf.errors.InvalidArgumentError:
                batch = list(map(self._tried_alone, batch))
                rows = self._rows(batch)
            good = len(rows.splits) - 1
            bad = [record for record in batch if record.fault not in (None, BLANK)]
            bad_file.write("".join(json.dumps(record[:3]) + "\n" for record in bad).encode())
            counts.update(records=good, bad=len(bad), blank=len(batch) - good - len(bad))
            counts.update(damaged=sum(str(record.fault).startswith(DAMAGED) for record in bad))
            marks.passing(position)
            if good:
                yield self._shortened(rows, counts)

    def _batches(self, part: Part) -> Iterator[tuple[list[Record], int]]:
        """Batches of the part's records, each with the position that the file has reached."""
        batch, size = [], 0
        with storage.naming_failures(part.path), storage.open_bytes(part.path) as file:
            for record in self._reader.read(file, part.path, part.start, part.end):
                batch.append(record)
                size += len(record.text)
                if record.kept:
                    size += sum(len(value) for value in record.kept if isinstance(value, bytes))
                if len(batch) == _BATCH_RECORDS or size >= _BATCH_CHARACTERS:
                    yield batch, file.tell()
                    batch, size = [], 0
        yield batch, part.end

    def _tried_alone(self, record: Record) -> Record:
        """A text that is past a limit of the tokenizer is a bad record, and spoils no other."""
        try:
            self._rows([record])
        except tf.errors.InvalidArgumentError as error:
            return Record(record.line, record.text[:EXCERPT], graph_message(error))
        return record

    def _rows(self, batch: list[Record]) -> Rows:
        if not (records := [record for record in batch if record.fault is None]):
            return Rows(np.zeros(0, np.int32), np.zeros(1, np.int64), {})
        ids = self._tok.tokenize([record.text for record in records])
        features: dict[str, list] = {
            name: [[record.kept[column]] for record in records]
            for column, name in enumerate(self._reader.keep)
        }
        return Rows(ids.values.numpy(), ids.row_splits.numpy(), features)

    def _shortened(self, rows: Rows, counts: Counter[str]) -> Rows:
        if self._cut is None:
            return rows
        short = self._cut.apply(rows)
        lost = np.diff(rows.splits - short.splits)
        counts.update(cut_records=int(np.count_nonzero(lost)), cut_tokens=int(lost.sum()))
        return short

    def _packed(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        if self._pack is None or self._tok.end_token_id is None:
            yield from batches
            return
        packer = Packer(self._pack, self._tok.end_token_id, list(self._reader.keep))
        yield from map(packer.add, batches)
        yield packer.rest()
