"""Corpus files as people save them."""

import gzip
import io
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize.corpus.records import BLANK, RecordReader

TEXTS = ["naïve café", "  two\u2028 spaces\x0c\x00 ", "你好"]


def read(data, name="a.txt", **options):
    return list(RecordReader(**options).read(io.BytesIO(data), name))


@pytest.mark.parametrize("name", ["a.txt", "a.jsonl", "A.NDJSON.gz"])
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
        gzip.compress,
        lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:]),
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
    assert (first, last) == ((1, "", None), (3, "b", None))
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


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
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
