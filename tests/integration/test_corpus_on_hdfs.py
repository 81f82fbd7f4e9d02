"""HDFS has real folders, unlike a bucket. Its real client talks to a WebHDFS mock on loopback."""

import os
import shutil
import threading

import flask
import pytest
from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from werkzeug.serving import make_server

from keras_tokenize.serving import draft_folders
from tests.support.commands import assert_mistake, run
from tests.support.corpora import bad_records_in, letters_tokenizer, rows_in


def status(path):
    return {
        "pathSuffix": path.name,
        "type": "DIRECTORY" if path.is_dir() else "FILE",
        "length": 0 if path.is_dir() else path.stat().st_size,
        "modificationTime": path.stat().st_mtime * 1000,
    }


def failure(code, exception, message):
    return {"RemoteException": {"exception": exception, "message": message}}, code


def web_hdfs(root):
    app, request = flask.Flask(__name__), flask.request

    @app.route("/webhdfs/v1/<path:name>", methods=["GET", "PUT", "DELETE"])
    def answer(name):
        path, exists = root / name, (root / name).exists()
        match request.args["op"]:
            case "CREATE" if name.startswith("full/"):
                return failure(403, "DSQuotaExceededException", "The quota is exceeded")
            case "CREATE":
                return "", 307, {"Location": f"{request.base_url}?op=UPLOAD"}
            case "UPLOAD":
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(request.get_data())
                return "", 201
            case "DELETE" | "RENAME" if not exists:
                return {"boolean": False}
            case _ if not exists:
                return failure(404, "FileNotFoundException", f"File does not exist: /{name}")
            case "DELETE":
                (shutil.rmtree if path.is_dir() else os.remove)(path)
                return {"boolean": True}
            case "RENAME":
                target = root / request.args["destination"][1:]
                return {"boolean": not target.exists() and bool(path.rename(target))}
            case "GETFILESTATUS":
                return {"FileStatus": status(path)}
            case "LISTSTATUS":
                return {"FileStatuses": {"FileStatus": list(map(status, path.iterdir()))}}
            case "OPEN":
                start, length = (int(request.args[key]) for key in ("offset", "length"))
                return path.read_bytes()[start : start + length]

    return app


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    """Runs the command on `in/` of an HDFS whose files are those under `tmp_path`."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_bytes(b"a b\nb\n\xff\na\n")
    server = make_server("127.0.0.1", 0, web_hdfs(tmp_path), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    options = "--hdfs_host=127.0.0.1", f"--hdfs_port={server.port}", "--hdfs_user=dummy"
    yield lambda *words: run("corpus", letters_tokenizer(tmp_path), "hdfs://in/*", *words, *options)
    server.shutdown()
    FileSystems.set_options(PipelineOptions([]))


def test_a_corpus_is_written_to_a_new_folder_and_replaced(corpus, tmp_path):
    out, words = tmp_path / "out", ("hdfs://out/tokens", "--max-bad-records=1")
    result = corpus(*words, "--shard-bytes=5", "--direct_runner_bundle_repeat=1")
    assert result.status == 0, result.err
    assert rows_in(out) == [[0, 1], [1], [0]] and len(os.listdir(out)) == 4
    assert [entry["line"] for entry in bad_records_in(out)] == [3]
    assert_mistake(corpus(*words), "--overwrite")

    (dead := out / draft_folders.new_name()).mkdir()
    os.utime(dead, (1, 1))
    assert corpus(*words, "--overwrite").status == 0
    assert rows_in(out) == [[0, 1], [1], [0]] and len(os.listdir(out)) == 3


def test_a_full_quota_gets_one_line(corpus):
    result = corpus("hdfs://full/tokens")
    assert result.status == 2
    assert result.err.splitlines()[1:] == ["keras-tokenize: hdfs://full: The quota is exceeded"]
