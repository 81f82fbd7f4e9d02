"""A class that runs in Python, as JSON for a layer's config."""

import base64
from dataclasses import asdict
from typing import Any

from keras_tokenize import spec
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.new_tokens import parse_tokens
from keras_tokenize.formats.transformers import python_classes


def dump_class(origin: spec.PythonClass) -> dict[str, Any]:
    encoded = {name: base64.b64encode(data).decode() for name, data in origin.files.items()}
    return asdict(origin) | {"files": encoded}


def load_class(stored: Fields, source: str) -> spec.TokenizerSpec:
    encoded = stored.child("files")
    origin = spec.PythonClass(
        stored.choice("name", python_classes.CLASSES),
        {name: _decoded(encoded, name) for name in encoded.values},
        stored.get("settings", dict),
        tuple(parse_tokens(stored, "added_tokens")),
        stored.get("is_target", bool),
    )
    return python_classes.build(origin, source)


def _decoded(encoded: Fields, name: str) -> bytes:
    text = encoded.get(name, str)
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise encoded.refusal(name, "it is damaged. Save the model again.") from None
