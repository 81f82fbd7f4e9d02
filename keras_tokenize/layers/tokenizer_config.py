"""A tokenizer layer to and from its Keras config, in every format that a release has stored.

Format 1 lacks the keywords `add_prefix_space`, `padding_side` and `truncation_side`, whose defaults
do what it did, and the keys for a subclass's attributes and for KerasHub.
"""

import importlib.util
from typing import TYPE_CHECKING, Any, TypeVar

import keras

from keras_tokenize.errors import shown
from keras_tokenize.formats.spec_string import dump_spec, load_spec
from keras_tokenize.layers import subclasses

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


def is_installed(engine: str) -> bool:
    return engine != "sentencepiece" or importlib.util.find_spec("tensorflow_text") is not None


def dump(tok: "Tokenizer", attributes: dict[str, Any]) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "spec": dump_spec(tok.spec),
        **{keyword: getattr(tok, keyword) for keyword in KEYWORDS},
        "checks_keras_hub": tok.checks_keras_hub,
        "attributes": attributes,
    }


def rebuild(cls: type[Layer], base: type["Tokenizer"], config: dict[str, Any]) -> Layer:
    rest = dict(config)
    version = rest.pop("format_version", None)
    if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
        raise ValueError(
            f"The stored tokenizer has format_version {shown(version)}, and this release "
            f"reads 1 to {FORMAT_VERSION}. Upgrade keras-tokenize."
        )
    spec = load_spec(rest.pop("spec", None))
    keywords = {key: rest.pop(key) for key in KEYWORDS if key in rest}
    if not is_installed(keywords.get("engine", "native")):
        keywords["engine"] = "native"  # It gives the same ids.
    # A model of format 1 was trained on whatever its KerasHub preprocessor made of the ids.
    checks_keras_hub = bool(rest.pop("checks_keras_hub", False))
    # What is left after these has been added by a subclass's own `get_config`.
    attributes = {**rest.pop("attributes", {}), **rest}
    # A subclass's constructor reads files, and a config must never name one.
    layer = cls.__new__(cls)
    base.__init__(layer, spec, **keywords)
    layer.checks_keras_hub = checks_keras_hub
    for name, value in attributes.items():
        if not subclasses.users_classes(cls):
            raise ValueError(f"The stored tokenizer has the unknown key {shown(name)}. Remove it.")
        setattr(layer, name, keras.saving.deserialize_keras_object(value))
    return layer
