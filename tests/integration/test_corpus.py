"""Corpora through Beam."""

import bz2
import gzip
import json
import lzma
import os
import re
import subprocess
import sys

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from apache_beam.io.filesystems import FileSystems
from apache_beam.testing.util import assert_that, equal_to
from tokenizers import Tokenizer

import keras_tokenize as kt
from keras_tokenize.corpus import TokenizeCorpus, storage
from keras_tokenize.corpus.output import Output
from keras_tokenize.limits import MAX_STRETCH_BYTES
from tests.support.commands import assert_mistake, run, run_installed
from tests.support.corpora import (
    bad_records_in,
    examples_in,
    letters_tokenizer,
    packed,
    rows_in,
    summary_in,
    write_json_lines,
)
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS, PROSE

# A child's `ru_maxrss` starts from its parent's, which would hide the command's own peak.
MEASURED = """
from keras_tokenize_cli.main import main
assert main() == 0
print(open("/proc/self/status").read())
"""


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
    assert done.status == 1, done.err

    expected = family.ids([*lines, *HARD_TEXTS, "whole"])
    assert rows_in(tmp_path / "out") == expected
    counts = f"records: {len(expected)}\ntokens: {sum(map(len, expected)):,}\nblank lines: 1\n"
    assert done.out.startswith(counts + "bad records: 3")
    *progress, _, verdict = done.err.splitlines()
    assert "cut short or damaged" in verdict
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
    return letters_tokenizer(tmp_path_factory.mktemp("source"))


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


def test_a_run_with_no_good_record_spares_the_earlier_output(source, tmp_path):
    path = write_json_lines(tmp_path / "a.jsonl", [{"text": "a"}])
    command = "corpus", source, path, tmp_path / "out", "--overwrite"
    assert run(*command).status == 0
    result = run(*command, "--text-field=txet")
    assert result.status == 2 and "no good record" in result.err.splitlines()[-1]
    assert rows_in(tmp_path) == [[0]] and summary_in(tmp_path)["records"] == 1


@pytest.mark.parametrize("name", ["reviews.bad.jsonl", "reviews.summary.json"])
def test_a_users_file_with_an_outputs_name_is_never_replaced(name, source, tmp_path):
    for path in (tmp_path / name, tmp_path / "reviews.good.jsonl"):
        write_json_lines(path, [{"file": "a.html", "text": "a"}])
    result = run("corpus", source, tmp_path / "*", tmp_path / "reviews", "--overwrite")
    assert_mistake(result, f"{name} has the name of an output")
    assert (tmp_path / name).read_text() == '{"file": "a.html", "text": "a"}\n'


