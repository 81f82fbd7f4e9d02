"""Runs a command and reports its errors. TensorFlow is imported only once one needs it."""

import importlib
import os
import sys
from collections.abc import Sequence

from keras_tokenize.cli.arguments import parse
from keras_tokenize.cli.loading import quieten
from keras_tokenize.cli.terminal import MISTAKE, complain
from keras_tokenize.graph_errors import graph_message

_EXTRAS = {"apache_beam": "beam", "tokenizers": "verify", "transformers": "verify"}


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit code."""
    args = parse(argv)
    quieten()
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = importlib.import_module(f"{__package__}.{args.command}").run(args)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        # The reader has seen enough, as `head` does. Python would complain when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        complain(f"this needs {error.name}. Install the package's [{_EXTRAS[error.name]}] extra.")
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        complain(str(error))
    except Exception as error:
        tf = sys.modules.get("tensorflow")
        if not (tf and isinstance(error, tf.errors.OpError)):
            raise
        complain(graph_message(error))
    return MISTAKE
