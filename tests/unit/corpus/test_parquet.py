"""Parquet files as their many writers leave them."""

import gzip
import io
from itertools import pairwise

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from keras_tokenize.corpus.records import DAMAGED, RecordReader

TEXTS = [f"naïve\n{number} 你好" for number in range(600)] + [""]


def parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def read(data, *span, **options):
    return list(RecordReader(**options).read(io.BytesIO(data), "a", *span))


@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
@pytest.mark.parametrize(
    "column",
    [
        *(pa.array(TEXTS, kind) for kind in (pa.string(), pa.large_string(), pa.binary())),
        pa.array(TEXTS).dictionary_encode(),
    ],
    ids=lambda column: str(column.type)[:12],
)
def test_every_kind_of_string_column_gives_the_same_texts(column, compression):
    data = parquet({"other": [[1]] * len(TEXTS), "text": column}, compression=compression)
    assert read(data) == [(number, text, None, ()) for number, text in enumerate(TEXTS, 1)]


@pytest.mark.parametrize(("part_bytes", "count"), [(1, 7), (10**6, 1)])
def test_parts_are_whole_row_groups_and_hold_each_row_once(part_bytes, count):
    data = parquet({"text": TEXTS}, row_group_size=100)
    starts = RecordReader().part_starts(io.BytesIO(data), "a", len(data), part_bytes)
    parts = [read(data, *span) for span in pairwise([*starts, len(data)])]
    assert [record.text for part in parts for record in part] == TEXTS and len(parts) == count


def test_a_table_without_rows_has_no_record():
    assert read(parquet({"text": pa.array([], pa.string())})) == []


def test_empty_row_groups_and_a_nested_namesake_lose_no_row():
    schema = pa.schema({"meta": pa.struct({"text": pa.string()}), "text": pa.large_string()})
    with pq.ParquetWriter(file := io.BytesIO(), schema) as writer:
        for texts in ([], ["a", "b"], [], [], ["c"], []):
            rows = [{"meta": {"text": "nested"}, "text": text} for text in texts]
            writer.write_table(pa.Table.from_pylist(rows, schema))
    data = file.getvalue()
    starts = RecordReader().part_starts(io.BytesIO(data), "a", len(data), 1)
    parts = [read(data, *span) for span in pairwise([*starts, len(data)])]
    assert [record.text for part in parts for record in part] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("column", "wanted", "expected"),
    [
        (pa.array([7], pa.uint8()), "int", 7),
        (pa.array([True]), "int", 1),
        (pa.array([0.5], pa.float32()), "float", 0.5),
        (pa.array(["007"]).dictionary_encode(), "string", b"007"),
        (pa.array([b"\0\xff"], pa.binary(2)), "string", b"\0\xff"),
    ],
)
def test_a_column_of_numbers_or_strings_is_kept(column, wanted, expected):
    (record,) = read(parquet({"text": ["a"], "y": column}), keep={"y": wanted})
    assert record.kept == (expected,)


@pytest.mark.parametrize(
    "column",
    [pa.array([2**60], pa.timestamp("us")), pa.array([[2**30]], pa.list_(pa.date32()))],
    ids=["time", "dates"],
)
def test_a_column_of_another_type_is_refused(column):
    data = parquet({"text": ["a"], "y": column})
    with pytest.raises(ValueError, match=r"the column 'y' holds .*, not integers"):
        RecordReader(keep={"y": "string"}).part_starts(io.BytesIO(data), "a", len(data), 99)


def test_a_bad_row_spoils_no_other():
    texts = pa.array([b"a", None, b"caf\xe9", b"long text", b"b", b"c"]).view(pa.string())
    data = parquet({"text": texts, "y": [1, 2, 3, 4, None, 6]})
    first, *bad, last = read(data, keep={"y": "int", "text": "string"}, max_record_bytes=5)
    assert (first, last) == ((1, "a", None, (1, b"a")), (6, "c", None, (6, b"c")))
    for record, cause in zip(
        bad, ["'text' is null", "UTF-8", "longer", "'y' is null"], strict=True
    ):
        assert cause in record.fault


def test_each_row_of_a_damaged_group_is_a_bad_record():
    data = bytearray(parquet({"text": TEXTS}, row_group_size=100, write_page_checksum=True))
    column = pq.read_metadata(io.BytesIO(data)).row_group(2).column(0)
    data[column.dictionary_page_offset + 99] ^= 1
    records = read(data)
    assert [record.text for record in records] == [*TEXTS[:200], *[""] * 100, *TEXTS[300:]]
    assert all(record.fault.startswith(DAMAGED) for record in records[200:300])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (parquet({"text": TEXTS})[:-20], "cut short"),
        (parquet({"body": TEXTS}), "no column 'text'"),
        (parquet({"text": [1]}), "holds int64, not strings"),
        (gzip.compress(parquet({"text": TEXTS})), "Parquet inside a compressed file"),
        (b"<html>Not found</html>", "not Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_table_that_cannot_be_read_is_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        RecordReader().part_starts(io.BytesIO(data), "a.parquet", len(data), 99)
