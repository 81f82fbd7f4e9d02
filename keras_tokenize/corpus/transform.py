"""The Beam transform from corpus files to sharded TFRecords."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from typing import Any

import apache_beam as beam
from apache_beam.io.filesystems import FileSystems

from keras_tokenize.corpus.paths import Output, open_bytes, plan
from keras_tokenize.corpus.records import (
    MAX_RECORD_BYTES,
    SHARD_BYTES,
    Format,
    Record,
    RecordReader,
)
from keras_tokenize.corpus.shards import COUNTS, Draft, WriteShard
from keras_tokenize.formats.files import FilePath
from keras_tokenize.layers.tokenizer import Tokenizer


class TokenizeCorpus(beam.PTransform):
    r"""Tokenizes text and JSON Lines files, gzipped or not, into TFRecords of `input_ids`.

    Apply it to the pipeline itself. It writes `PREFIX-00000-of-0000N.tfrecord` in the order of the
    input, then `PREFIX.bad.jsonl`, and last `PREFIX.summary.json`, which is also its one element.

    Args:
        tok: The tokenizer. Its `sequence_length` cuts long texts, but nothing is padded.
        inputs: A path or glob that Beam can read, or several.
        output_prefix: How the output's paths start.
        format: `"text"`, `"jsonl"`, or `"auto"` to go by each file's extension.
        text_field: The field of a JSON record that holds the text.
        max_record_bytes: A longer line is a bad record.
        shard_bytes: How much of a plain file goes into a shard. A gzipped file makes one.
        overwrite: Whether to replace an earlier run's output.

    Example:
        >>> import pathlib, tempfile
        >>> import keras_tokenize as kt
        >>> tok = kt.from_pretrained("openai-community/gpt2")
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = pathlib.Path(folder, "a.txt").write_text("Hello world\nHi\n")
        ...     with beam.Pipeline("FnApiRunner") as pipeline:
        ...         _ = pipeline | TokenizeCorpus(tok, f"{folder}/*.txt", f"{folder}/out/tokens")
        ...     print(*sorted(os.listdir(f"{folder}/out")))
        tokens-00000-of-00001.tfrecord tokens.bad.jsonl tokens.summary.json
    """

    def __init__(
        self,
        tok: Tokenizer,
        inputs: FilePath | Iterable[FilePath],
        output_prefix: FilePath,
        *,
        format: Format = "auto",
        text_field: str = "text",
        max_record_bytes: int = MAX_RECORD_BYTES,
        shard_bytes: int = SHARD_BYTES,
        overwrite: bool = False,
    ) -> None:
        super().__init__()
        if shard_bytes < 1:
            raise ValueError(f"shard_bytes is {shard_bytes}: give a positive number.")
        self.output, self._overwrite = Output(output_prefix), overwrite
        if not overwrite:
            self.output.refuse_existing()
        self._write_shard = WriteShard(
            tok, RecordReader(format, text_field, max_record_bytes), self.output
        )
        patterns = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        self.parts = plan(patterns, self.output, shard_bytes)

    def expand(self, pipeline: Any) -> Any:
        return (
            pipeline
            | "Parts" >> beam.Create(self.parts, reshuffle=False)
            # A key for each part spreads them evenly over the workers.
            | "Key" >> beam.WithKeys(lambda part: part.number)
            | "Spread" >> beam.GroupByKey()
            | "Unkey" >> beam.FlatMapTuple(lambda _, parts: parts)
            | "WriteShard" >> beam.ParDo(self._write_shard)
            | "Collect" >> beam.combiners.ToList()
            | "Publish" >> beam.Map(_publish, self.output, self._overwrite)
        )


def _publish(drafts: list[Draft], output: Output, overwrite: bool) -> dict[str, Any]:
    """Gives the drafts their names. The summary comes last, and marks the output as whole."""
    drafts = sorted(drafts)
    shards = [output.shard(draft.part.number, len(drafts)) for draft in drafts]
    drafted = {file.path for file in output.drafted()}
    moves = {d.shard: shard for d, shard in zip(drafts, shards, strict=True) if d.shard in drafted}
    # A runner may retry this step. If some drafts are gone, the last attempt has moved them, and
    # the files under the prefix belong to this run and must stay.
    if len(moves) == len(drafts):
        if not overwrite:
            output.refuse_existing()
        # The summary marks the old output as whole, so it is deleted first. Its name sorts last.
        FileSystems.delete(output.existing()[::-1])
    FileSystems.rename(list(moves), list(moves.values()))
    _join_bad_records(drafts, output.bad_records)
    summary: dict[str, Any] = {name: sum(d.counts[name] for d in drafts) for name in COUNTS}
    summary["workers"] = len({draft.worker for draft in drafts})
    summary["shards"] = [
        {"name": FileSystems.split(shard)[1], "input": draft.part.path} | draft.counts
        for shard, draft in zip(shards, drafts, strict=True)
    ]
    with FileSystems.create(output.summary) as file:
        file.write(json.dumps(summary, indent=1).encode() + b"\n")
    output.discard_drafts()
    return summary


def _join_bad_records(drafts: list[Draft], path: str) -> None:
    """Writes all bad records to `path`, with line numbers that count from their file's start."""
    lines_before: Counter[str] = Counter()
    with FileSystems.create(path) as joined:
        for draft in drafts:
            name = draft.part.path
            with open_bytes(draft.bad_records) as file:
                for line, text, fault in (Record(*json.loads(row)) for row in file):
                    origin = {"file": name, "line": lines_before[name] + line}
                    entry = origin | {"reason": fault, "record": _readable(text)}
                    joined.write(json.dumps(entry).encode() + b"\n")
            lines_before[name] += sum(draft.counts[kind] for kind in ("records", "blank", "bad"))


def _readable(line: str) -> str:
    """Bytes that are not UTF-8 are spelled as `\\xff`."""
    return line.encode(errors="surrogateescape").decode(errors="backslashreplace")
