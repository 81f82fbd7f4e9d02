"""Which parts of which files a run reads, and what it names its output."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterable
from typing import Any, NamedTuple

from apache_beam.io.filesystem import CompressionTypes, FileMetadata
from apache_beam.io.filesystems import FileSystems

from keras_tokenize.corpus.lines import UTF_16_FAULT
from keras_tokenize.corpus.records import can_split, holds_utf_16
from keras_tokenize.formats.files import FilePath, is_remote

_OUTPUT_SUFFIX = r"(-\d{5,}-of-\d{5,}\.tfrecord|\.bad\.jsonl|\.summary\.json)"


class Part(NamedTuple):
    """The lines of a file that begin from `start` to `end`. Each part becomes one shard."""

    number: int
    path: str
    start: int
    end: int


class Output:
    """The files under one prefix. They are written to a hidden folder, and moved when all exist."""

    def __init__(self, prefix: FilePath) -> None:
        name = os.fspath(prefix)
        is_folder = name.endswith(("/", os.sep))
        self.prefix = _absolute(name + "part" if is_folder else name)
        if not is_remote(self.prefix) and os.path.isfile(self.prefix):
            raise ValueError(f"{name} is a file. Give a prefix for the output, such as out/tokens.")
        self.bad_records, self.summary = f"{self.prefix}.bad.jsonl", f"{self.prefix}.summary.json"
        self.folder = FileSystems.split(self.prefix)[0]
        self.drafts = FileSystems.join(self.folder, f".partial-{uuid.uuid4().hex}", "")

    def shard(self, number: int, count: int) -> str:
        return f"{self.prefix}-{number:05d}-of-{count:05d}.tfrecord"

    def owns(self, path: str) -> bool:
        return bool(re.fullmatch(re.escape(self.prefix) + _OUTPUT_SUFFIX, path))

    def existing(self) -> list[str]:
        return [
            file.path for file in _match(glob.escape(self.prefix) + "*") if self.owns(file.path)
        ]

    def refuse_existing(self) -> None:
        if existing := self.existing():
            raise FileExistsError(
                f"{existing[0]} is the output of an earlier run. Choose another prefix, "
                "or ask to replace it with overwrite=True or --overwrite."
            )

    def drafted(self) -> list[Any]:
        """The path and size of each file written so far."""
        return _match(glob.escape(self.drafts) + "*")

    def discard_drafts(self) -> None:
        if not is_remote(self.drafts):
            shutil.rmtree(self.drafts, ignore_errors=True)
        elif files := self.drafted():
            FileSystems.delete([file.path for file in files])


def plan(patterns: Iterable[FilePath], output: Output, shard_bytes: int) -> list[Part]:
    """Cuts the files that match `patterns` into parts of about `shard_bytes`, in sorted order."""
    sizes = {}
    for pattern in (os.fspath(given) for given in patterns):
        if os.path.isdir(pattern):
            raise ValueError(f"{pattern} is a folder. Name its files, as in '{pattern}/*'.")
        name = _absolute(glob.escape(pattern) if os.path.isfile(pattern) else pattern, glob.escape)
        files = [file for file in _match(name) if not output.owns(file.path)]
        if not files:
            raise FileNotFoundError(f"{pattern}: no file matches.")
        sizes.update({file.path: file.size_in_bytes for file in files})
    parts: list[Part] = []
    for path, size in sorted(sizes.items()):
        step = max(size, 1)
        # A local file is cheap to open, and opening it shows before the run that it can be read.
        # A remote file is opened only if it is large enough to be split.
        if size > shard_bytes or not is_remote(path):
            with open_bytes(path) as file:
                if holds_utf_16(file):
                    raise ValueError(f"{path}, line 1: {UTF_16_FAULT}")
                step = shard_bytes if can_split(file) else step
        for start in range(0, max(size, 1), step):
            parts.append(Part(len(parts), path, start, min(start + step, size)))
    return parts


def open_bytes(path: str) -> Any:
    # Beam's gzip reader does not notice that a file was cut short, so we unzip files ourselves.
    return FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)


def _match(pattern: str) -> list[Any]:
    if is_remote(pattern):
        files = FileSystems.match([pattern])[0].metadata_list
    else:
        # Beam's matching would walk every folder below the pattern's, which can take very long.
        paths = filter(os.path.isfile, glob.glob(pattern, recursive=True))
        files = [FileMetadata(path, os.path.getsize(path)) for path in paths]
    return sorted(files, key=lambda file: file.path)


def _absolute(path: str, spell: Any = str) -> str:
    """Workers may run in another folder. `spell` escapes the current folder's name for a glob."""
    if is_remote(path):
        return path
    return os.path.normpath(os.path.join(spell(os.getcwd()), os.path.expanduser(path)))
