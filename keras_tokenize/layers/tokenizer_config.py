"""A tokenizer layer to and from its Keras config, in every format that a release has stored.

Format 1 lacks the keywords `add_prefix_space`, `padding_side` and `truncation_side`, whose defaults
do what it did, and the keys for a subclass's arguments and for KerasHub.
"""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import keras

from keras_tokenize.errors import shown
from keras_tokenize.formats.spec_string import dump_spec, load_spec
from keras_tokenize.spec import TokenizerSpec

if TYPE_CHECKING:
    from keras_tokenize.layers.tokenizer import Tokenizer

Layer = TypeVar("Layer", bound="Tokenizer")

FORMAT_VERSION = 2
# The keywords that are attributes of the same name.
KEYWORDS = (
    "sequence_length",
    "pad_token",
    "add_special_tokens",
    "split_special_tokens",
    "add_prefix_space",
    "padding_side",
    "truncation_side",
    "engine",
    "dtype",
    "name",
)
# The arguments that say where a vocabulary is. A config holds the vocabulary instead.
_SOURCES = ("spec", "vocab", "merges", "proto")


class Stored(NamedTuple):
    """What a layer is rebuilt from, whatever its constructor would read or pass on."""

    spec: TokenizerSpec
    keywords: dict[str, Any]


def subclass_arguments(cls: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments that the constructor of a user's subclass takes for itself."""
    own = _users_constructors(cls)
    if not own:
        return {}
    signature = inspect.signature(own[0])
    positional = [
        name
        for name, parameter in list(signature.parameters.items())[1:]
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD
    ]
    named = {name for each in own for name in inspect.signature(each).parameters}
    given = dict(zip(positional, args, strict=False)) | kwargs
    ours = {"special_tokens", *KEYWORDS} - named
    return {name: value for name, value in given.items() if name not in (*_SOURCES, *ours)}


def _users_constructors(cls: type) -> list[Any]:
    constructors = []
    for base in cls.__mro__:
        if base.__module__.startswith("keras_tokenize."):
            break
        if "__init__" in vars(base):
            constructors.append(vars(base)["__init__"])
    return constructors


def dump(tok: "Tokenizer", arguments: dict[str, Any]) -> dict[str, Any]:
    paths = {name: str(value) for name, value in arguments.items() if isinstance(value, Path)}
    return {
        "format_version": FORMAT_VERSION,
        "spec": dump_spec(tok.spec),
        **{keyword: getattr(tok, keyword) for keyword in KEYWORDS},
        "checks_keras_hub": tok.checks_keras_hub,
        "arguments": keras.saving.serialize_keras_object(arguments | paths),
        "path_arguments": list(paths),
    }


def rebuild(cls: type[Layer], base: type["Tokenizer"], config: dict[str, Any]) -> Layer:
    """Runs the constructor, so that a subclass gets its attributes, but has it read no file."""
    rest = dict(config)
    version = rest.pop("format_version", None)
    if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
        raise ValueError(
            f"The stored tokenizer has format_version {shown(version)}, and this release "
            f"reads 1 to {FORMAT_VERSION}. Upgrade keras-tokenize."
        )
    spec = load_spec(rest.pop("spec", None))
    stored = Stored(spec, {key: rest.pop(key) for key in KEYWORDS if key in rest})
    # A model of format 1 was trained on whatever its KerasHub preprocessor made of the ids.
    checks_keras_hub = bool(rest.pop("checks_keras_hub", False))
    arguments = keras.saving.deserialize_keras_object(rest.pop("arguments", {}))
    arguments |= {name: Path(arguments[name]) for name in rest.pop("path_arguments", ())}
    arguments |= rest  # What a subclass's own `get_config` has added.
    if stray := [name for name in arguments if name in _SOURCES or not _users_constructors(cls)]:
        raise ValueError(f"The stored tokenizer has the unknown key {shown(stray[0])}. Remove it.")
    layer = cls.__new__(cls, **arguments)
    layer.__dict__["_stored"] = stored
    signature = inspect.signature(cls.__init__)
    sources = {
        "spec": spec,
        "vocab": spec.model.vocab,
        "merges": getattr(spec.model, "merges", None),
        "proto": spec.sentencepiece_proto,
    }
    arguments |= {name: sources[name] for name in _SOURCES if name in signature.parameters}
    try:
        signature.bind(layer, **arguments)
    except TypeError:
        if version > 1:
            raise
        base.__init__(layer, spec)  # Format 1 did not record a subclass's arguments.
    else:
        cls.__init__(layer, **arguments)
    layer.checks_keras_hub = checks_keras_hub
    return layer
