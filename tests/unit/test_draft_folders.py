"""The drafts of a dead process are removed, and those of a living one never are."""

import os
import subprocess
import sys

import pytest

from keras_tokenize.serving import draft_folders
from keras_tokenize.serving.publishing import publishing

# `run_path` spares the child the package's import of TensorFlow.
OWNER = """
import pathlib, runpy, sys
runpy.run_path(sys.argv[1])["hold"](pathlib.Path(sys.argv[2]))
print(flush=True)
input()
"""


@pytest.fixture
def owner(tmp_path):
    """A process that holds `.partial-0`."""
    command = [sys.executable, "-c", OWNER, draft_folders.__file__, tmp_path / ".partial-0"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (tmp_path / ".partial-0/draft").mkdir()
        yield process
        process.kill()


def end(process):
    process.kill()
    process.wait()


def export(path):
    with publishing(path, False) as draft:
        (draft / "saved_model.pb").touch()


def test_an_export_removes_a_draft_once_its_owner_is_killed(owner, tmp_path):
    export(tmp_path / "1")
    assert (tmp_path / ".partial-0/draft").exists()
    end(owner)
    export(tmp_path / "2")
    assert sorted(os.listdir(tmp_path)) == ["1", "2"]


def test_a_draft_of_this_process_stays(tmp_path):
    with publishing(tmp_path / "1", False) as draft:
        export(tmp_path / "2")
        assert draft.exists()


def test_another_machines_draft_stays(owner, tmp_path, monkeypatch):
    end(owner)
    monkeypatch.setattr("socket.gethostname", lambda: "another")
    assert draft_folders.sweep(tmp_path) == [tmp_path / ".partial-0"]
    assert (tmp_path / ".partial-0/draft").exists()


def test_the_only_copy_of_a_replaced_model_stays(owner, tmp_path):
    (tmp_path / ".partial-0/replaced").mkdir()
    end(owner)
    assert draft_folders.sweep(tmp_path) == [tmp_path / ".partial-0"]
    assert (tmp_path / ".partial-0/replaced").exists()


def test_a_folder_without_an_owner_stays(tmp_path):
    for name in (".partial-ab", ".partial-notes"):
        (tmp_path / name).mkdir()
    assert draft_folders.sweep(tmp_path) == [tmp_path / ".partial-ab"]
    assert len(os.listdir(tmp_path)) == 2
