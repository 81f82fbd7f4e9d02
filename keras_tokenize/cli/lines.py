"""Standard input, line by line."""

import io
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from keras_tokenize import limits
from keras_tokenize.batching import batches


def input_lines() -> Iterator[str]:
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape", newline=None)
    while line := sys.stdin.readline(limits.MAX_TEXT_BYTES + 1):
        if len(text := line.removesuffix("\n")) > limits.MAX_TEXT_BYTES:
            raise ValueError(f"A line of the input is longer than {limits.MAX_TEXT_BYTES} bytes.")
        yield text


def input_batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    """Someone who is typing gets an answer to each line."""
    return ([item] for item in items) if sys.stdin.isatty() else batches(items)
