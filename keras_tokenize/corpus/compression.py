"""Reads gzip, zstd and bzip2, and raises an error where a file is cut short or damaged.

Beam's reader, and `zstandard`'s own, take a file that was cut short for a whole one. Python's
`BZ2File` stops without a word at damage near the start of a later stream.
"""

import bz2
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO


class DamageError(Exception):
    """The data cannot be decoded from here on."""


def is_compressed(file: BinaryIO) -> bool:
    return _decoder(file) is not None


def unpacked(file: BinaryIO) -> Any:
    """A raw stream of a compressed file's contents. Closing it leaves `file` open."""
    return _Joined(_decoder(file)(file))


def _decoder(file: BinaryIO) -> Any:
    head = file.read(10)
    file.seek(0)
    return next((decode for magic, decode in _DECODERS.items() if re.match(magic, head)), None)


def _gzip(file: BinaryIO) -> Iterator[bytes]:
    stream = gzip.GzipFile(fileobj=file, mode="rb")
    try:
        while chunk := stream.read1(1 << 16):
            yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DamageError(f"gzip: {error}") from error


def _zstd(file: BinaryIO) -> Iterator[bytes]:
    # It comes with Beam, and `verify` reads other files without either.
    import zstandard

    # Large dumps are made with `zstd --long=31`, whose window is over the default limit.
    context = zstandard.ZstdDecompressor(max_window_size=1 << 31)
    return _frames(file, "zstd", context.decompressobj, zstandard.ZstdError, step=1024)


def _bzip2(file: BinaryIO) -> Iterator[bytes]:
    return _frames(file, "bzip2", bz2.BZ2Decompressor, OSError, step=64)


def _frames(
    file: BinaryIO, name: str, new_frame: Callable[[], Any], fault: type[Exception], step: int
) -> Iterator[bytes]:
    """The contents of frames that follow one another, as `cat` and parallel compressors make them.

    However repetitive the text, `step` bytes unpack to under 100 MB, so memory stays bounded.
    """
    frame, unused = None, b""
    while data := unused or file.read(step):
        frame = frame or new_frame()
        try:
            chunk = frame.decompress(data)
        except fault as error:
            raise DamageError(f"{name}: {error}") from error
        frame, unused = (None, frame.unused_data) if frame.eof else (frame, b"")
        if chunk:
            yield chunk
    if frame:
        raise DamageError(f"{name}: the data ends in the middle of a frame")


_DECODERS = {
    rb"\x1f\x8b": _gzip,
    # The second form is a frame of metadata, with which `pzstd` starts a file.
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": _zstd,
    # A text could start with "BZh", so the mark of the first block, or of the end, counts too.
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": _bzip2,
}


class _Joined(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._chunk = chunks, io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._chunk.readinto(buffer):
            return size
        self._chunk = io.BytesIO(next(self._chunks, b""))
        return self._chunk.readinto(buffer)
