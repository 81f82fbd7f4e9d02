"""Reading a user's file as bytes, lines or JSON, with errors that name it."""

import gc
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from keras_tokenize.formats.other_formats import FIRST_BYTES, refuse_by_first_bytes
from keras_tokenize.limits import MAX_FILE_BYTES

FilePath = str | os.PathLike[str]

_CHUNK_BYTES = 1 << 24
_LFS_POINTER = b"version https://git-lfs"


@contextmanager
def without_collecting() -> Iterator[None]:
    """A vocabulary is many small lists and no cycles, so collecting garbage only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def is_remote(path: FilePath) -> bool:
    return "://" in os.fspath(path)


@contextmanager
def opened(path: FilePath) -> Iterator[tuple[Any, int]]:
    """A local file, or any that `tf.io.gfile` reads, in binary mode, and its stated size."""
    name = os.fspath(path)
    if not is_remote(name):
        with open(name, "rb") as file:
            yield file, os.fstat(file.fileno()).st_size
        return
    import tensorflow as tf

    try:
        with tf.io.gfile.GFile(name, "rb") as remote:
            yield remote, remote.size()
    except tf.errors.NotFoundError:
        raise FileNotFoundError(f"{name}: no such file") from None
    except tf.errors.OpError as error:
        raise OSError(f"{name}: {error.message}") from None


def read_bytes(path: FilePath, may_be_empty: bool = False) -> bytes:
    name, chunks, size = os.fspath(path), [], 0
    with opened(name) as (file, stated_size):
        if stated_size > MAX_FILE_BYTES:  # What the file is tells more than its size does.
            refuse_by_first_bytes(file.read(FIRST_BYTES), name)
        _check_size(stated_size, name)
        while chunk := file.read(_CHUNK_BYTES):
            chunks.append(chunk)
            size += len(chunk)
            _check_size(size, name)  # A pipe or a device states no size.
    data = b"".join(chunks)
    refuse_by_first_bytes(data, name)
    if data or not may_be_empty:
        check_contents(data, name)
    return data


def _check_size(size: int, name: str) -> None:
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"{name}: the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB. "
            "Pass the tokenizer's file, not the model's weights."
        )


def check_contents(data: bytes, name: str) -> None:
    """Refuses what no tokenizer's file can be."""
    _check_size(len(data), name)
    if not data:
        raise ValueError(f"{name}: the file is empty. Download or save it again.")
    if _LFS_POINTER in data[:32]:
        raise ValueError(f"{name}: this is a Git LFS pointer. Run `git lfs pull` to get the file.")


def decode(data: bytes, name: str, first_line: int = 1) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + first_line
        raise ValueError(
            f"{name}, line {line}: the file is not UTF-8 text. "
            "Save it as UTF-8, or download it again if it was cut short."
        ) from None


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, leaves U+2028 and the like alone: vocabularies hold them."""
    return text.split("\n" if "\n" in text else "\r")


def parse_json(
    text: str | bytes, name: str, parse_float: Callable[[str], float] | None = None
) -> Any:
    if isinstance(text, bytes):
        text = decode(text, name)
    try:
        return json.loads(text, parse_float=parse_float)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"{name}, line {error.lineno}, column {error.colno}: broken JSON ({error.msg}). "
            "Mend the file, or download it again if it was cut short."
        ) from None
    except (RecursionError, ValueError):
        raise ValueError(
            f"{name}: the JSON is nested too deeply or holds an overlong number, "
            "so it is not a tokenizer's file."
        ) from None
