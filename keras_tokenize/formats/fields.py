"""Typed access to parsed JSON, with refusals that name the field."""

from typing import Any

from keras_tokenize.errors import Refusal
from keras_tokenize.limits import MAX_ID

REQUIRED: Any = object()
_KINDS = {
    bool: "true or false",
    dict: "an object",
    int: "a whole number",
    list: "a list",
    str: "a string",
}


def typed(value: Any, kind: type, field: str) -> Any:
    if type(value) is not kind:
        raise Refusal(field, value, f"it must be {_KINDS[kind]}. Mend the file or save it again.")
    if isinstance(value, str) and not is_unicode(value):
        raise Refusal(field, value, "it holds a lone surrogate, which no text can. Remove it.")
    return value


def is_unicode(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


def checked_id(value: Any, field: str) -> int:
    if type(value) is not int or not 0 <= value <= MAX_ID:
        raise Refusal(field, value, f"it must be a whole number from 0 to {MAX_ID}.")
    return value


class Fields:
    """A JSON object, and where in its file it is. A null counts as a missing key."""

    def __init__(self, value: Any, path: str = "") -> None:
        self.values: dict[str, Any] = typed(value, dict, path or "the top level")
        self.path = path

    def name(self, key: str) -> str:
        return f"{self.path}.{key}" if self.path else key

    def has(self, key: str) -> bool:
        return self.values.get(key) is not None

    def get(self, key: str, kind: type, default: Any = REQUIRED) -> Any:
        if not self.has(key) and default is not REQUIRED:
            return default
        return typed(self.values.get(key), kind, self.name(key))

    def id(self, key: str, default: Any = REQUIRED) -> Any:
        if not self.has(key) and default is not REQUIRED:
            return default
        return checked_id(self.values.get(key), self.name(key))

    def character(self, key: str) -> str:
        if len(value := self.get(key, str)) != 1:
            raise self.refusal(key, "it must be one character.")
        return value

    def choice(self, key: str, options: Any, default: Any = REQUIRED) -> Any:
        if (value := self.get(key, str, default)) not in options:
            raise self.refusal(key, f"it cannot be run. Use one of {', '.join(options)}.")
        return value

    def child(self, key: str) -> "Fields":
        return Fields(self.values.get(key), self.name(key))

    def children(self, key: str, default: Any = REQUIRED) -> list["Fields"]:
        items = self.get(key, list, default)
        return [Fields(item, f"{self.name(key)}[{index}]") for index, item in enumerate(items)]

    def refusal(self, key: str, reason: str) -> Refusal:
        return Refusal(self.name(key), self.values.get(key), reason)
