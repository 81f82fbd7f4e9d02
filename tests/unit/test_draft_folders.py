"""The drafts of a dead process are removed, and those of a living one never are."""

import os
import subprocess
import sys
import time

import pytest

from keras_tokenize.serving import draft_folders
from keras_tokenize.serving.publishing import publishing

DRAFTS = draft_folders.new_name()
# `run_path` spares the child the package's import of TensorFlow.
OWNER = """
import pathlib, runpy, sys
runpy.run_path(sys.argv[1])["hold"](pathlib.Path(sys.argv[2]))
print(flush=True)
input()
"""


@pytest.fixture
def owner(tmp_path):
    """A process that holds `DRAFTS`."""
    command = [sys.executable, "-c", OWNER, draft_folders.__file__, tmp_path / DRAFTS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        (tmp_path / DRAFTS / "draft").mkdir()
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
    assert (tmp_path / DRAFTS / "draft").exists()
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
    assert draft_folders.sweep(tmp_path) == [tmp_path / DRAFTS]
    assert (tmp_path / DRAFTS / "draft").exists()


def test_the_only_copy_of_a_replaced_model_stays(owner, tmp_path):
    (tmp_path / DRAFTS / "replaced").mkdir()
    end(owner)
    assert draft_folders.sweep(tmp_path) == [tmp_path / DRAFTS]
    assert (tmp_path / DRAFTS / "replaced").exists()


def test_a_folder_without_an_owner_stays(tmp_path):
    for name in (DRAFTS, ".partial-notes"):
        (tmp_path / name).mkdir()
    assert draft_folders.sweep(tmp_path) == [tmp_path / DRAFTS]
    assert len(os.listdir(tmp_path)) == 2


def test_a_link_that_is_named_like_a_draft_is_not_followed(owner, tmp_path):
    end(owner)
    (tmp_path / DRAFTS).rename(kept := tmp_path / "kept")
    (tmp_path / DRAFTS).symlink_to(kept)
    assert draft_folders.sweep(tmp_path) == []
    draft_folders.discard(tmp_path / DRAFTS)
    assert (kept / "draft").exists()


def test_a_week_without_a_write_ends_only_a_run_that_holds_no_lock(owner, tmp_path):
    silent, busy = (tmp_path / draft_folders.new_name() for _ in range(2))
    for folder in (silent, busy, tmp_path / ".partial-2024"):
        (folder / "draft").mkdir(parents=True)
    long_ago = time.time() - 8 * 24 * 3600
    for path in set(tmp_path.rglob("*")) - {busy / "draft"}:
        os.utime(path, (long_ago, long_ago))
    assert draft_folders.sweep(tmp_path) == [busy]
    assert set(os.listdir(tmp_path)) == {DRAFTS, busy.name, ".partial-2024"}
