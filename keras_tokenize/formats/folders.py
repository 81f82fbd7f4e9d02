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
