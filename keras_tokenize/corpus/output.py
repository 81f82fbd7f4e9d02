"""What a run names its output, and the hidden folder in which it drafts it."""

import json
import os
import re
import tempfile
from pathlib import Path
from typing import Any

from apache_beam.io.filesystems import FileSystems

from keras_tokenize.corpus import storage
from keras_tokenize.formats.files import FilePath, is_remote
from keras_tokenize.serving import draft_folders

_OUTPUT_SUFFIX = r"(-\d{5,}-of-\d{5,}\.tfrecord|\.bad\.jsonl|\.summary\.json)"
# How the bad records and the summary start.
_OWN_START = re.compile(rb'\{"file": ".*", "line": \d+, "reason": |\{\s*"records": \d+,')
_START_BYTES = 1 << 16


class Output:
    """The files under one prefix. They are written to a hidden folder, and moved when all exist."""

    def __init__(self, prefix: FilePath) -> None:
        name = os.fspath(prefix)
        is_folder = os.path.basename(name) in ("", os.curdir, os.pardir)
        self.prefix = storage.absolute(os.path.join(name, "part") if is_folder else name)
        if not is_remote(self.prefix) and os.path.isfile(self.prefix):
            raise ValueError(f"{name} is a file. Give a prefix for the output, such as out/tokens.")
        self.bad_records, self.summary = f"{self.prefix}.bad.jsonl", f"{self.prefix}.summary.json"
        self.folder = FileSystems.split(self.prefix)[0]
        self._name = draft_folders.new_name()
        self.run = self._name.rpartition("-")[2]
        self.drafts = FileSystems.join(self.folder, self._name, "")
        self._is_held = False
        # The local runner does not tell its worker processes the options, such as S3's endpoint.
        self.pipeline_options: Any = None

    def reach_storage(self) -> None:
        """Each step calls this on its worker, before it touches a file."""
        if self.pipeline_options is not None:
            FileSystems.set_options(self.pipeline_options)

    def shard(self, number: int, count: int) -> str:
        return f"{self.prefix}-{number:05d}-of-{count:05d}.tfrecord"

    def owns(self, path: str) -> bool:
        """Whether `path` is an output under this prefix, or any run's draft."""
        is_draft = draft_folders.NAME.fullmatch(os.path.basename(os.path.dirname(path)))
        return bool(is_draft or re.fullmatch(re.escape(self.prefix) + _OUTPUT_SUFFIX, path))

    def existing(self) -> dict[str, int]:
        """The output's files, whichever run wrote them, and their sizes."""
        with storage.naming_failures(self.prefix):
            files = storage.sizes_under(self.prefix)
        return {path: size for path, size in files.items() if self.owns(path)}

    def refuse_namesakes(self) -> None:
        """A user's own `reviews.bad.jsonl` would be left out of the input, and then deleted."""
        for path, size in self.existing().items():
            if size and path in (self.bad_records, self.summary):
                with storage.naming_failures(path), storage.open_bytes(path, _START_BYTES) as file:
                    start = file.read(_START_BYTES)
                if not _OWN_START.match(start):
                    raise FileExistsError(
                        f"{path} has the name of an output, but no run wrote it, so it is never "
                        "replaced. Choose another prefix."
                    )

    def refuse_existing(self) -> None:
        if existing := self.existing():
            raise FileExistsError(
                f"{min(existing)} is the output of an earlier run. Choose another prefix, "
                "or ask to replace it with overwrite=True or --overwrite."
            )

    def published(self) -> dict[str, Any] | None:
        """The summary, if it is this run's."""
        if not FileSystems.exists(self.summary):
            return None
        with storage.open_bytes(self.summary) as file:
            data = file.read()
        return json.loads(data) if f'"run": "{self.run}"'.encode() in data else None

    def hold_drafts(self) -> None:
        """Ties the drafts to this process. Only a run that ends with this process may do so."""
        self._is_held = True
        draft_folders.hold(self._lock_folder(self._name))

    def is_given_up(self) -> bool:
        """Whether the process that held the drafts has died, or has discarded them unpublished."""
        if not self._is_held:
            return False
        folder = self._lock_folder(self._name)
        if folder.exists():
            return draft_folders.state(folder) == "abandoned"
        return self.published() is None

    def discard_drafts(self) -> None:
        self._discard(self._name)

    def sweep(self) -> list[str]:
        """Removes the drafts of dead runs, and returns the folders of runs that may be dead."""
        if not is_remote(self.folder):
            return list(map(str, draft_folders.sweep(Path(self.folder))))
        times: dict[str, list[float]] = {}
        parent = FileSystems.join(self.folder, "")
        for path, written in storage.write_times(f"{parent}.partial-").items():
            times.setdefault(path.removeprefix(parent).partition("/")[0], []).append(written)
        doubtful = []
        for name in sorted(filter(draft_folders.NAME.fullmatch, times)):
            state = draft_folders.state(self._lock_folder(name), times[name])
            if state == "abandoned":
                self._discard(name)
            elif state == "unknown":
                doubtful.append(FileSystems.join(self.folder, name))
        return doubtful

    def _discard(self, name: str) -> None:
        if is_remote(self.folder):
            storage.delete_remote_folder(FileSystems.join(self.folder, name, ""))
        draft_folders.discard(self._lock_folder(name))

    def _lock_folder(self, name: str) -> Path:
        """Remote storage has no locks, so a local folder stands in for a remote one."""
        if is_remote(self.folder):
            return Path(tempfile.gettempdir(), f"keras-tokenize{name}")
        return Path(self.folder, name)