@pytest.mark.parametrize("folder", [".", "", "./", "inner/.."])
def test_a_folder_as_the_prefix_gets_the_output_inside_it(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Output(folder).summary == str(tmp_path / "part.summary.json")


@pytest.mark.parametrize("pattern", ["**.txt", "a**", "a**b.txt", "**b**.txt", "*/**", "**", "*"])
def test_a_local_pattern_matches_what_it_does_in_beam(pattern, tmp_path):
    for name in ("a.txt", "ab.txt", "a/b.txt", "a/c/b.txt", "a/c/d.json", "b/a.txt"):
        storage.write(str(tmp_path / name), b"a\n")
    (expected,) = FileSystems.match([f"{tmp_path}/{pattern}"])
    paths = sorted(file.path for file in expected.metadata_list)
    assert paths and list(storage.sizes(f"{tmp_path}/{pattern}")) == paths


def test_a_link_to_a_missing_input_is_refused(source, tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    for name in ("b.txt", "out-latest"):
        (tmp_path / name).symlink_to("missing")
    result = run("corpus", source, tmp_path / "*.txt", tmp_path / "out")
    assert_mistake(result, "b.txt: this is a link to a file that does not exist")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_may_hold_any_bytes(source, tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9\x1b[2J.txt")).write_bytes(b"a b\n\xff\n")
    result = run("corpus", source, tmp_path / "*.txt", tmp_path / "out")
    assert rows_in(tmp_path) == [[0, 1]] and r"caf\xe9\x1b[2J.txt, line 2" in result.err


def test_mistakes_are_caught_before_the_run(source, tmp_path):
    (path := tmp_path / "a.txt").write_text("a\n")
    for words, cause in [
        ([tmp_path / "*.jsonl", tmp_path / "out"], "no file matches"),
        ([tmp_path, tmp_path / "out"], "is a folder"),
        ([path, path], "is a file"),
        ([path, path / "out"], "Not a directory"),
        ([path, tmp_path / "out", "--overwirte"], "--overwirte"),
        ([path, tmp_path / "out", "--pack=0"], "pack is 0"),
        ([path, tmp_path / "out", "--pack=8"], "end token"),
        ([path, tmp_path / "out", "--keep=id"], "plain text has no field 'id'"),
        ([path, tmp_path / "out", "--keep=input_ids"], "cannot be kept"),
        ([path, tmp_path / "out", "--max-bad-records=-1"], "0 or more"),
        ([path, tmp_path / "out", "--format", "text", "b.txt"], "'b.txt' belongs to no option"),
        ([path, tmp_path / "out", "--job_name", "a", "b"], "'b' belongs to no option"),
        ([path, tmp_path / "out", "--job_name=a", "-f"], "'-f' belongs to no option"),
        ([path, tmp_path / "out", "--direct_num_workers=two"], "invalid int value: 'two'"),
    ]:
        assert_mistake(run("corpus", source, *words), cause)
    assert os.listdir(tmp_path) == ["a.txt"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_utf_16_file_is_refused_before_the_run(pack, source, tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    (tmp_path / "b.txt").write_bytes(pack("Привет\nb\n".encode("utf-16-le")))
    result = run("corpus", source, tmp_path / "*.txt", tmp_path / "out")
    assert_mistake(result, "b.txt: this is UTF-16 or binary data. Save it as UTF-8.")
    assert sorted(os.listdir(tmp_path)) == ["a.txt", "b.txt"]


def test_a_text_past_a_limit_of_the_tokenizer_spoils_no_other(source, tmp_path):
    (path := tmp_path / "a.txt").write_text(f"a b\n\n{'a' * (MAX_STRETCH_BYTES + 99)}\nb\n")
    result = run("corpus", source, path, tmp_path / "out", f"--max-record-bytes={32 << 20}")
    assert result.status == 1 and rows_in(tmp_path) == [[0, 1], [1]]
    (bad,) = bad_records_in(tmp_path)
    assert (bad["line"], bad["record"]) == (3, "a" * 1000) and "Split it" in bad["reason"]


def test_a_run_with_no_good_record_fails(source, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"body": "a"}\n')
    result = run("corpus", source, tmp_path / "a.jsonl", tmp_path / "out")
    assert result.status == 1 and "line 1: there is no field 'text'" in result.err


def test_a_file_in_another_encoding_fails_the_command(source, tmp_path):
    (tmp_path / "a.txt").write_bytes("a\nb é\né\n".encode("cp1252"))
    command = "corpus", source, tmp_path / "a.txt", tmp_path / "out", "--overwrite"
    result = run(*command)
    assert result.status == 1 and rows_in(tmp_path) == [[0]]
    assert "a.txt, line 2: the text is not valid UTF-8" in result.err
    assert [run(*command, "--max-bad-records", limit).status for limit in (1, 2)] == [1, 0]


def test_no_allowance_covers_a_file_that_was_cut_short(source, tmp_path):
    (tmp_path / "a.zst").write_bytes(zstandard.compress(b"a\n") + zstandard.compress(b"b\n")[:-1])
    result = run("corpus", source, tmp_path / "a.zst", tmp_path / "out", "--max-bad-records=99")
    assert result.status == 1 and summary_in(tmp_path)["damaged"] == 1


def test_another_binary_file_is_refused_before_the_run(source, tmp_path):
    (tmp_path / "a.txt").write_text("a\n")
    (tmp_path / "b.jsonl.xz").write_bytes(lzma.compress(b'{"text": "a"}'))
    assert_mistake(run("corpus", source, tmp_path / "*", tmp_path / "out"), "b.jsonl.xz: this is")
    assert sorted(os.listdir(tmp_path)) == ["a.txt", "b.jsonl.xz"]


def test_a_corpus_of_blank_lines_has_no_shard(source, tmp_path):
    (tmp_path / "a.txt").write_text("\n\n")
    assert run("corpus", source, tmp_path / "a.txt", tmp_path / "out").status == 0
    assert summary_in(tmp_path)["shards"] == [] == bad_records_in(tmp_path)


def test_every_format_gives_the_same_examples(tmp_path):
    family, texts = FAMILIES["Trained WordPiece"](), [*PROSE[:100], *HARD_TEXTS]
    # JavaScript writes the score 0.0 as 0.
    records = [
        {"text": text, "id": 2**60 + n, "score": n / 4 if n % 4 else n // 4, "url": f"é/{n}"}
        for n, text in enumerate(texts)
    ]
    lines = write_json_lines(tmp_path / "a.jsonl", records).read_bytes()
    (tmp_path / "b.jsonl.zst").write_bytes(zstandard.compress(lines))
    (tmp_path / "c.jsonl.bz2").write_bytes(bz2.compress(lines))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "d.parquet", row_group_size=50)
    keep = "--keep=id", "--keep=score", "--keep=url"
    result = run(
        "corpus", family.source, tmp_path / "*", tmp_path / "o", *keep, "--shard-bytes=1000"
    )
    assert result.status == 0, result.err

    expected = [
        {"input_ids": ids, "id": [2**60 + n], "score": [n / 4], "url": [f"é/{n}".encode()]}
        for n, ids in enumerate(family.ids(texts))
    ]
    examples = examples_in(tmp_path)
    assert examples == expected * 4
    assert {type(example["score"][0]) for example in examples} == {float}
    shards = [shard for shard in summary_in(tmp_path)["shards"] if "parquet" in shard["input"]]
    assert [shard["records"] for shard in shards[:-1]] == [50] * (len(texts) // 50)


def test_a_bad_row_of_parquet_is_numbered_from_the_files_start(source, tmp_path):
    pq.write_table(pa.table({"body": ["a", "b", "a", None]}), tmp_path / "a", row_group_size=1)
    command = "corpus", source, tmp_path / "a", tmp_path / "out", "--shard-bytes=1"
    assert_mistake(run(*command), "no column 'text' among ['body']")
    assert run(*command, "--text-field=body").status == 1
    assert [entry["line"] for entry in bad_records_in(tmp_path)] == [4]


def test_a_kept_field_has_one_type(source, tmp_path):
    path = write_json_lines(tmp_path / "a.jsonl", [{"text": "a", "id": n} for n in (1, "x", 2)])
    command = "corpus", source, path, tmp_path / "out", "--overwrite"
    assert_mistake(run(*command, "--keep=di"), "a.jsonl, line 1: there is no field 'di'")
    result = run(*command, "--keep=id")
    assert result.status == 1 and "Keep it as 'id:string'" in result.err
    assert [example["id"] for example in examples_in(tmp_path)] == [[1], [2]]
    assert run(*command, "--keep=id:string").status == 0
    assert [example["id"] for example in examples_in(tmp_path)] == [[b"1"], [b"x"], [b"2"]]


def test_ids_that_were_saved_as_floats_are_not_rounded(source, tmp_path):
    columns = {"text": ["a"] * 3, "id": [123456789.0, 123456790.0, 3.0], "y": [0.5, 1, 2**24 + 1]}
    pq.write_table(pa.table(columns), path := tmp_path / "a.parquet")
    result = run("corpus", source, path, tmp_path / "out", "--keep=id", "--keep=y")
    assert result.status == 1 and "line 3: the field 'y' is 16777217.0" in result.err
    kept = [(*example["id"], *example["y"]) for example in examples_in(tmp_path)]
    assert kept == [(123456789, 0.5), (123456790, 1.0)]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("name", ["GPT-2", "BERT uncased", "T5"])
def test_what_is_cut_off_is_counted(name, side, tmp_path):
    family, texts = FAMILIES[name](), [*PROSE[:100], *HARD_TEXTS]
    path = write_json_lines(tmp_path / "a.jsonl", [{"text": text} for text in texts])
    options = "--sequence-length=9", f"--truncation-side={side}"
    result = run("corpus", family.source, path, tmp_path / "out", *options)

    reference = Tokenizer.from_str(family.reference.to_str())
    reference.enable_truncation(9, direction=side)
    assert rows_in(tmp_path) == [encoding.ids for encoding in reference.encode_batch(texts)]
    lost = [len(ids) - 9 for ids in family.ids(texts) if len(ids) > 9]
    summary = summary_in(tmp_path)
    assert (summary["cut_tokens"], summary["cut_records"]) == (sum(lost), len(lost))
    share = sum(lost) / sum(map(len, family.ids(texts)))
    assert result.out.endswith(
        f"{sum(lost):,} tokens ({share:.1%} of all), from {len(lost)} records\n"
    )


@pytest.mark.parametrize(("name", "end"), [("GPT-2", "<|endoftext|>"), ("T5", "</s>")])
def test_packing_loses_no_token(name, end, tmp_path):
    family, texts = FAMILIES[name](), ["", f"ends already{end}", *PROSE[:200], *HARD_TEXTS]
    records = [{"text": text, "id": number} for number, text in enumerate(texts)]
    path = write_json_lines(tmp_path / "a.jsonl", records)
    options = "--pack=16", "--keep=id", "--shard-bytes=9000"
    assert run("corpus", family.source, path, tmp_path / "out", *options).status == 0

    end_id, summary = family.reference.token_to_id(end), summary_in(tmp_path)
    closed = [ids if ids[-1:] == [end_id] else [*ids, end_id] for ids in family.ids(texts)]
    numbered, expected = iter(enumerate(closed)), []
    for shard in summary["shards"]:
        expected += packed([next(numbered) for _ in range(shard["records"])], 16)
    assert examples_in(tmp_path) == expected and len(summary["shards"]) > 1
    assert (summary["tokens"], summary["rows"]) == (sum(map(len, closed)), len(expected))


def test_a_terminal_gets_a_progress_bar(source, tmp_path):
    (tmp_path / "a.txt").write_text("a b\n" * 500)
    command = "corpus", source, tmp_path / "a.txt", tmp_path / "out", "--shard-bytes=1000"
    first, *_, last = run(*command, terminal=True).err.strip().split("\r")
    assert first.startswith("0%|") and "0.00/2.00k" in first
    assert last.startswith("100%|") and "2 of 2 shards" in last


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
