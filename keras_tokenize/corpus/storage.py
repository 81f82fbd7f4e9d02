"""Files on any of Beam's file systems.

Local paths bypass Beam where it would walk whole trees of folders, or take a name for a pattern.
"""

import contextlib
import glob
import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import tensorflow as tf
from apache_beam.io.filesystem import BeamIOError, CompressionTypes
from apache_beam.io.filesystems import FileSystems

from keras_tokenize.formats.files import is_remote

# Beam passes on what its clients raise. They are optional, so their errors are known by module.
_CLIENTS = ("apache_beam.io.aws.", "azure.", "botocore.", "google.api_core.", "hdfs.")
_STARS_IN_A_NAME = re.compile(r"(?<=[^/\\*])\*{2,}|\*{2,}(?=[^/\\*])")


class StorageError(OSError):
    """A file could not be read or written. The message says it all, with no traceback."""


@contextlib.contextmanager
def naming_failures(place: str) -> Iterator[None]:
    """Turns what the file systems raise into a `StorageError`. Most such errors name no file."""
    try:
        yield
    except StorageError:
        raise
    except Exception as error:
        is_local = isinstance(error, OSError | tf.errors.ResourceExhaustedError)
        if not (is_local or type(error).__module__.startswith(_CLIENTS)):
            raise
        place = getattr(error, "filename", None) or place
        raise StorageError(f"{place}: {' '.join(_reason(error).split())}") from error


def _reason(error: Any) -> str:
    if isinstance(error, BeamIOError) and error.exception_details:
        return _reason(next(iter(error.exception_details.values())))
    return str(getattr(error, "strerror", None) or getattr(error, "message", None) or error)


def reported_failure(error: Exception) -> StorageError | None:
    """The `StorageError` behind a failed pipeline. Runners pass on only a traceback's text."""
    pattern = rf"{StorageError.__name__}: (.*?)(?: \[while running .*)?$"
    found = re.search(pattern, f"{type(error).__name__}: {error}", re.MULTILINE)
    return StorageError(found[1]) if found else None


def open_bytes(path: str, buffer_bytes: int | None = None) -> Any:
    """`buffer_bytes` is for a look at a file's start, of which Beam would download 16 MiB."""
    file = FileSystems.open(path, compression_type=CompressionTypes.UNCOMPRESSED)
    if buffer_bytes and isinstance(file, io.BufferedReader):
        return io.BufferedReader(file.detach(), buffer_bytes)
    return file


class NewFile(contextlib.ExitStack):
    """A file that is made by its first byte.

    For an empty file, Beam completes an upload that has no parts, which S3 rejects.
    """

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path, self.size = path, 0
        self._file: Any = None

    def write(self, data: bytes) -> None:
        if data and self._file is None:
            self._file = self.enter_context(FileSystems.create(self.path))
        if data:
            self._file.write(data)
            self.size += len(data)


def write(path: str, data: bytes) -> None:
    with FileSystems.create(path) as file:
        file.write(data)


def sizes(pattern: str) -> dict[str, int]:
    """The files that match `pattern`, in sorted order, and their sizes."""
    if is_remote(pattern):
        files = FileSystems.match([pattern])[0].metadata_list
        # A name that ends in a slash is how a bucket marks a folder.
        found = {file.path: file.size_in_bytes for file in files if not file.path.endswith("/")}
    else:
        paths = _local_matches(pattern)
        # A download cache, git-annex and DVC leave such links where the data is missing.
        if broken := [path for path in paths if not os.path.exists(path)]:
            raise StorageError(f"{min(broken)}: this is a link to a file that does not exist.")
        found = _local_sizes(paths)
    return dict(sorted(found.items()))


def _local_matches(pattern: str) -> list[str]:
    """In Beam's patterns `**` crosses folders anywhere, and in Python's only as a whole name."""
    head, *tail = _STARS_IN_A_NAME.split(pattern, maxsplit=1)
    if not tail:
        return glob.glob(pattern, recursive=True)
    spellings = "*", os.path.join("*", "**", "*")
    return [path for stars in spellings for path in _local_matches(head + stars + tail[0])]


def _local_sizes(paths: Sequence[str]) -> dict[str, int]:
    return {path: os.path.getsize(path) for path in paths if os.path.isfile(path)}


def sizes_under(prefix: str) -> dict[str, int]:
    pattern = glob.escape(prefix) + "*"
    if not is_remote(prefix):
        return _local_sizes(glob.glob(pattern))
    return {} if _lacks_folder(prefix) else sizes(pattern)


def write_times(prefix: str) -> dict[str, float]:
    """When each remote path that starts with `prefix` last changed. HDFS lists only one level."""
    if _lacks_folder(prefix):
        return {}
    files = FileSystems.match([glob.escape(prefix) + "**"])[0].metadata_list
    return {file.path: file.last_updated_in_seconds for file in files}


def _has_remote_folders(path: str) -> bool:
    """HDFS has real folders, where a bucket has only names with slashes."""
    return is_remote(path) and FileSystems.get_filesystem(path).has_dirs()


def _lacks_folder(prefix: str) -> bool:
    """Listing a real folder that does not exist is an error."""
    return _has_remote_folders(prefix) and not FileSystems.exists(FileSystems.split(prefix)[0])


def delete_remote_folder(folder: str) -> None:
    delete([folder] if _has_remote_folders(folder) else list(sizes_under(folder)))


def delete(paths: Sequence[str]) -> None:
    if paths and is_remote(paths[0]):
        FileSystems.delete(list(paths))
        return
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            os.remove(path)


def rename(moves: dict[str, str]) -> None:
    if moves:
        FileSystems.rename(list(moves), list(moves.values()))


def absolute(path: str, spell: Callable[[str], str] = str) -> str:
    """Workers may run in another folder. `spell` escapes the current folder's name for a glob."""
    if is_remote(path):
        return path
    return os.path.normpath(os.path.join(spell(os.getcwd()), os.path.expanduser(path)))
