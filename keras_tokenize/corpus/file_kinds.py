"""Tells from its first bytes how a file is read, and refuses one that holds no text."""

import contextlib
import re
from typing import BinaryIO, Literal

from keras_tokenize.corpus.compression import DamageError, is_compressed, unpacked
from keras_tokenize.corpus.lines import HEAD_BYTES, UTF_16_FAULT, is_unicode, is_utf_16

_READABLE = "Give Parquet, or UTF-8 text or JSON Lines that is plain, gzip, zstd or bzip2."
# A text could start with "PAR1", so the first byte of the header that follows counts too.
_PARQUET = rb"PAR1[\0\x15]"
_OTHER_FORMATS = {
    "Parquet inside a compressed file": _PARQUET,
    "an xz file": rb"\xfd7zXZ\0",
    "an LZ4 file": rb"\x04\x22\x4d\x18",
    "a zip archive": rb"PK(\x03\x04|\x05\x06)",
    "a 7-Zip archive": rb"7z\xbc\xaf",
    "a tar archive": rb".{257}ustar(\0|  \0)",
    "an Arrow file": rb"ARROW1\0|\xff\xff\xff\xff",
    "an Avro file": rb"Obj\x01",
    "a PDF": rb"%PDF-\d\.\d\s*[\r\n]",
    "a Git LFS pointer, and not the data itself": rb"version https://git-lfs\S+\noid ",
}
# Text in any 8-bit encoding has next to none of these, and packed data has one in ten bytes.
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")


class UnreadableError(ValueError):
    """No record of the file can be read. The message lacks the file's name."""


def file_kind(file: BinaryIO, name: str) -> Literal["plain", "compressed", "parquet"]:
    is_packed = is_compressed(file)
    head = _unpacked_head(file) if is_packed else file.read(HEAD_BYTES)
    file.seek(0)
    if not is_packed and re.match(_PARQUET, head):
        return "parquet"
    for what, magic in _OTHER_FORMATS.items():
        if re.match(magic, head, re.DOTALL):
            raise UnreadableError(f"this is {what}. {_READABLE}")
    if name.lower().endswith(".parquet"):
        raise UnreadableError("this is not Parquet, though its name says so. Copy it again.")
    if is_utf_16(head):
        raise UnreadableError(f"{UTF_16_FAULT} {_READABLE}")
    if _is_binary(head):
        raise UnreadableError(f"this is binary data. {_READABLE}")
    return "compressed" if is_packed else "plain"


def _unpacked_head(file: BinaryIO) -> bytes:
    head, stream = b"", unpacked(file)
    # Reading the records reports any damage, with the line where it starts.
    with contextlib.suppress(DamageError):
        while len(head) < HEAD_BYTES and (more := stream.read(HEAD_BYTES - len(head))):
            head += more
    return head


def _is_binary(head: bytes) -> bool:
    # The head's end may fall inside a character.
    is_utf_8 = is_unicode(head.decode(errors="surrogateescape")[:-3])
    return not is_utf_8 and len(_CONTROL.findall(head)) > len(head) / 32
