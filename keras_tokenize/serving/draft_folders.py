"""The hidden `.partial-*` folders in which exports and corpora are written before they get a name.

A killed process cannot remove its folder, so the next one does. To tell the dead from the living,
each owner locks a file in its folder. The system releases that lock however the process ends.
No lock tells of another machine's process, or of a job on a cluster. Those count as dead once
they have written nothing for a week.
"""

import contextlib
import re
import secrets
import shutil
import socket
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, Literal

State = Literal["running", "abandoned", "unknown"]

# TF Serving takes any name that parses as a number for a version, and these never do.
NAME = re.compile(r"\.partial-[0-9a-f]{16,32}")
# Where an export keeps the new model, and for a moment the model that it replaces.
NEW_MODEL, OLD_MODEL = "draft", "replaced"
_LOCK = "owner.lock"
_WEEK = 7 * 24 * 3600
_held_locks: dict[Path, BinaryIO] = {}


def new_name() -> str:
    return f".partial-{secrets.token_hex(8)}"


def hold(folder: Path) -> None:
    """Makes `folder`, and marks it as in use until `discard` is called or this process ends."""
    # `tempfile` makes a folder that only its owner can read, and on Windows a draft inherits that.
    folder.mkdir(parents=True, exist_ok=True)
    lock = _held_locks[folder] = (folder / _LOCK).open("wb", buffering=0)
    try:
        _lock(lock, as_owner=True)
    except OSError:
        return  # Some network drives have no locks. The folder's state is then unknown.
    # The name comes after the lock, so a file that has a name and no lock has lost its owner.
    lock.write(socket.gethostname().encode())


def discard(folder: Path) -> None:
    """Removes `folder`. Its lock goes last, so a removal that is cut short can be taken up."""
    if folder.is_symlink():
        return  # No run makes a link, so what it leads to is not a draft.
    for path in folder.glob("*"):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        elif path.name != _LOCK:
            with contextlib.suppress(OSError):
                path.unlink()
    if lock := _held_locks.pop(folder, None):
        lock.close()
    shutil.rmtree(folder, ignore_errors=True)


def state(folder: Path, write_times: Iterable[float] = ()) -> State:
    """`write_times` says when each of the drafts last changed, in seconds since 1970."""
    found = _state_of_lock(folder)
    is_silent = 0 < max(write_times, default=0) < time.time() - _WEEK
    return "abandoned" if found == "unknown" and is_silent else found


def _state_of_lock(folder: Path) -> State:
    if folder in _held_locks:
        return "running"
    try:
        with (folder / _LOCK).open("rb") as lock:
            _lock(lock, as_owner=False)
            # A shared drive may not show one machine the locks of another.
            return "abandoned" if lock.read() == socket.gethostname().encode() else "unknown"
    except BlockingIOError:
        return "running"
    except OSError:
        return "unknown"


def sweep(parent: Path) -> list[Path]:
    """Removes the abandoned draft folders in `parent`, and returns those that may be abandoned."""
    doubtful = []
    for folder in sorted(parent.glob(".partial-*")):
        if not NAME.fullmatch(folder.name) or folder.is_symlink() or not folder.is_dir():
            continue
        if (found := state(folder, _write_times(folder))) == "running":
            continue
        # An export that was killed between its two renames has the only copy of the old model.
        if found == "unknown" or all((folder / name).exists() for name in (NEW_MODEL, OLD_MODEL)):
            doubtful.append(folder)
        else:
            discard(folder)
    return doubtful


def _write_times(folder: Path) -> list[float]:
    try:
        return [path.stat().st_mtime for path in (folder, *folder.iterdir())]
    except OSError:
        return []  # Its owner is moving the files, or it is another user's.


def _lock(file: BinaryIO, as_owner: bool) -> None:
    """An owner waits for the lock. Anyone else gets `BlockingIOError` while an owner has it."""
    if sys.platform == "win32":
        import msvcrt

        try:
            msvcrt.locking(file.fileno(), msvcrt.LK_LOCK if as_owner else msvcrt.LK_NBLCK, 1)
        except PermissionError as error:
            raise BlockingIOError from error
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX if as_owner else fcntl.LOCK_SH | fcntl.LOCK_NB)
