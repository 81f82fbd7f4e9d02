"""What the commands print."""

import errno
import os
import sys
from collections.abc import Iterable

from keras_tokenize.display import escaped

IS_WINDOWS = sys.platform == "win32"
_COLOURS = ("\x1b[30;106m", "\x1b[30;103m")
_RESET = "\x1b[0m"


def set_up_output() -> None:
    if not hasattr(sys.stdout, "reconfigure"):
        return
    if IS_WINDOWS:
        # A pipe or a file would get a code page that lacks most characters, and \r before each \n.
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    sys.stdout.reconfigure(errors="backslashreplace")


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as an invalid argument."""
    is_invalid = error.errno == errno.EINVAL and not error.filename
    return isinstance(error, BrokenPipeError) or (IS_WINDOWS and is_invalid)


def in_colour() -> bool:
    # The old Windows console prints colour codes as text, and sets neither of these variables.
    has_colours = not IS_WINDOWS or "WT_SESSION" in os.environ or "TERM" in os.environ
    return has_colours and sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def token_line(tokens: Iterable[object]) -> str:
    """Tokens or ids on one line, in alternating colours on a terminal."""
    words = [escaped(str(token)) for token in tokens]
    if in_colour():
        words = [f"{_COLOURS[n % 2]}{word}{_RESET}" for n, word in enumerate(words)]
    return " ".join(words)


def say(line: str) -> None:
    print(escaped(line))


def note(line: str) -> None:
    """Progress and warnings go to standard error, so that they stay out of the results."""
    print(escaped(line), file=sys.stderr, flush=True)


def note_doubtful_drafts(folders: Iterable[object]) -> None:
    for folder in folders:
        note(f"{folder} holds another run's drafts. If that run is over, remove it.")


def complain(message: str) -> None:
    note("keras-tokenize: " + " ".join(line.strip() for line in message.splitlines()))
