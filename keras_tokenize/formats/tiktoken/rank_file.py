"""A rank file. Each line holds a token's bytes in base64, and its rank, which is also its id."""

import binascii
import codecs
import os
import re

from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import files
from keras_tokenize.formats.tiktoken.patterns import NAMED_PATTERNS

_FIRST_LINES = re.compile(rb"\s*(?:[A-Za-z0-9+/]{2}==[ \t]+\d+\s+){2}")
_LINE = re.compile(rb"\s*([A-Za-z0-9+/=]+)\s+(\d{1,10})\s*")


def is_rank_file(data: bytes) -> bool:
    """Such a file starts with tokens of one byte."""
    return bool(_FIRST_LINES.match(data[:256].removeprefix(codecs.BOM_UTF8)))


def refuse_rank_file(data: bytes, name: str) -> None:
    """For the readers of other formats. Llama 3 calls its rank file `tokenizer.model`."""
    if is_rank_file(data):
        raise ValueError(
            f"{name}: this is a tiktoken rank file, which holds neither a pattern nor special "
            "tokens. Load it with TiktokenTokenizer(path, pattern), where pattern is a regular "
            f"expression or one of {', '.join(NAMED_PATTERNS)}. Its save_pretrained writes a "
            "folder that loads by itself."
        )


def read_ranks(path: files.FilePath) -> dict[bytes, int]:
    name, ranks = os.fspath(path), {}
    lines = files.read_bytes(name).removeprefix(codecs.BOM_UTF8).splitlines()
    with naming(name):
        for number, line in enumerate(lines, 1):
            if (found := _LINE.fullmatch(line)) and (token := token_bytes(found[1])) is not None:
                ranks[token] = int(found[2])
            elif line.strip():
                raise Refusal(
                    f"line {number}",
                    line[:200],
                    "a rank file has a token in base64 and its rank on each line. Download it "
                    "again if it was cut short, or use from_pretrained for any other format.",
                )
    return ranks


def token_bytes(encoded: str | bytes) -> bytes | None:
    """`None` if this is not base64. Whisper's file writes its empty token as `=`."""
    try:
        return binascii.a2b_base64(encoded)
    except ValueError:
        return None
