"""Runners repeat steps, processes get killed, and disks fill up."""

import contextlib
import gzip
import itertools
import os
import signal
import sys
import time
from pathlib import Path

import apache_beam as beam
import psutil
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions

import keras_tokenize as kt
from keras_tokenize.corpus import TokenizeCorpus, storage
from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.progress import progress
from keras_tokenize.corpus.publish import publish
from tests.support.commands import run
from tests.support.corpora import bad_records_in, letters_tokenizer, rows_in, summary_in

ROWS = [[0, 1], [1], [0]]
NAMES = [
    *(f"tokens-0000{number}-of-00002.tfrecord" for number in range(2)),
    "tokens.bad.jsonl",
    "tokens.summary.json",
]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return letters_tokenizer(tmp_path_factory.mktemp("source"))


@pytest.fixture(scope="module")
def tok(source):
    return kt.from_pretrained(source)


@pytest.fixture(autouse=True)
def traced_once(tok, monkeypatch):
    """Each of the many runs in this process would otherwise trace the same tokenizer again."""
    monkeypatch.setattr(kt.Tokenizer, "from_config", lambda _: tok)


@pytest.fixture
def text(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(b"a b\nb\n\xff\na\n")
    return path


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out [1]"


def transform_of(tok, text, out, **options):
    return TokenizeCorpus(tok, text, out / "tokens", shard_bytes=5, **options)


def drafts_of(transform):
    transform.write_shard.setup()
    return [draft for part in transform.parts for draft in transform.write_shard.process(part)]


def assert_whole(out):
    assert sorted(os.listdir(out)) == NAMES and rows_in(out) == ROWS
    assert [entry["line"] for entry in bad_records_in(out)] == [3]
    assert (summary_in(out)["records"], summary_in(out)["bad"]) == (3, 1)


def test_the_runner_may_run_every_bundle_three_times(tok, text, out):
    options = PipelineOptions(["--direct_runner_bundle_repeat=2"])
    with beam.Pipeline("FnApiRunner", options) as pipeline:
        _ = pipeline | transform_of(tok, text, out)
    assert_whole(out)


@pytest.mark.parametrize("overwrite", [False, True])
def test_each_step_may_run_again_at_any_later_time(overwrite, tok, text, out):
    transform = transform_of(tok, text, out, overwrite=overwrite)
    first, second = drafts_of(transform), drafts_of(transform)
    assert progress(transform.output, transform.parts) == (text.stat().st_size, 2)
    summary = publish(first + second, transform.output, overwrite)
    assert publish(first, transform.output, overwrite) == summary
    assert_whole(out)
    assert publish(drafts_of(transform), transform.output, overwrite) == summary
    assert_whole(out)


class Killed(BaseException):
    pass


@contextlib.contextmanager
def killed_after(changes, monkeypatch):
    """Stops the code inside before it makes, moves or removes one file more than `changes`."""
    counter = itertools.count()

    def counted(function):
        def change(*args, **kwargs):
            if next(counter) >= changes:
                raise Killed
            return function(*args, **kwargs)

        return change

    with monkeypatch.context() as patches:
        for owner, name in [
            (os, "rename"),
            (os, "remove"),
            (os, "unlink"),
            (FileSystems, "create"),
        ]:
            patches.setattr(owner, name, counted(getattr(owner, name)))
        yield


@pytest.mark.parametrize("writes_again", [False, True])
def test_publishing_may_be_killed_anywhere(writes_again, tok, text, out, tmp_path, monkeypatch):
    (earlier := tmp_path / "earlier.txt").write_text("b b\nb\nb\n")
    for changes in itertools.count():
        old, new = (transform_of(tok, path, out, overwrite=True) for path in (earlier, text))
        publish(drafts_of(old), old.output, True)
        drafts = drafts_of(new)
        with contextlib.suppress(Killed), killed_after(changes, monkeypatch):
            publish(drafts, new.output, True)
            break
        if (out / "tokens.summary.json").exists():
            is_new = summary_in(out)["bad"]
            assert rows_in(out) == (ROWS if is_new else [[1, 1], [1], [1]])
            assert len(bad_records_in(out)) == is_new
        publish(drafts_of(new) if writes_again else drafts, new.output, True)
        assert_whole(out)
    assert changes > 10


def test_lost_drafts_never_replace_the_earlier_output(tok, text, out):
    late, other = (transform_of(tok, text, out, overwrite=True) for _ in range(2))
    drafts = drafts_of(late)
    publish(drafts_of(other), other.output, True)
    os.remove(drafts[0].shard)
    with pytest.raises(OSError, match="is missing"):
        publish(drafts, late.output, True)
    late.output.discard_drafts()
    assert_whole(out)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has a full device")
@pytest.mark.parametrize("ending", [".tfrecord", ".json"], ids=["shards", "summary"])
def test_a_full_disk_gets_one_line_and_spares_the_earlier_output(
    ending, source, tok, text, out, monkeypatch
):
    def create_on_a_full_disk(path, create=FileSystems.create):
        return Path("/dev/full").open("wb") if path.endswith(ending) else create(path)

    earlier = transform_of(tok, text, out)
    publish(drafts_of(earlier), earlier.output, False)
    monkeypatch.setattr(FileSystems, "create", create_on_a_full_disk)
    result = run("corpus", source, text, out / "tokens", "--overwrite")
    assert (result.status, result.out) == (2, "")
    assert result.err.splitlines()[1:] == [f"keras-tokenize: {out}: No space left on device"]
    assert_whole(out)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def long_run(source, tmp_path, out, monkeypatch):
    """The command and its two workers, which are writing shards that would take hours."""
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    for name in "ab":
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(b"a b\n" * 10**6) * 2000)
    words = ["corpus", source, tmp_path / "*.gz", out / "long", "--direct_num_workers=2"]
    words = [sys.executable, "-m", "keras_tokenize_cli", *words]
    with (tmp_path / "log").open("w") as log:
        command = psutil.Popen(words, stderr=log)
    family = [command]
    try:
        wait_until(lambda: len(list(out.glob(".partial-*/*.tfrecord"))) == 2)
        family += command.children(recursive=True)
        # A shell stands between the command and each worker.
        yield command, [process for process in family if not process.children()]
    finally:
        if command.poll() is None:
            family += command.children(recursive=True)
        for process in family:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def test_a_killed_worker_ends_the_command_and_the_other_worker(long_run, tmp_path, out):
    command, (killed, other) = long_run
    killed.kill()
    assert command.wait(120) == 2
    wait_until(lambda: has_ended(other))
    *progress_lines, last = (tmp_path / "log").read_text().splitlines()
    assert all(" shards" in line for line in progress_lines) and "use fewer workers" in last
    assert os.listdir(out) == []


