"""Carries the attributes of a user's subclass through a tokenizer's config.

The subclass's constructor is never run again: it may read files, or train a vocabulary.
"""

import warnings
from collections.abc import Collection
from typing import Any

import keras


def stored_attributes(layer: Any, inherited: Collection[str]) -> dict[str, Any]:
    """`inherited` names the attributes that the base classes set in their constructors."""
    classes = users_classes(type(layer))
    methods = [member for cls in classes for member in vars(cls).values()]
    # Keras adds private attributes of its own later on, which the subclass's code does not name.
    named = {name for m in methods for name in getattr(getattr(m, "__code__", 0), "co_names", ())}
    stored = {}
    for name, value in vars(layer).items() if classes else ():
        if name in inherited or (name.startswith("_") and name not in named):
            continue
        try:
            serialized = keras.saving.serialize_keras_object(value)
            if not isinstance(value, keras.Layer):
                keras.saving.deserialize_keras_object(serialized)
        except (TypeError, ValueError):
            warnings.warn(
                f"Keras cannot store the attribute {name!r} of {type(layer).__name__}. Override "
                "from_config to set it on the layer that the base class returns.",
                stacklevel=2,
            )
        else:
            stored[name] = serialized
    return stored


def users_classes(cls: type) -> list[type]:
    """The classes that stand between `cls` and this package's."""
    ours = next(
        at for at, c in enumerate(cls.__mro__) if c.__module__.startswith("keras_tokenize.")
    )
    return list(cls.__mro__[:ours])
