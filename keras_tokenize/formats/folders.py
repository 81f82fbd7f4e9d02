"""A folder of tokenizer files: local, remote, or fetched from the Hugging Face Hub."""

import os
from dataclasses import dataclass
from typing import Any

from keras_tokenize.formats import files

CONFIGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json")
_VOCABULARY_FILES = ("vocab.json", "merges.txt", "vocab.txt", "*.model")


@dataclass(frozen=True)
class Folder:
    """Only files directly inside are read, and never under a name that another file gives."""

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
        return os.path.join(self.location, name)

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
    """Fetches `tokenizer.json` and the configs, and the older files only where it is missing."""
    import huggingface_hub

    def fetch(*patterns: str) -> Folder:
        try:
            location = huggingface_hub.snapshot_download(
                repository, revision=revision, allow_patterns=list(patterns), ignore_patterns="*/*"
            )
        except Exception as error:  # Its network errors share no base class.
            cause = str(error).strip().partition("\n")[0]
            raise OSError(
                f"{repository}: there is no such file or folder, and the Hugging Face Hub did not "
                f"give it ({cause}). Check the name, and run `hf auth login` for a gated model."
            ) from error
        return Folder.at(location) if os.path.isdir(location) else Folder(repository, frozenset())

    folder = fetch("tokenizer.json", *CONFIGS)
    return folder if "tokenizer.json" in folder.names else fetch(*_VOCABULARY_FILES, *CONFIGS)