def test_a_runs_drafts_stay_while_it_lives_and_go_once_it_is_killed(long_run, source, text, out):
    command, workers = long_run
    drafts = list(out.glob(".partial-*/*.tfrecord"))
    for process in (command, *workers):
        process.suspend()
    words = "corpus", source, text, out / "tokens", "--shard-bytes=5", "--overwrite"
    assert "another run" not in run(*words).err and all(path.exists() for path in drafts)

    command.kill()
    for process in workers:
        process.resume()
    wait_until(lambda: all(map(has_ended, workers)))
    run(*words)
    assert_whole(out)


@pytest.mark.exhaustive
def test_an_interrupted_command_leaves_nothing(long_run, out):
    command, workers = long_run
    command.send_signal(signal.SIGINT)
    assert command.wait(120) == 130
    wait_until(lambda: all(map(has_ended, workers)))
    assert os.listdir(out) == []


def test_the_drafts_of_a_job_on_a_cluster_are_named_and_are_never_input(source, text, tmp_path):
    drafts = Output(tmp_path / "other").drafts
    storage.write(draft := f"{drafts}0.txt", b"a\n")
    result = run("corpus", source, text, tmp_path / ".*/*", tmp_path / "tokens")
    assert result.status == 2 and "no file matches" in result.err
    result = run("corpus", source, text, tmp_path / "tokens")
    assert f"{drafts[:-1]} holds another run's drafts" in result.err and os.path.exists(draft)
