"""Parses the arguments, silences TensorFlow, and only then imports and runs a subcommand."""

import argparse
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from keras_tokenize_cli.arguments import parse
from keras_tokenize_cli.exit_codes import MISTAKE

_EXTRAS = {
    "apache_beam": "beam",
    "pyarrow": "beam",
    "zstandard": "beam",
    "tokenizers": "verify",
    "transformers": "verify",
}
# These are environment variables, so Beam's worker processes inherit them.
_QUIET = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # oneDNN announces itself before the log level applies, and no tokenizer op uses it.
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "GRPC_VERBOSITY": "NONE",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "TRANSFORMERS_NO_ADVISORY_WARNINGS": "1",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    args = parse(argv)
    _quieten()
    try:
        return _run(args)
    except KeyboardInterrupt:
        return 130


def _quieten() -> None:
    """TensorFlow reads these variables when it is imported. One that the user has set is kept."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    logging.disable(logging.WARNING)


def _run(args: argparse.Namespace) -> int:
    """Runs the subcommand, and turns a user's mistake into one line on standard error."""
    import tensorflow as tf

    from keras_tokenize.graph_errors import graph_message
    from keras_tokenize_cli.terminal import complain, is_closed_pipe, set_up_output

    set_up_output()
    try:
        status = importlib.import_module(f"{__package__}.{args.command}").run(args)
        sys.stdout.flush()
        return status
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        complain(f"this needs {error.name}. Install the package's [{_EXTRAS[error.name]}] extra.")
    except OSError as error:
        if is_closed_pipe(error):
            # A reader such as `head` has closed the pipe. Python flushes once more as it exits, and
            # would print an error unless the output led somewhere.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        complain(str(error))
    except tf.errors.OpError as error:
        complain(graph_message(error))
    return MISTAKE
