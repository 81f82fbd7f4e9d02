"""What Windows does differently, imitated on any system."""

import errno
import io
import ntpath
import os
import sys
from pathlib import Path

import pytest

from keras_tokenize.formats.folders import Folder
from keras_tokenize.serving.publishing import publishing
from keras_tokenize_cli import terminal


@pytest.mark.parametrize(("before", "overwrite"), [(None, False), (None, True), ("old", True)])
def test_publishing_renames_onto_nothing(before, overwrite, tmp_path, monkeypatch):
    def rename(source, target):
        if target.exists():
            raise FileExistsError(target)
        os.rename(source, target)

    monkeypatch.setattr(Path, "rename", rename)
    (target := tmp_path / "1").mkdir()
    if before:
        (target / "saved_model.pb").write_text(before)
    with publishing(target, overwrite) as draft:
        (draft / "saved_model.pb").write_text("new")
    assert (target / "saved_model.pb").read_text() == "new"
    assert list(tmp_path.iterdir()) == [target]


def test_a_url_gets_no_backslash(monkeypatch):
    with monkeypatch.context() as windows:
        windows.setattr(os, "path", ntpath)
        paths = [Folder(place, frozenset()).path("a.json") for place in ("gs://b/c", "C:\\b")]
    assert paths == ["gs://b/c/a.json", "C:\\b\\a.json"]


def test_redirected_output_is_the_texts_own_utf_8(monkeypatch):
    output = io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\r\n")
    monkeypatch.setattr(sys, "stdout", output)
    monkeypatch.setattr(terminal, "IS_WINDOWS", True)
    terminal.set_up_output()
    print("中\r\n", flush=True)
    assert output.buffer.getvalue() == "中\r\n\n".encode()


def test_a_closed_pipe_is_an_invalid_argument(monkeypatch):
    closed = OSError(errno.EINVAL, "Invalid argument")
    assert not terminal.is_closed_pipe(closed)
    monkeypatch.setattr(terminal, "IS_WINDOWS", True)
    assert terminal.is_closed_pipe(closed)
    assert not terminal.is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "a?.txt"))
