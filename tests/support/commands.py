"""Runs the command line, in the test's own process or as the installed program."""

import io
import logging
import os
import subprocess
import sysconfig
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from keras_tokenize_cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def run_installed(*words, stdin=b"", cwd=None, **variables):
    """Runs the program that pip installed, without the tests' settings for TensorFlow."""
    program = Path(sysconfig.get_path("scripts"), "keras-tokenize")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TF_")}
    done = subprocess.run(
        [program, *map(str, words)],
        input=stdin,
        capture_output=True,
        cwd=cwd,
        env=environment | variables,
    )
    return Result(done.returncode, done.stdout.decode(), done.stderr.decode())


def run(*words, stdin=b"", terminal=False):
    """Runs the command in this process, which saves importing TensorFlow each time."""
    out, err = (_Terminal() if terminal else io.StringIO() for _ in range(2))
    with (
        mock.patch.dict(os.environ, NO_COLOR=""),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(stdin)))),
        redirect_stdout(out),
        redirect_stderr(err),
    ):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        finally:
            logging.disable(logging.NOTSET)
    return Result(status, out.getvalue(), err.getvalue())


def assert_mistake(result, cause):
    assert (result.status, result.out) == (2, "")
    assert len(result.err.splitlines()) == 1
    assert cause in result.err
