"""Makes a folder appear whole or not at all, since a server may be watching its parent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keras_tokenize.formats.files import FilePath, is_remote
from keras_tokenize.serving import draft_folders


@contextmanager
def publishing(path: FilePath, overwrite: bool) -> Iterator[Path]:
    """Yields a folder to fill, and renames it to `path` unless an error is raised."""
    check_destination(path, overwrite)
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with _scratch_beside(target) as scratch:
        draft, replaced = scratch / draft_folders.NEW_MODEL, scratch / draft_folders.OLD_MODEL
        draft.mkdir()
        yield draft
        check_destination(path, overwrite)
        try:
            if overwrite and target.exists():
                target.rename(replaced)
            elif target.exists():
                target.rmdir()  # Windows renames onto no folder, not even an empty one.
            # Both steps fail on a folder that someone has filled since the check.
            draft.rename(target)
        finally:
            if replaced.exists() and not target.exists():
                replaced.rename(target)


@contextmanager
def _scratch_beside(target: Path) -> Iterator[Path]:
    """A rename cannot cross file systems, so the draft is made next to its target."""
    draft_folders.sweep(target.parent)
    scratch = target.with_name(draft_folders.new_name())
    try:
        draft_folders.hold(scratch)
        yield scratch
    finally:
        draft_folders.discard(scratch)


def check_destination(path: FilePath, overwrite: bool) -> None:
    name, target = os.fspath(path), Path(path)
    if is_remote(name):
        raise ValueError(
            f"{name}: a folder cannot appear all at once on remote storage. "
            "Export to a local folder, and copy that."
        )
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not (target / "saved_model.pb").is_file():
        raise FileExistsError(
            f"{name} exists and is not a SavedModel, so it is never replaced. "
            f"Name a new folder, such as {target / '1' if target.is_dir() else 'models/name/1'}."
        )
    if not overwrite:
        raise FileExistsError(
            f"{name} already holds a model. Use the next version number, "
            "or ask to replace it with overwrite=True or --overwrite."
        )
