"""The rows of a Parquet file, which splits between its row groups."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, repeat
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from keras_tokenize.corpus.compression import DamageError
from keras_tokenize.corpus.file_kinds import UnreadableError
from keras_tokenize.errors import shown

_BATCH_ROWS = 256
_STRING_TYPES = {"string", "large_string", "string_view", "binary", "large_binary", "binary_view"}
_OTHER_KEPT_KINDS = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_boolean,
    pa.types.is_fixed_size_binary,
    # A file in which the field is always missing. Its rows are bad records.
    pa.types.is_null,
)


class Table:
    """Some columns of a Parquet file. The others are never read."""

    def __init__(self, file: BinaryIO, text_column: str, other_columns: Sequence[str]) -> None:
        try:
            # With a buffer, a large row group is read a page at a time.
            self._file = pq.ParquetFile(
                file, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )
        except (OSError, pa.ArrowException) as error:
            raise UnreadableError(
                f"this Parquet file is cut short or damaged ({_damage(error)}). Copy it again."
            ) from error
        self._columns, schema = [text_column, *other_columns], self._file.schema_arrow
        for name in self._columns:
            if schema.names.count(name) != 1:
                problem = "more than one" if name in schema.names else "no"
                raise UnreadableError(
                    f"there is {problem} column {shown(name)} among {shown(schema.names)}."
                )
        if not _holds_strings(found := schema.field(text_column).type):
            raise UnreadableError(f"the column {shown(text_column)} holds {found}, not strings.")
        for name in other_columns:
            if not _can_be_kept(found := schema.field(name).type):
                raise UnreadableError(
                    f"the column {shown(name)} holds {found}, not integers, floats or strings."
                )

    def part_starts(self, part_bytes: int) -> list[int]:
        starts = [0]
        for start in self._group_starts():
            if start >= starts[-1] + part_bytes:
                starts.append(start)
        return starts

    def rows(self, start: int, end: int | None) -> Iterator[tuple[Any, ...] | DamageError]:
        """The rows of the groups that begin from `start` to `end`, with strings as bytes.

        An error stands in for each row that cannot be read, so that rows keep their numbers.
        """
        for group, position in enumerate(self._group_starts()):
            if start <= position and (end is None or position < end):
                yield from self._rows_of(group)

    def _rows_of(self, group: int) -> Iterator[tuple[Any, ...] | DamageError]:
        unread = self._file.metadata.row_group(group).num_rows
        damage = DamageError("a row group has too few rows")
        try:
            columns = list(dict.fromkeys(self._columns))
            for batch in self._file.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False):
                yield from zip(*(_values(batch[name]) for name in self._columns), strict=True)
                unread -= len(batch)
        except (OSError, pa.ArrowException) as error:
            damage = _damage(error)
        yield from repeat(damage, unread)

    def _group_starts(self) -> list[int]:
        """Sums of the groups' sizes, because some writers state wrong offsets."""
        groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        sizes = (
            sum(group.column(number).total_compressed_size for number in range(group.num_columns))
            for group in groups
        )
        return [0, *accumulate(sizes)][:-1]


def _holds_strings(column_type: Any) -> bool:
    is_coded = pa.types.is_dictionary(column_type)
    return str(column_type.value_type if is_coded else column_type) in _STRING_TYPES


def _can_be_kept(column_type: Any) -> bool:
    if pa.types.is_dictionary(column_type):
        return _can_be_kept(column_type.value_type)
    if isinstance(column_type, pa.BaseExtensionType):
        return _can_be_kept(column_type.storage_type)
    return _holds_strings(column_type) or any(is_kind(column_type) for is_kind in _OTHER_KEPT_KINDS)


def _values(column: Any) -> list[Any]:
    # Nothing makes a writer check its UTF-8, and one bad string must not spoil its whole batch.
    return (column.cast(pa.large_binary()) if _holds_strings(column.type) else column).to_pylist()


def _damage(error: Exception) -> DamageError:
    """PyArrow reports bad data as a bare `OSError`. A failing disk or network is not damage."""
    is_bare = type(error) is OSError and error.errno is None
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and not is_bare):
        raise error
    return DamageError("Parquet: " + " ".join(str(error).split()))
