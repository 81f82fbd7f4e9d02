"""The one line that matters in an error raised inside a graph."""

import re
from typing import Any

_ASSERTION = re.compile(r"assertion failed: \[(.*)\]")


def graph_message(error: Any) -> str:
    """The text of a failed check, without the stack and the node's name that come with it."""
    if found := _ASSERTION.search(error.message):
        return found[1].replace("] [", " ")
    lines = [line for line in error.message.splitlines() if line.strip() and "[[" not in line]
    return lines[-1].strip() if lines else type(error).__name__
