"""Which parts of which files a run reads. Every file is checked here, before the run."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from keras_tokenize.corpus import storage
from keras_tokenize.corpus.file_kinds import UnreadableError
from keras_tokenize.corpus.kept_fields import type_of
from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.records import BLANK, Record, RecordReader
from keras_tokenize.formats.files import FilePath

_FILES_AT_ONCE = 16
_SAMPLE_RECORDS, _SAMPLE_CHARACTERS = 10_000, 16 << 20


class Part(NamedTuple):
    """The records of a file that begin from `start` to `end`. Each part becomes one shard."""

    number: int
    path: str
    start: int
    end: int


def plan(
    patterns: Iterable[FilePath], output: Output, reader: RecordReader, shard_bytes: int
) -> list[Part]:
    """Cuts the files that match `patterns` into parts of about `shard_bytes`, in sorted order."""
    sizes: dict[str, int] = {}
    for pattern in patterns:
        sizes |= _inputs(os.fspath(pattern), output)

    def spans(path: str) -> list[tuple[str, int, int]]:
        with storage.naming_failures(path), storage.open_bytes(path, 1 << 16) as file:
            try:
                starts = reader.part_starts(file, path, sizes[path], shard_bytes)
            except UnreadableError as error:
                raise ValueError(f"{path}: {error}") from None
        return [(path, start, end) for start, end in pairwise([*starts, sizes[path]])]

    # Opening a remote file is mostly waiting, and a corpus may have thousands.
    with ThreadPoolExecutor(_FILES_AT_ONCE) as pool:
        found = [span for spans_of_file in pool.map(spans, sorted(sizes)) for span in spans_of_file]
    return [Part(number, *span) for number, span in enumerate(found)]


def _inputs(pattern: str, output: Output) -> dict[str, int]:
    if os.path.isdir(pattern):
        raise ValueError(f"{pattern} is a folder. Name its files, as in '{pattern}/*'.")
    escaped = glob.escape(pattern) if os.path.isfile(pattern) else pattern
    with storage.naming_failures(pattern):
        files = storage.sizes(storage.absolute(escaped, glob.escape))
    if inputs := {path: size for path, size in files.items() if not output.owns(path)}:
        return inputs
    raise FileNotFoundError(f"{pattern}: no file matches.")


def with_kept_types(reader: RecordReader, parts: Sequence[Part]) -> RecordReader:
    """`reader`, where each kept field without a stated type has that of the first records."""
    if all(reader.keep.values()):
        return reader
    sample = list(_first_records(reader, parts))
    good = [record.kept for _, record in sample if record.fault is None]
    if sample and not good:
        path, first = sample[0]
        raise ValueError(f"{path}, line {first.line}: {first.fault}")
    types = {
        name: stated or type_of([values[column] for values in good])
        for column, (name, stated) in enumerate(reader.keep.items())
    }
    return replace(reader, keep=types)


def _first_records(reader: RecordReader, parts: Sequence[Part]) -> Iterator[tuple[str, Record]]:
    records = characters = 0
    for path in dict.fromkeys(part.path for part in parts):
        with storage.naming_failures(path), storage.open_bytes(path) as file:
            for record in reader.read(file, path):
                if record.fault != BLANK:
                    yield path, record
                    records, characters = records + 1, characters + len(record.text)
                if records == _SAMPLE_RECORDS or characters > _SAMPLE_CHARACTERS:
                    return
