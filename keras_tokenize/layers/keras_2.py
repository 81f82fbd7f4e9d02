"""Puts a layer into a Functional model of tf-keras, which is Keras 2 and no dependency."""

from typing import Any, Self

import keras
import tf_keras


@tf_keras.saving.register_keras_serializable(package="keras_tokenize")
class Keras2Layer(tf_keras.layers.Layer):
    """Calls a Keras 3 layer, and stores it in the config."""

    def __init__(self, layer: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layer = layer

    def call(self, inputs: Any) -> Any:
        return self.layer(inputs)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "layer": keras.saving.serialize_keras_object(self.layer)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(keras.saving.deserialize_keras_object(config["layer"]), name=config["name"])
