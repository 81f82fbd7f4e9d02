"""Standard input, line by line."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from keras_tokenize import limits
from keras_tokenize.batching import batches
from keras_tokenize.corpus.lines import HEAD_BYTES, UTF_16_FAULT, is_utf_16, line_fault, read_lines


def input_lines() -> Iterator[tuple[str, str]]:
    """Each line, after the words by which an error names it. A line that is not text stops them."""
    stream: Any = sys.stdin.buffer
    if is_utf_16(stream.peek(HEAD_BYTES)[:HEAD_BYTES]):
        raise ValueError(f"Standard input, line 1: {UTF_16_FAULT}")
    for number, line in enumerate(read_lines(stream, limits.MAX_TEXT_BYTES), 1):
        place = f"Standard input, line {number}"
        if fault := line_fault(line, limits.MAX_TEXT_BYTES):
            raise ValueError(f"{place}: {fault}")
        yield place, line


def input_batches(items: Iterable[Any]) -> Iterator[list[Any]]:
    """Someone who is typing gets an answer to each line."""
    return ([item] for item in items) if sys.stdin.isatty() else batches(items)
