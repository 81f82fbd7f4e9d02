"""Fetches a tokenizer's files from the Hugging Face Hub."""

import contextlib
import glob
import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from keras_tokenize.errors import shown
from keras_tokenize.formats.files import FilePath
from keras_tokenize.formats.folders import (
    CHAT_TEMPLATE,
    CONFIGS,
    FURTHER_CHAT_TEMPLATES,
    VOCABULARY_FILES,
    Folder,
)
from keras_tokenize.formats.other_formats import GGUF

_SURE_SIGNS = ("tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class Repository:
    """A model on the Hub. The fields after `name` are keywords of `from_pretrained`."""

    name: str
    revision: str | None = None
    subfolder: str | None = None
    token: str | bool | None = field(default=None, repr=False)
    cache_dir: FilePath | None = None
    local_files_only: bool = False

    def fetch(self, is_enough: Callable[[Folder], bool]) -> Folder:
        """Fetches `tokenizer.json` and the configs, and more files unless that `is_enough`."""
        folder = self._download("tokenizer.json")
        if not is_enough(folder):
            folder = self._download(*VOCABULARY_FILES)
        if folder.names <= {"config.json"}:
            self._explain_absence(folder)
        if folder.names:
            self._check_as_whole(folder)
        return folder

    @property
    def _prefix(self) -> str:
        path = posixpath.normpath(os.fspath(self.subfolder or ".").replace(os.sep, "/")).strip("/")
        return "" if path in ("", ".") else f"{path}/"

    @property
    def _cache(self) -> str | None:
        return None if self.cache_dir is None else os.path.expanduser(self.cache_dir)

    def _download(self, *patterns: str) -> Folder:
        import huggingface_hub

        prefix = glob.escape(self._prefix)
        wanted = (*patterns, *CONFIGS, CHAT_TEMPLATE, f"{FURTHER_CHAT_TEMPLATES}/*")
        try:
            snapshot = huggingface_hub.snapshot_download(
                self.name,
                revision=self.revision,
                token=self.token,
                cache_dir=self._cache,
                local_files_only=self.local_files_only,
                allow_patterns=[prefix + pattern for pattern in wanted],
                # A star also matches slashes, and so files in deeper folders.
                ignore_patterns=[f"{prefix}*/{p}" for p in patterns if p.startswith("*")],
            )
        except Exception as error:  # Its network errors share no base class.
            failure = self._failure(error)
        else:
            location = os.path.normpath(os.path.join(snapshot, self._prefix))
            if os.path.isdir(location):
                return Folder.at(location)
            return Folder(f"{self.name}/{self._prefix}".rstrip("/"), frozenset())
        # Raised out here, it has no link to the client's error, which may quote the token.
        raise failure

    def _failure(self, error: Exception) -> OSError:
        if self.local_files_only:
            return OSError(
                f"{self.name}: there is no such file or folder, and the cache does not hold such "
                "a model. Load it once without local_files_only."
            )
        cause = str(error)
        for part in self.token.split() if isinstance(self.token, str) else ():
            cause = cause.replace(part, "***").replace(ascii(part)[1:-1], "***")
        cause = cause.strip().partition("\n")[0]
        return OSError(
            f"{self.name}: there is no such file or folder, and the Hugging Face Hub did not give "
            f"it ({cause}). Check the name. For a gated model, pass token= or run `hf auth login`."
        )

    def _check_as_whole(self, folder: Folder) -> None:
        """Offline, the client hands over whatever is cached. A missing config changes the ids."""
        import huggingface_hub

        snapshot = Path(folder.location, "_").parents[self._prefix.count("/")]
        commit = snapshot.name
        # A recent client may have cached the repository's list of files, and has then made this
        # check itself. Clients differ in what they raise if it has not.
        with contextlib.suppress(Exception):
            huggingface_hub.get_cached_repo_tree(self.name, revision=commit, cache_dir=self._cache)
            return
        # The cache also records files that the Hub is known not to have.
        absent = (self._prefix + n for n in ("tokenizer.json", *CONFIGS) if n not in folder.names)
        unknown = [
            path
            for path in absent
            if huggingface_hub.try_to_load_from_cache(self.name, path, self._cache, commit) is None
        ]
        if not unknown:
            return
        if self._lacks(unknown, commit):
            _record_as_absent(snapshot, unknown)
            return
        reason = "local_files_only is set" if self.local_files_only else "the Hub cannot be reached"
        raise OSError(
            f"{self.name}: {reason}, and the cache does not tell whether this model has a "
            f"{unknown[0]}, which can change the ids. Load it once online, or if no file is "
            f"missing, pass the folder {folder.location}."
        )

    def _lacks(self, paths: list[str], commit: str) -> bool:
        """Whether the Hub confirms that it has none of these files."""
        listed = self._listed(commit)
        return bool(listed) and listed.isdisjoint(paths)

    def _explain_absence(self, folder: Folder) -> None:
        """Refuses a folder without tokenizer files, if the repository's other files tell why."""
        listed = self._listed(self.revision)
        if not listed and not folder.names:
            raise OSError(
                f"{self.name}: the cache holds no tokenizer there, and the Hub was not reached. "
                "Check the name and the subfolder, and load it once online."
            )
        inside = [path for path in listed if path.startswith(self._prefix)]
        places = {posixpath.dirname(p) for p in listed if posixpath.basename(p) in _SURE_SIGNS}
        advice = f" Pass subfolder={shown(min(places, key=_preference))}." if places else ""
        if listed and not inside:
            subfolder = shown(self._prefix.rstrip("/"))
            raise FileNotFoundError(f"{self.name}: there is no subfolder {subfolder}.{advice}")
        if advice:
            raise ValueError(f"{self.name}: the tokenizer is in another folder.{advice}")
        if any(path.endswith(".gguf") for path in inside):
            raise ValueError(f"{self.name}: {GGUF}")

    def _listed(self, revision: str | None) -> set[str]:
        """The paths of the repository's files. Empty if the Hub cannot be asked."""
        import huggingface_hub

        if self.local_files_only:
            return set()
        try:
            listed = huggingface_hub.model_info(self.name, revision=revision, token=self.token)
        except Exception:  # Its network errors share no base class.
            return set()
        return {file.rfilename for file in listed.siblings or ()}


def _preference(subfolder: str) -> tuple[bool, str]:
    return subfolder not in ("", "tokenizer"), subfolder


def _record_as_absent(snapshot: Path, paths: list[str]) -> None:
    """The client would record this only on a header that the Hub sends and mirrors may not."""
    records = snapshot.parents[1] / ".no_exist" / snapshot.name
    with contextlib.suppress(OSError):  # The cache may be read-only.
        for path in paths:
            (records / path).parent.mkdir(parents=True, exist_ok=True)
            (records / path).touch()
