"""The records of a text or JSON Lines file, gzipped or not. Each line is one."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal, NamedTuple

from keras_tokenize import limits
from keras_tokenize.corpus.lines import (
    HEAD_BYTES,
    UTF_16_FAULT,
    is_unicode,
    is_utf_16,
    line_fault,
    read_lines,
)
from keras_tokenize.errors import shown

Format = Literal["auto", "text", "jsonl"]

MAX_RECORD_BYTES = 16 << 20
SHARD_BYTES = 64 << 20
# An empty line gets this as its `fault`. Such lines are counted, but they are not errors.
BLANK = "blank"
_JSON_NAME = re.compile(r".*\.(jsonl?|ndjson|jsonlines)(\.gz(ip)?)?", re.I | re.S)
_EXCERPT = 1000
_GZIP_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error)


class Record(NamedTuple):
    """A line, counted from 1. With a `fault`, `text` is the line as it stands in the file."""

    line: int
    text: str
    fault: str | None = None


@dataclass(frozen=True)
class RecordReader:
    """With `format="auto"`, `.jsonl`, `.ndjson` and `.json` are JSON Lines, and the rest text."""

    format: Format = "auto"
    text_field: str = "text"
    max_record_bytes: int = MAX_RECORD_BYTES

    def __post_init__(self) -> None:
        if self.format not in ("auto", "text", "jsonl"):
            raise ValueError(f"format is {shown(self.format)}: choose one of auto, text, jsonl.")
        if not 0 < self.max_record_bytes <= limits.MAX_TEXT_BYTES:
            raise ValueError(f"max_record_bytes must be from 1 to {limits.MAX_TEXT_BYTES}.")

    def read(
        self, file: BinaryIO, name: str, start: int = 0, end: int | None = None
    ) -> Iterator[Record]:
        """The lines that begin in the bytes from `start` to `end`."""
        is_json = self.format == "jsonl" or (self.format == "auto" and _JSON_NAME.fullmatch(name))
        number = 0
        try:
            if holds_utf_16(file):
                yield Record(1, "", UTF_16_FAULT)
                return
            stream = _unzipped(file)
            if stream is file:
                stream = io.BufferedReader(_WholeLines(file, start, end))
            for number, line in enumerate(read_lines(stream, self.max_record_bytes), 1):
                yield self._record(number, line, bool(is_json))
        except _GZIP_ERRORS as error:
            yield Record(number + 1, "", f"the gzip data is cut short or damaged here ({error}).")

    def _record(self, number: int, line: str, is_json: bool) -> Record:
        if fault := line_fault(line, self.max_record_bytes):
            is_whole = len(line.encode(errors="surrogateescape")) <= self.max_record_bytes
            return Record(number, line if is_whole else line[:_EXCERPT], fault)
        if not line.strip(" \t"):
            return Record(number, "", BLANK)
        try:
            return Record(number, self._field(line) if is_json else line)
        except json.JSONDecodeError as error:
            fault = (
                f"broken JSON at column {error.colno} ({error.msg}). Put one object on each line."
            )
            return Record(number, line, fault)
        except RecursionError:
            return Record(number, line, "the JSON is nested too deeply.")
        except ValueError as error:
            return Record(number, line, str(error))

    def _field(self, line: str) -> str:
        # `int` refuses very long numbers. No number is used here, so they are read as floats.
        document, name = json.loads(line, parse_int=float), shown(self.text_field)
        if not isinstance(document, dict):
            raise ValueError("the line is not a JSON object. Put one object on each line.")
        if self.text_field not in document:
            raise ValueError(f"there is no field {name}, only {shown(list(document))}.")
        text = document[self.text_field]
        if not isinstance(text, str):
            raise ValueError(f"the field {name} is not a string.")
        if not is_unicode(text):
            raise ValueError(
                f"the field {name} has half of a surrogate pair, which UTF-8 cannot hold."
            )
        return text


def can_split(file: BinaryIO) -> bool:
    """Whether parts of the file can be read by themselves."""
    return not _is_gzip(file)


def holds_utf_16(file: BinaryIO) -> bool:
    """Whether the file, once unzipped, starts as UTF-16 or binary data does."""
    try:
        return is_utf_16(_unzipped(file).read(HEAD_BYTES))
    except _GZIP_ERRORS:
        return False  # Reading the records reports the damage, with the line where it starts.
    finally:
        file.seek(0)


def _is_gzip(file: BinaryIO) -> bool:
    magic = file.read(2)
    file.seek(0)
    return magic == b"\x1f\x8b"


def _unzipped(file: BinaryIO) -> Any:
    return gzip.GzipFile(fileobj=file, mode="rb") if _is_gzip(file) else file


class _WholeLines(io.RawIOBase):
    """The bytes of the lines that begin from `start` up to `end`."""

    def __init__(self, file: BinaryIO, start: int, end: int | None) -> None:
        self._file, self._end = file, float("inf") if end is None else end
        self._position, self._in_line = max(start - 1, 0), False
        file.seek(self._position)
        while start and self._position < self._end and (skipped := file.readline(1 << 20)):
            self._position += len(skipped)
            if skipped.endswith(b"\n"):
                break

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._position < self._end:
            data = self._file.read(int(min(len(buffer), self._end - self._position)))
        else:
            data = self._file.readline(len(buffer)) if self._in_line else b""
        self._position += len(data)
        self._in_line = bool(data) and not data.endswith(b"\n")
        buffer[: len(data)] = data
        return len(data)
