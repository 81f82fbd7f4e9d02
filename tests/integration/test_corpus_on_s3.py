"""Corpora that are read from and written to an S3 mock on loopback."""

import io
import os
import socket
import uuid

import boto3
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zstandard
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from moto.server import ThreadedMotoServer

from keras_tokenize.corpus import storage
from keras_tokenize.corpus.output import Output
from keras_tokenize.serving import draft_folders
from tests.support.commands import assert_mistake, run, run_installed
from tests.support.corpora import bad_records_in, letters_tokenizer, rows_in, summary_in


@pytest.fixture(scope="module")
def endpoint():
    """The mock's address. A client that is not given it gets a closed port, and never AWS."""
    with pytest.MonkeyPatch.context() as patches, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patches.delenv(name)
        for name, value in {
            "AWS_ACCESS_KEY_ID": "dummy",
            "AWS_SECRET_ACCESS_KEY": "dummy",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "AWS_MAX_ATTEMPTS": "1",
            "no_proxy": "127.0.0.1,localhost",
        }.items():
            patches.setenv(name, value)
        server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
        server.stop()


@pytest.fixture
def bucket(endpoint):
    FileSystems.set_options(PipelineOptions([]))
    yield boto3.resource("s3", endpoint_url=endpoint).create_bucket(Bucket=uuid.uuid4().hex)
    FileSystems.set_options(PipelineOptions([]))


@pytest.fixture
def corpus(bucket, endpoint, tmp_path_factory):
    source = letters_tokenizer(tmp_path_factory.mktemp("source"))
    paths = f"s3://{bucket.name}/in/*", f"s3://{bucket.name}/out/tokens"
    return "corpus", source, *paths, f"--s3_endpoint_url={endpoint}"


def download(bucket, folder):
    folder.mkdir()
    for entry in bucket.objects.filter(Prefix="out/"):
        bucket.download_file(entry.key, folder / entry.key.removeprefix("out/"))
    return folder


def test_the_mock_rejects_beams_empty_file_as_s3_does(bucket, endpoint):
    FileSystems.set_options(PipelineOptions([f"--s3_endpoint_url={endpoint}"]))
    with pytest.raises(Exception, match="MalformedXML"):
        FileSystems.create(f"s3://{bucket.name}/empty").close()


def test_a_corpus_is_read_written_and_replaced(bucket, corpus, tmp_path):
    pq.write_table(pa.table({"text": ["a a", "b b"]}), table := io.BytesIO(), row_group_size=1)
    for name, data in {
        "a.txt": b"a b\nb\n\xff\n",
        "b.jsonl.zst": zstandard.compress(b'{"text": "a"}\n'),
        "c.parquet": table.getvalue(),
        "empty.txt": b"",
    }.items():
        bucket.put_object(Key=f"in/{name}", Body=data)
    result = run(
        *corpus, "--shard-bytes=4", "--max-bad-records=1", "--direct_runner_bundle_repeat=1"
    )
    assert result.status == 0, result.err
    first = download(bucket, tmp_path / "first")
    assert rows_in(first) == [[0, 1], [1], [0], [0, 0], [1, 1]]
    assert [entry["line"] for entry in bad_records_in(first)] == [3]
    assert len(os.listdir(first)) == len(summary_in(first)["shards"]) + 2 == 7

    assert_mistake(run(*corpus), "--overwrite")
    bucket.Object("in/a.txt").delete()
    assert run(*corpus, "--overwrite").status == 0
    second = download(bucket, tmp_path / "second")
    assert rows_in(second) == [[0], [0, 0], [1, 1]] and len(os.listdir(second)) == 3


def test_mistakes_get_one_line_before_the_run(bucket, corpus):
    assert_mistake(run(*corpus), "no file matches")
    bucket.put_object(Key="in/a.txt", Body="a\n".encode("utf-16"))
    assert_mistake(run(*corpus), "in/a.txt: this is UTF-16")


def test_a_storage_that_does_not_answer_is_named_while_beam_waits(corpus, monkeypatch):
    monkeypatch.setattr("apache_beam.utils.retry.Clock.sleep", lambda *_: None)
    result = run(*corpus[:-1])
    *retries, last = result.err.splitlines()
    assert result.status == 2 and last.startswith("keras-tokenize: s3://")
    assert retries and all("Could not connect to the endpoint" in line for line in [*retries, last])


def test_only_the_drafts_of_a_dead_run_are_removed(bucket, endpoint, monkeypatch):
    FileSystems.set_options(PipelineOptions([f"--s3_endpoint_url={endpoint}"]))
    dead, alive, on_cluster = (Output(f"s3://{bucket.name}/out/tokens") for _ in range(3))
    dead.hold_drafts()
    draft_folders._held_locks.popitem()[1].close()  # As the system does when a process dies.
    alive.hold_drafts()
    for output in (dead, alive, on_cluster):
        storage.write(f"{output.drafts}0.tfrecord", b"0")
    assert Output(f"s3://{bucket.name}/out/next").sweep() == [on_cluster.drafts[:-1]]
    left = {f"s3://{bucket.name}/{entry.key}" for entry in bucket.objects.all()}
    assert left == {f"{output.drafts}0.tfrecord" for output in (alive, on_cluster)}

    with monkeypatch.context() as patches:
        patches.setattr(draft_folders, "_WEEK", -60)
        assert Output(f"s3://{bucket.name}/out/next").sweep() == []
    assert [entry.key for entry in bucket.objects.all()] == [f"out/.partial-{alive.run}/0.tfrecord"]
    alive.discard_drafts()


@pytest.mark.exhaustive
def test_worker_processes_get_the_endpoint_and_upload_in_parts(bucket, corpus, tmp_path):
    bucket.put_object(Key="in/a.txt", Body=(b"a b " * 5000 + b"\n") * 1200)
    workers = "--direct_running_mode=multi_processing", "--direct_num_workers=2"
    result = run_installed(*corpus, "--shard-bytes=12000600", *workers)
    assert result.status == 0, result.err
    assert rows_in(download(bucket, tmp_path / "out")) == [[0, 1] * 5000] * 1200
