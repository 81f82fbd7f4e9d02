"""The records of a text or JSON Lines file, gzipped or not. Each line is one."""

import codecs
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Literal, NamedTuple

from keras_tokenize import limits
from keras_tokenize.errors import shown

Format = Literal["auto", "text", "jsonl"]

MAX_RECORD_BYTES = 16 << 20
SHARD_BYTES = 64 << 20
# The fault of a line that holds nothing, which is counted but is no error.
BLANK = "blank"
_JSON_NAME = re.compile(r".*\.(jsonl?|ndjson|jsonlines)(\.gz(ip)?)?", re.I | re.S)
_EXCERPT = 1000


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
            stream: Any = gzip.GzipFile(fileobj=file, mode="rb") if _is_gzip(file) else file
            if _is_wide(stream):
                yield Record(1, "", "the whole file is UTF-16 or binary. Save it as UTF-8.")
                return
            if stream is file:
                stream = io.BufferedReader(_WholeLines(file, start, end))
            for number, line in enumerate(self._lines(stream), 1):
                yield self._record(number, line, bool(is_json))
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            yield Record(number + 1, "", f"the gzip data is cut short or damaged here ({error}).")

    def _lines(self, stream: BinaryIO) -> Iterator[str]:
        """An overlong line is cut just past the limit, so it never has to fit in memory."""
        lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
        while line := lines.readline(self.max_record_bytes + 2):
            rest = line
            while rest and not rest.endswith("\n"):
                rest = lines.readline(1 << 20)
            # Files that were joined with `cat` have a byte-order mark on later lines too.
            yield line.removesuffix("\n").removeprefix("\ufeff")

    def _record(self, number: int, line: str, is_json: bool) -> Record:
        if len(line.encode(errors="surrogateescape")) > self.max_record_bytes:
            fault = f"the line is longer than the limit of {self.max_record_bytes} bytes."
            return Record(number, line[:_EXCERPT], fault)
        if not line.strip(" \t"):
            return Record(number, "", BLANK)
        try:
            line.encode()
            return Record(number, self._field(line) if is_json else line)
        except UnicodeEncodeError:
            return Record(number, line, "the text is not valid UTF-8.")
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
        # Numbers are never used, and `int` refuses long ones.
        document, name = json.loads(line, parse_int=float), shown(self.text_field)
        if not isinstance(document, dict):
            raise ValueError("the line is not a JSON object. Put one object on each line.")
        if self.text_field not in document:
            raise ValueError(f"there is no field {name}, only {shown(list(document))}.")
        text = document[self.text_field]
        if not isinstance(text, str):
            raise ValueError(f"the field {name} is not a string.")
        text.encode()  # JSON can spell half of a surrogate pair.
        return text


def can_split(file: BinaryIO) -> bool:
    """Whether parts of the file can be read by themselves."""
    return not (_is_gzip(file) or _is_wide(file))


def _head(file: BinaryIO) -> bytes:
    head = file.read(2)
    file.seek(0)
    return head


def _is_gzip(file: BinaryIO) -> bool:
    return _head(file) == b"\x1f\x8b"


def _is_wide(file: BinaryIO) -> bool:
    """Most lines of UTF-16 are also valid UTF-8, so they would be misread in silence."""
    head = _head(file)
    return head in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) or b"\0" in head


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
