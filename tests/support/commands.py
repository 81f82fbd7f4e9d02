"""Runs the command line inside the test's process, which saves importing TensorFlow each time."""

import io
import logging
import os
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest import mock

from keras_tokenize.cli.main import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


class _Terminal(io.StringIO):
    def isatty(self):
        return True


def run(*words, stdin=b"", terminal=False):
    out, err = _Terminal() if terminal else io.StringIO(), io.StringIO()
    with (
        mock.patch.dict(os.environ, NO_COLOR=""),
        mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin))),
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
