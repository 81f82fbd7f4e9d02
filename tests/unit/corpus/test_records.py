"""Corpus files as people save them."""

import bz2
import gzip
import io
import json
import lzma
import pickle
import random
import tarfile
import tracemalloc
import zipfile

import numpy as np
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize.corpus.records import BLANK, DAMAGED, RecordReader

TEXTS = ["naïve café", "  two\u2028 spaces\x0c\x00 ", "你好"]
ZSTD = zstandard.ZstdCompressor(write_checksum=True).compress
PACKERS = {"gzip": gzip.compress, "zstd": ZSTD, "bzip2": bz2.compress}
each_packer = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


def with_long_window(data):
    """As `zstd --long=31` writes a stream."""
    settings = zstandard.ZstdCompressionParameters(window_log=31)
    stream = zstandard.ZstdCompressor(compression_params=settings).compressobj()
    return stream.compress(data) + stream.flush()


def read(data, name="a.txt", **options):
    return list(RecordReader(**options).read(io.BytesIO(data), name))


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "A.NDJSON.gz", "a.jsonl.zst", "a.json.bz2"])
@pytest.mark.parametrize(
    "save",
    [
        lambda data: data,
        lambda data: data[:-1],
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b"\n\n \t\n"),
        lambda data: data.replace(b"\n", b"\n\xef\xbb\xbf"),
        *PACKERS.values(),
        *(lambda data, p=p: p(data[:9]) + p(b"") + p(data[9:]) for p in PACKERS.values()),
        lambda data: b"\x50\x2a\x4d\x18\x04\0\0\0meta" + ZSTD(data),
        lambda data: with_long_window(data),
    ],
)
def test_every_way_of_saving_gives_the_same_texts(name, save):
    lines = TEXTS if name == "a.txt" else [json.dumps({"id": 1, "text": text}) for text in TEXTS]
    records = read(save("".join(line + "\n" for line in lines).encode()), name)
    assert [(r.text, r.fault) for r in records if r.fault != BLANK] == [(t, None) for t in TEXTS]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "caf\xe9"}', "UTF-8"),
        (b'{"text": "\\ud83d"}', "UTF-8"),
        (b'{"text": "cut', "broken JSON"),
        (b'{"text": 7}', "not a string"),
        (b'{"text": null}', "not a string"),
        (b'{"body": "a"}', "no field 'text', only ['body']"),
        (b'["a"]', "not a JSON object"),
        (b"[" * 100_000, "nested"),
        (b"a" * 3_000_000, "longer than"),
        ("é".encode() * 150_000, "longer than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_is_named_and_spoils_no_other(line, cause):
    data = b'{"text": ""}\n' + line + b'\n{"text": "b"}'
    first, bad, last = read(data, "a.jsonl", max_record_bytes=200_000)
    assert (first, last) == ((1, "", None, ()), (3, "b", None, ()))
    assert bad.line == 2 and cause in bad.fault


def test_the_limit_counts_the_line_without_its_mark_and_ending():
    records = read(b"\xef\xbb\xbfabc\r\n\xef\xbb\xbfabcd\r\nabcd\nabc", max_record_bytes=3)
    assert [record.fault is None for record in records] == [True, False, False, True]


def test_a_gzip_that_was_cut_short_gives_its_whole_lines_and_then_says_so():
    texts = [random.Random(seed).randbytes(20).hex() for seed in range(3000)]
    data = gzip.compress("\n".join(texts).encode())
    *whole, last = read(data[: len(data) // 2])
    assert len(whole) > 1000 and [record.text for record in whole] == texts[: len(whole)]
    assert last.line == len(whole) + 1 and "cut short" in last.fault
    assert "damaged" in read(data[:-8] + bytes(8))[-1].fault


@each_packer
def test_no_cut_and_no_damage_goes_unnoticed(pack):
    first, second = pack(b"one\ntwo\n"), pack(b"three\nfour\n" * 9)
    texts = ["one", "two", *["three", "four"] * 9]
    for at in range(1, len(second)):
        *whole, last = read(first + second[:at])
        assert [record.text for record in whole] == texts[: len(whole)]
        assert len(whole) >= 2 and last.fault.startswith(DAMAGED)
        # Some bytes, such as gzip's date, do not matter.
        records = read(first + second[:at] + bytes([second[at] ^ 16]) + second[at + 1 :])
        assert [r.text for r in records] == texts or records[-1].fault.startswith(DAMAGED)


@each_packer
def test_a_failing_disk_is_not_taken_for_damage(pack):
    class Failing(io.BytesIO):
        def read(self, size):
            if self.tell() > 150_000:
                raise OSError(5, "Input/output error")
            return super().read(size)

    data = pack(random.Random(0).randbytes(200_000).hex().encode())
    with pytest.raises(OSError, match="Input/output"):
        list(RecordReader().read(Failing(data), "a"))


def test_a_file_that_unpacks_to_a_gigabyte_is_read_in_little_memory():
    data = ZSTD(b"a" * (128 << 20)) * 8 + ZSTD(b"\nb")
    tracemalloc.start()
    try:
        long, last = read(data, max_record_bytes=1000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert "longer than" in long.fault and last.text == "b" and peak < 150e6


def archive(kind):
    data, text = io.BytesIO(), b"one\ntwo\n"
    if kind == "zip":
        with zipfile.ZipFile(data, "w") as file:
            file.writestr("a.txt", text)
    else:
        with tarfile.open(fileobj=data, mode=f"w:{kind}") as file:
            (entry := tarfile.TarInfo("a.txt")).size = len(text)
            file.addfile(entry, io.BytesIO(text))
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (lzma.compress(b"one\n"), "an xz file"),
        (archive("zip"), "a zip archive"),
        (archive(""), "a tar archive"),
        (archive("gz"), "a tar archive"),
        (b"%PDF-1.7\n1 0 obj\n", "a PDF"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
        (gzip.compress(gzip.compress(b"one\n")), "binary data"),
        (pickle.dumps(TEXTS), "binary data"),
        (np.arange(9).tobytes(), "binary data"),
        (b"\x89PNG\r\n\x1a\n" + random.Random(0).randbytes(99), "binary data"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused(data, cause):
    with pytest.raises(ValueError, match=cause):
        RecordReader().part_starts(io.BytesIO(data), "a", len(data), 99)


def test_random_bytes_are_refused_wherever_their_line_ends_fall():
    for seed in range(300):
        (record,) = read(b"header\n" + random.Random(seed).randbytes(2000))
        assert "binary data" in record.fault


@pytest.mark.parametrize("text", ["PAR1 is a receptor", "BZh9 is a mark", "PK", "\x1b[1ma\x08é"])
def test_text_that_starts_like_another_format_is_text(text):
    assert [(record.text, record.fault) for record in read(text.encode())] == [(text, None)]


@pytest.mark.parametrize(
    ("value", "wanted", "expected"),
    [
        ("9007199254740993", "int", 2**53 + 1),
        ("-9223372036854775808", "int", -(2**63)),
        ("3.0", "int", 3),
        ("true", "int", 1),
        ("1", "float", 1.0),
        ('"é"', "string", "é".encode()),
        ("18446744073709551615", "string", b"18446744073709551615"),
        *((number, "string", number.encode()) for number in ("1.10", "1e3", "-0", "9" * 700)),
        ("true", "string", b"true"),
        ('"007"', "string", b"007"),
        ("9007199254740993.0", "int", "is 9007199254740993.0, which is a float too large"),
        ("-1e999", "float", "too large for a float32"),
        ("Infinity", "float", float("inf")),
        ("16777217", "float", 16777217.0),
        ("16777217", "inferred float", "would round. Keep it as 'y:int' or 'y:float'"),
        ("-16777217.0", "inferred float", "would round"),
        ("16777218", "inferred float", 16777218.0),
        ("16777217.5", "inferred float", 16777217.5),
        ("1e30", "inferred float", 1e30),
        ("9223372036854775808", "int", "too large for an int64. Keep it as 'y:string'"),
        ("1e39", "float", "too large for a float32"),
        ("9" * 400, "float", "too large for a float32"),
        ("0.5", "int", "Keep it as 'y:float'"),
        ("NaN", "int", "Keep it as 'y:float'"),
        ('"7"', "int", "Keep it as 'y:string'"),
        ("null", "string", "'y' is null"),
        ("[1]", "int", "not an integer, float or string"),
        ('"\\ud83d"', "string", "surrogate"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_kept_value_is_exact_or_its_record_is_bad(value, wanted, expected):
    line = f'{{"text": "a", "y": {value}, "unused": {"9" * 5000}}}'
    (record,) = read(line.encode(), "a.jsonl", keep={"y": wanted})
    if isinstance(expected, str):
        assert expected in record.fault and record.text == line
    else:
        assert record.kept == (expected,) and type(record.kept[0]) is type(expected)


@pytest.mark.parametrize("pack", [bytes, *PACKERS.values()])
@pytest.mark.parametrize("text", ["one\ntwo\n", "Привет\r\nмир", "Привет мир", "上海\n你好\n"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
def test_utf_16_is_not_misread(encoding, text, pack):
    (record,) = read(pack(text.encode(encoding)))
    assert "Save it as UTF-8" in record.fault


def test_utf_16_that_was_appended_to_utf_8_is_not_misread():
    records = read(b"one\n" * 2000 + "two\r\nthree\r\n".encode("utf-16-le"))
    assert [record.text for record in records if not record.fault] == ["one"] * 2000
    assert records[2000].line == 2001 and "UTF-16" in records[2000].fault


@given(st.text("aé\n\r", max_size=40), st.integers(1, 9))
def test_parts_hold_each_line_once(text, size):
    data = text.encode()
    parts = [
        RecordReader().read(io.BytesIO(data), "", at, at + size) for at in range(0, len(data), size)
    ]
    assert [record.text for part in parts for record in part] == text.splitlines()
