"""A folder of tokenizer files: local, remote, or fetched from the Hugging Face Hub."""

import contextlib
import os
import posixpath
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_tokenize.formats import files

CONFIGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json")
CHAT_TEMPLATE = "chat_template.jinja"
FURTHER_CHAT_TEMPLATES = "additional_chat_templates"
_VOCABULARY_FILES = ("vocab.json", "merges.txt", "vocab.txt", "*.model")


@dataclass(frozen=True)
class Folder:
    """`names` are its files. None is ever read under a name that another file gives."""

    location: str
    names: frozenset[str]

    @classmethod
    def at(cls, location: str) -> "Folder":
        if files.is_remote(location):
            import tensorflow as tf

            return cls(location, frozenset(tf.io.gfile.listdir(location)))
        with os.scandir(location) as entries:
            return cls(location, frozenset(entry.name for entry in entries if entry.is_file()))

    def path(self, name: str) -> str:
        # On Windows, `os.path` would put a backslash into a URL.
        return (posixpath if files.is_remote(self.location) else os.path).join(self.location, name)

    def subfolder(self, name: str) -> "Folder | None":
        return Folder.at(self.path(name)) if is_folder(self.path(name)) else None

    def json(self, name: str) -> Any:
        """The file's contents, or an empty object if it is absent."""
        if name not in self.names:
            return {}
        return files.parse_json(files.read_bytes(self.path(name)), self.path(name))

    def require(self, *names: str) -> str:
        """The path of the first of these files that is present."""
        for name in names:
            if name in self.names:
                return self.path(name)
        raise ValueError(
            f"{self.location}: there is neither a tokenizer.json nor a {names[0]}. "
            "Copy all of the tokenizer's files into the folder."
        )

    def sentencepiece_models(self) -> list[str]:
        return sorted(n for n in self.names if n.endswith(".model") and not n.startswith("."))


def is_folder(location: str) -> bool:
    if not files.is_remote(location):
        return os.path.isdir(location)
    import tensorflow as tf

    return tf.io.gfile.isdir(location)


def from_hub(repository: str, revision: str | None) -> Folder:
    """Fetches `tokenizer.json` and the configs, and vocabulary files only where it is missing."""
    import huggingface_hub

    def fetch(*patterns: str) -> Folder:
        try:
            location = huggingface_hub.snapshot_download(
                repository,
                revision=revision,
                allow_patterns=[*patterns, *CONFIGS, CHAT_TEMPLATE, f"{FURTHER_CHAT_TEMPLATES}/*"],
                ignore_patterns="*/*.model",
            )
        except Exception as error:  # Its network errors share no base class.
            cause = str(error).strip().partition("\n")[0]
            raise OSError(
                f"{repository}: there is no such file or folder, and the Hugging Face Hub did not "
                f"give it ({cause}). Check the name, and run `hf auth login` for a gated model."
            ) from error
        return Folder.at(location) if os.path.isdir(location) else Folder(repository, frozenset())

    folder = fetch("tokenizer.json")
    if "tokenizer.json" not in folder.names:
        folder = fetch(*_VOCABULARY_FILES)
    return _checked_as_whole(folder, repository) if folder.names else folder


def _checked_as_whole(folder: Folder, repository: str) -> Folder:
    """Offline, the client hands over whatever is cached, and a missing config changes the ids."""
    import huggingface_hub

    commit = os.path.basename(folder.location)
    # A recent client may have cached the repository's list of files, and has then made this check
    # itself. Clients differ in what they raise if it has not.
    with contextlib.suppress(Exception):
        huggingface_hub.get_cached_repo_tree(repository, revision=commit)
        return folder
    # The cache also records files that the Hub is known not to have.
    unknown = [
        name
        for name in ("tokenizer.json", *CONFIGS)
        if name not in folder.names
        and huggingface_hub.try_to_load_from_cache(repository, name, revision=commit) is None
    ]
    if not unknown:
        return folder
    with contextlib.suppress(Exception):  # Its network errors share no base class.
        listed = huggingface_hub.model_info(repository, revision=commit).siblings
        if listed and not any(file.rfilename in unknown for file in listed):
            _record_as_absent(folder, unknown)
            return folder
    raise OSError(
        f"{repository}: the Hugging Face Hub cannot be reached, and its cache does not "
        f"tell whether this model has a {unknown[0]}, which can change the ids. Load it once "
        f"online, or if no file is missing, pass the folder {folder.location}."
    )


def _record_as_absent(snapshot: Folder, names: list[str]) -> None:
    """The client would record this only on a header that the Hub sends and mirrors may not."""
    location = Path(snapshot.location)
    records = location.parents[1] / ".no_exist" / location.name
    with contextlib.suppress(OSError):  # The cache may be read-only.
        records.mkdir(parents=True, exist_ok=True)
        for name in names:
            (records / name).touch()
