"""The records of a file: the lines of text or JSON Lines, compressed or not, or Parquet's rows."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Literal, NamedTuple, get_args

from keras_tokenize import limits
from keras_tokenize.corpus.compression import DamageError, unpacked
from keras_tokenize.corpus.file_kinds import UnreadableError, file_kind
from keras_tokenize.corpus.kept_fields import JsonNumber, KeptType, converted
from keras_tokenize.corpus.lines import UTF_8_FAULT, is_longer, is_unicode, line_fault, read_lines
from keras_tokenize.errors import check_choice, shown

Format = Literal["auto", "text", "jsonl"]

MAX_RECORD_BYTES = 16 << 20
SHARD_BYTES = 64 << 20
# An empty line gets this as its `fault`. Such lines are counted, but they are not errors.
BLANK = "blank"
# A `fault` that starts like this stands for data that could not be read, of any amount.
DAMAGED = "the file is cut short or damaged here"
_JSON_NAME = re.compile(r".*\.(jsonl?|ndjson|jsonlines)(\.(gz(ip)?|zstd?|bz(ip)?2))?", re.I | re.S)
EXCERPT = 1000
_JSON = json.JSONDecoder(parse_int=JsonNumber, parse_float=JsonNumber)


class Record(NamedTuple):
    """A line or row, counted from 1. With a `fault`, `text` is the line as it is in the file."""

    line: int
    text: str
    fault: str | None = None
    kept: tuple[Any, ...] = ()


@dataclass(frozen=True)
class RecordReader:
    """With `format="auto"`, `.jsonl`, `.ndjson` and `.json` are JSON Lines, and the rest text.

    Parquet and compression are told by a file's first bytes. `keep` maps the fields that go into
    `Record.kept` to their types, where `None` takes any integer, float or string as it is.
    """

    format: Format = "auto"
    text_field: str = "text"
    max_record_bytes: int = MAX_RECORD_BYTES
    keep: Mapping[str, KeptType | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_choice("format", self.format, get_args(Format))
        if not 0 < self.max_record_bytes <= limits.MAX_TEXT_BYTES:
            raise ValueError(f"max_record_bytes must be from 1 to {limits.MAX_TEXT_BYTES}.")

    def part_starts(self, file: BinaryIO, name: str, size: int, part_bytes: int) -> list[int]:
        """Where the file can be cut into parts of about `part_bytes`. It checks the file too."""
        kind = file_kind(file, name)
        if kind == "parquet":
            return self._table(file).part_starts(part_bytes)
        if self.keep and size and not self._is_json(name):
            raise UnreadableError(
                f"plain text has no field {shown(next(iter(self.keep)))} to keep. "
                "If it is JSON Lines, give the format jsonl."
            )
        # Equal parts keep the workers busy until the same moment.
        count = max(-(-size // part_bytes), 1) if kind == "plain" else 1
        return [size * number // count for number in range(count)]

    def read(
        self, file: BinaryIO, name: str, start: int = 0, end: int | None = None
    ) -> Iterator[Record]:
        """The lines, or the row groups, that begin in the bytes from `start` to `end`."""
        number = 0
        try:
            kind = file_kind(file, name)
            if kind == "parquet":
                for number, row in enumerate(self._table(file).rows(start, end), 1):
                    yield self._row_record(number, row)
                return
            stream = _WholeLines(file, start, end) if kind == "plain" else unpacked(file)
            is_json = self._is_json(name)
            lines = read_lines(io.BufferedReader(stream), self.max_record_bytes)
            for number, line in enumerate(lines, 1):
                yield self._line_record(number, line, is_json)
        except UnreadableError as error:
            yield Record(1, "", str(error))
        except DamageError as error:
            yield _damaged(number + 1, error)

    def _is_json(self, name: str) -> bool:
        if self.format == "auto":
            return bool(_JSON_NAME.fullmatch(name))
        return self.format == "jsonl"

    def _table(self, file: BinaryIO) -> Any:
        # PyArrow comes with Beam, and `verify` reads other files without either.
        from keras_tokenize.corpus.parquet import Table

        return Table(file, self.text_field, list(self.keep))

    def _row_record(self, number: int, row: tuple[Any, ...] | DamageError) -> Record:
        if isinstance(row, DamageError):
            return _damaged(number, row)
        data, *values = row
        if data is None:
            return Record(number, "", f"the field {shown(self.text_field)} is null.")
        text = data.decode(errors="surrogateescape")
        if len(data) > self.max_record_bytes:
            fault = f"the text is longer than the limit of {self.max_record_bytes} bytes. Split it."
            return Record(number, text[:EXCERPT], fault)
        if not is_unicode(text):
            return Record(number, text, UTF_8_FAULT)
        try:
            return Record(number, text, None, self._kept(values))
        except ValueError as error:
            return Record(number, text, str(error))

    def _line_record(self, number: int, line: str, is_json: bool) -> Record:
        if fault := line_fault(line, self.max_record_bytes):
            is_cut = is_longer(line, self.max_record_bytes)
            return Record(number, line[:EXCERPT] if is_cut else line, fault)
        if not line.strip(" \t"):
            return Record(number, "", BLANK)
        try:
            return self._json_record(number, line) if is_json else Record(number, line)
        except json.JSONDecodeError as error:
            fault = (
                f"broken JSON at column {error.colno} ({error.msg}). Put one object on each line."
            )
            return Record(number, line, fault)
        except RecursionError:
            return Record(number, line, "the JSON is nested too deeply.")
        except ValueError as error:
            return Record(number, line, str(error))

    def _json_record(self, number: int, line: str) -> Record:
        document = _JSON.decode(line)
        if not isinstance(document, dict):
            raise ValueError("the line is not a JSON object. Put one object on each line.")
        text, *values = (_field(document, name) for name in (self.text_field, *self.keep))
        if isinstance(text, JsonNumber) or not isinstance(text, str):
            raise ValueError(f"the field {shown(self.text_field)} is not a string.")
        return Record(number, text, None, self._kept(values))

    def _kept(self, values: list[Any]) -> tuple[Any, ...]:
        return tuple(map(converted, self.keep, values, self.keep.values()))


def _field(document: dict[str, Any], name: str) -> Any:
    if name not in document:
        raise ValueError(f"there is no field {shown(name)}, only {shown(list(document))}.")
    value = document[name]
    if isinstance(value, str) and not is_unicode(value):
        raise ValueError(
            f"the field {shown(name)} has half of a surrogate pair, which UTF-8 cannot hold."
        )
    return value


def _damaged(number: int, error: DamageError) -> Record:
    return Record(number, "", f"{DAMAGED} ({error}). Copy or download it again.")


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
