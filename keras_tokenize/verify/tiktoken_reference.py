"""tiktoken as the reference, for a live `Encoding` or a `tekken.json`."""

import re
from typing import Any

from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.new_tokens import parse_tokens
from keras_tokenize.formats.tiktoken.tekken import read_tekken
from keras_tokenize.serving.export_folder import Settings


class Tiktoken:
    """`splits_special_tokens` is what the source does, unless the export's settings say."""

    name = "tiktoken"
    second_opinion = None

    def __init__(self, encoding: Any, settings: Settings, splits_special_tokens: bool) -> None:
        self._encoding, self._settings = encoding, settings
        if settings.split_special_tokens is not None:
            splits_special_tokens = settings.split_special_tokens
        self._special_tokens = set() if splits_special_tokens else encoding.special_tokens_set
        added = {token.content for token in parse_tokens(Fields(vars(settings)), "new_tokens")}
        self._unknown_tokens = added - encoding.special_tokens_set

    @classmethod
    def of_tekken(cls, document: Any, settings: Settings) -> "Tiktoken":
        import tiktoken

        encoding = tiktoken.Encoding("tekken", **read_tekken(document)._asdict())
        return cls(encoding, settings, splits_special_tokens=True)

    def encode(self, text: str) -> list[int] | None:
        """`None` where the reference does not define the export's answer."""
        settings = self._settings
        if any(token in text for token in self._unknown_tokens):
            return None
        if settings.add_prefix_space:
            # Each stretch between special tokens gets the space.
            tokens = "|".join(map(re.escape, self._special_tokens)) or "(?!)"
            parts = re.split(f"({tokens})", text)
            parts[::2] = (part and " " + part.removeprefix(" ") for part in parts[::2])
            text = "".join(parts)
        ids = self._encoding.encode(
            text, allowed_special=self._special_tokens, disallowed_special=()
        )
        return settings.truncated(ids)

    def decode(self, ids: list[int]) -> str:
        return self._encoding.decode(ids)
