"""The lines of a UTF-8 stream, and the reasons why a line cannot be taken as a text."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import BinaryIO

# How much of a stream's start `is_utf_16` is given.
HEAD_BYTES = 4096
UTF_8_FAULT = "the text is not valid UTF-8. Save it as UTF-8."
UTF_16_FAULT = "this is UTF-16 or binary data. Save it as UTF-8."

_NUL_OF_UTF_16 = re.compile(rb"\A[^\r\n]*\0|\0[\r\n]|[\r\n]\0")


def is_utf_16(head: bytes) -> bool:
    """Whether a stream that starts with `head` is UTF-16, UTF-32 or binary data.

    Much UTF-16 is also valid UTF-8, so decoding it would not fail. Without a byte order mark it
    shows in the NUL that is half of every line end and every ASCII character. A NUL in the middle
    of a later line does not count, because scraped UTF-8 text has those.
    """
    marks = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
    return head.startswith(marks) or bool(_NUL_OF_UTF_16.search(head))


def read_lines(stream: BinaryIO, max_bytes: int) -> Iterator[str]:
    """The lines, without their LF, CRLF or CR. Check each with `line_fault`.

    Bytes that are not UTF-8 come out as lone surrogates. An overlong line is cut just past
    `max_bytes`, so it never has to fit in memory.
    """
    lines = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
    while line := lines.readline(max_bytes + 2):
        rest = line
        while rest and not rest.endswith("\n"):
            rest = lines.readline(1 << 20)
        # Files that were joined with `cat` have a byte order mark on later lines too.
        yield line.removesuffix("\n").removeprefix("\ufeff")


def line_fault(line: str, max_bytes: int) -> str | None:
    """What is wrong with a line from `read_lines` and what to do about it, or `None`."""
    if is_longer(line, max_bytes):
        return f"the line is longer than the limit of {max_bytes} bytes. Split it."
    # PowerShell's `>>` appends UTF-16 to a file that began as UTF-8.
    if line.startswith("\0") or line.endswith("\0"):
        return UTF_16_FAULT
    if not is_unicode(line):
        return UTF_8_FAULT
    return None


def is_longer(line: str, max_bytes: int) -> bool:
    # A character has at most four bytes, so most lines need not be encoded.
    return 4 * len(line) > max_bytes and len(line.encode(errors="surrogateescape")) > max_bytes


def is_unicode(text: str) -> bool:
    """False if `text` holds a lone surrogate, which is how Python keeps an undecodable byte."""
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False
