"""A folder of tokenizer files: local, or any that `tf.io.gfile` reads."""

import os
import posixpath
from dataclasses import dataclass
from typing import Any

from keras_tokenize.errors import shown
from keras_tokenize.formats import files

CONFIGS = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "config.json")
CHAT_TEMPLATE = "chat_template.jinja"
FURTHER_CHAT_TEMPLATES = "additional_chat_templates"
# Patterns for the files that a tokenizer without a `tokenizer.json` is built from.
VOCABULARY_FILES = (
    "vocab.json",
    "merges.txt",
    "vocab.txt",
    "*.model",
    "*.spm",
    "*.tiktoken",
    "tekken.json",
    "entity_vocab.json",
    "target_vocab.json",
)
OTHER_IDS = (
    "The class ignores the tokenizer.json, which may give other ids. To use that file all the "
    "same, pass the file itself."
)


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

    def require_subfolder(self, name: str | None) -> "Folder":
        """The folder at this relative path. Without one, the folder itself."""
        if not (found := self.subfolder(os.fspath(name)) if name else self):
            raise FileNotFoundError(f"{self.location}: there is no subfolder {shown(name)}.")
        return found

    def json(self, name: str) -> Any:
        """The file's contents, or an empty object if it is absent."""
        if name not in self.names:
            return {}
        return files.parse_json(files.read_bytes(self.path(name)), self.path(name))

    def require(self, *names: str, called: str = "") -> str:
        """The path of the first of these files that is present. `called` is its usual name."""
        for name in names:
            if name in self.names:
                return self.path(name)
        advice = "Copy all of the tokenizer's files into the folder."
        if "tokenizer.json" in self.names:
            advice += f" {OTHER_IDS}"
        raise ValueError(
            f"{self.location}: the folder has no {called or names[0]}, which this tokenizer's "
            f"class reads. {advice}"
        )

    def ending_in(self, *endings: str) -> list[str]:
        """Leaves out hidden files, such as the `._` copies that macOS makes."""
        return sorted(n for n in self.names if n.endswith(endings) and not n.startswith("."))

    def sentencepiece_models(self) -> list[str]:
        return self.ending_in(".model") or self.ending_in(".spm")


def is_folder(location: str) -> bool:
    if not files.is_remote(location):
        return os.path.isdir(location)
    import tensorflow as tf

    return tf.io.gfile.isdir(location)
