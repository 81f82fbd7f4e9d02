"""What the commands print."""

import os
import sys
from collections.abc import Iterable

from keras_tokenize.display import escaped

_COLOURS = ("\x1b[30;106m", "\x1b[30;103m")
_RESET = "\x1b[0m"


def in_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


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


def complain(message: str) -> None:
    note("keras-tokenize: " + " ".join(line.strip() for line in message.splitlines()))
