"""Corpora through Beam."""

import gzip
import json
import os
import re
import subprocess
import sys

import apache_beam as beam
import pytest
import tensorflow as tf
from apache_beam.testing.util import assert_that, equal_to
from tokenizers import Tokenizer, models, pre_tokenizers

import keras_tokenize as kt
from keras_tokenize.corpus import TokenizeCorpus
from tests.support.commands import assert_mistake, run, run_installed
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS, PROSE

# A child's `ru_maxrss` starts from its parent's, which would hide the command's own peak.
MEASURED = """
from keras_tokenize_cli.main import main
assert main() == 0
print(open("/proc/self/status").read())
"""


def rows_in(folder):
    records = tf.data.TFRecordDataset(sorted(map(str, folder.glob("*.tfrecord"))))
    features = (tf.train.Example.FromString(record.numpy()).features for record in records)
    return [list(row.feature["input_ids"].int64_list.value) for row in features]


def bad_records_in(folder):
    (path,) = folder.glob("*.bad.jsonl")
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_two_worker_processes_lose_no_record(tmp_path):
    family, lines = FAMILIES["Trained WordPiece"](), PROSE[:600]
    plain = [line.encode() for line in lines]
    plain[500:500] = [b"caf\xe9", b""]
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(plain))
    objects = "".join(json.dumps({"text": text}) + "\n" for text in [*HARD_TEXTS, 7])
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(objects.encode()))
    (tmp_path / "c.txt.gz").write_bytes(gzip.compress(b"whole\nhalf")[:-9])
    (tmp_path / "d.txt").touch()

    arguments = [family.source, "*.*", "out/tokens", "--shard-bytes=4000"]
    workers = ["--direct_running_mode=multi_processing", "--direct_num_workers", "2"]
    done = run_installed("corpus", *arguments, *workers, cwd=tmp_path)
    assert done.status == 0, done.err

    expected = family.ids([*lines, *HARD_TEXTS, "whole"])
    assert rows_in(tmp_path / "out") == expected
    counts = f"records: {len(expected)}\ntokens: {sum(map(len, expected)):,}\nblank lines: 1\n"
    assert done.out.startswith(counts + "bad records: 3")
    *progress, _ = done.err.splitlines()
    assert progress and all(" shards" in line for line in progress)
    bad = bad_records_in(tmp_path / "out")
    assert [(entry["file"], entry["line"], entry["record"]) for entry in bad] == [
        (str(tmp_path / "a.txt"), 501, r"caf\xe9"),
        (str(tmp_path / "b.jsonl.gz"), len(HARD_TEXTS) + 1, '{"text": 7}'),
        (str(tmp_path / "c.txt.gz"), 2, ""),
    ]
    summary = json.loads((tmp_path / "out/tokens.summary.json").read_text())
    assert summary["workers"] == 2
    assert len(os.listdir(tmp_path / "out")) == len(summary["shards"]) + 2 > 8


@pytest.fixture
def source(tmp_path_factory):
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1, "<pad>": 2}, "<pad>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    path = tmp_path_factory.mktemp("source") / "tokenizer.json"
    tokenizer.save(str(path))
    return path


def test_the_transform_runs_in_a_users_pipeline(source, tmp_path):
    (tmp_path / "in [1].txt").write_bytes(b"a b a\n\xff\nb\n")
    tok = kt.from_pretrained(source, sequence_length=2, pad_token="<pad>")
    with beam.Pipeline("FnApiRunner") as pipeline:
        summary = pipeline | TokenizeCorpus(tok, tmp_path / "in [1].txt", tmp_path / "out [1]")
        assert_that(summary | beam.Map(lambda counts: counts["bad"]), equal_to([1]))
    assert rows_in(tmp_path) == [[0, 1], [1]]
    assert [(entry["line"], entry["record"]) for entry in bad_records_in(tmp_path)] == [
        (2, r"\xff")
    ]
    counters = pipeline.result.metrics().query()["counters"]
    assert {c.key.metric.name: c.committed for c in counters}["tokens"] == 3


def test_earlier_output_is_replaced_only_on_request_and_is_never_input(source, tmp_path):
    (tmp_path / "tokens.txt").write_text("a\nb\n")
    command = "corpus", source, tmp_path / "*", tmp_path / "tokens"
    assert run(*command, "--shard-bytes=2").status == 0
    (tmp_path / "tokens.txt").write_text("b b\n")
    assert_mistake(run(*command), "--overwrite")
    assert rows_in(tmp_path) == [[0], [1]]
    assert run(*command, "--overwrite").status == 0
    assert rows_in(tmp_path) == [[1, 1]] and bad_records_in(tmp_path) == []


def test_mistakes_are_caught_before_the_run(source, tmp_path):
    (path := tmp_path / "a.txt").write_text("a\n")
    for words, cause in [
        ([tmp_path / "*.jsonl", tmp_path / "out"], "no file matches"),
        ([tmp_path, tmp_path / "out"], "is a folder"),
        ([path, path], "is a file"),
        ([path, path / "out"], "Not a directory"),
        ([path, tmp_path / "out", "--overwirte"], "--overwirte"),
    ]:
        assert_mistake(run("corpus", source, *words), cause)
    assert os.listdir(tmp_path) == ["a.txt"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_utf_16_file_is_refused_before_the_run(pack, source, tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    (tmp_path / "b.txt").write_bytes(pack("Привет\nb\n".encode("utf-16-le")))
    result = run("corpus", source, tmp_path / "*.txt", tmp_path / "out")
    assert_mistake(result, "b.txt, line 1: this is UTF-16 or binary data. Save it as UTF-8.")
    assert sorted(os.listdir(tmp_path)) == ["a.txt", "b.txt"]


def test_a_run_with_no_good_record_fails(source, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"body": "a"}\n')
    result = run("corpus", source, tmp_path / "a.jsonl", tmp_path / "out")
    assert result.status == 1 and "line 1: there is no field 'text'" in result.err


@pytest.mark.exhaustive
def test_memory_stays_flat_at_ten_times_the_input(tmp_path):
    def peak_megabytes(megabytes):
        path, text = tmp_path / f"{megabytes}.txt.gz", "\n".join(PROSE)
        with gzip.open(path, "wt", compresslevel=1) as file:
            for number in range(megabytes * 10**6 // len(text)):
                file.write(text.replace("\n", f" {number}\n"))
        arguments = [FAMILIES["GPT-2"]().source, path, tmp_path / str(megabytes)]
        command = [sys.executable, "-c", MEASURED, "corpus", *arguments]
        status = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
        peak = int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) >> 10
        print(f"{megabytes} MB of text: a peak of {peak} MiB")
        return peak

    assert peak_megabytes(200) < peak_megabytes(20) + 50
