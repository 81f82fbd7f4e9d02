"""Reads, tokenizes and writes one part. Only counts leave the worker, so memory stays flat."""

import json
import os
import socket
import tempfile
import uuid
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import apache_beam as beam
import tensorflow as tf
from apache_beam.io.filesystems import FileSystems

from keras_tokenize.batching import batches, id_lists
from keras_tokenize.corpus.paths import Output, Part, open_bytes
from keras_tokenize.corpus.records import BLANK, RecordReader
from keras_tokenize.layers.tokenizer import Tokenizer

COUNTS = ("records", "tokens", "blank", "bad")


class Draft(NamedTuple):
    """A finished part. The line numbers in `bad_records` count from the part's start."""

    part: Part
    shard: str
    bad_records: str
    counts: dict[str, int]
    worker: str


class WriteShard(beam.DoFn):
    def __init__(self, tok: Tokenizer, reader: RecordReader, output: Output) -> None:
        self._config = tok.get_config() | {"dtype": "int32"}
        self._reader, self._output = reader, output

    def setup(self) -> None:
        self._tok = Tokenizer.from_config(self._config)

    def process(self, part: Part) -> Iterator[Draft]:
        # A runner may retry a part, or run it twice at once, so each attempt gets its own files.
        stem = f"{self._output.drafts}{part.number}-{uuid.uuid4().hex}"
        shard, bad_records = f"{stem}.tfrecord", f"{stem}.jsonl"
        counts = Counter(dict.fromkeys(COUNTS, 0))
        with (
            open_bytes(part.path) as source,
            FileSystems.create(shard) as shard_file,
            FileSystems.create(bad_records) as bad_file,
        ):
            records = self._reader.read(source, part.path, part.start, part.end)
            for batch in batches(records, lambda record: len(record.text)):
                texts = [record.text for record in batch if record.fault is None]
                bad = [record for record in batch if record.fault not in (None, BLANK)]
                rows = id_lists(self._tok, texts)
                shard_file.write(_tfrecords(rows))
                bad_file.writelines(json.dumps(record).encode() + b"\n" for record in bad)
                counts.update(records=len(rows), tokens=sum(map(len, rows)))
                counts.update(blank=len(batch) - len(rows) - len(bad), bad=len(bad))
        FileSystems.create(f"{self._output.drafts}{part.number}.done").close()
        for name, count in counts.items():
            beam.metrics.Metrics.counter("keras_tokenize", name).inc(count)
        yield Draft(part, shard, bad_records, dict(counts), f"{socket.gethostname()} {os.getpid()}")


def _tfrecords(rows: list[list[int]]) -> bytes:
    """The rows as the bytes of a TFRecord file.

    TensorFlow's writer takes only a path, and cannot reach every file system that Beam can. So it
    writes to a local scratch file, and the caller hands the bytes to Beam.
    """
    example: Any = tf.train.Example()
    ids = example.features.feature["input_ids"].int64_list
    ids.SetInParent()  # Even with no ids, the feature has its type.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "batch")
        with tf.io.TFRecordWriter(str(path)) as writer:
            for row in rows:
                ids.value[:] = row
                writer.write(example.SerializeToString())
        return path.read_bytes()
