"""Whether this process is the command line. A wrong no only makes it start slower."""

import sys
from pathlib import Path


def is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # Python is still looking for the module to run.
        return sys.orig_argv[-len(sys.argv)] == "keras_tokenize"
    return bool(sys.argv) and Path(sys.argv[0]).stem == "keras-tokenize"
