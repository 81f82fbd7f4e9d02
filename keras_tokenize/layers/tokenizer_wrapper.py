"""What the layers that wrap a tokenizer share."""

from typing import Any, Self

import keras

from keras_tokenize.layers.base import TextLayer
from keras_tokenize.layers.tokenizer import Tokenizer


class TokenizerWrapper(TextLayer):
    """Holds the tokenizer, and stores it in the config."""

    def __init__(self, tok: Tokenizer, **kwargs: Any) -> None:
        if not isinstance(tok, Tokenizer):
            raise TypeError(
                f"{type(self).__name__} takes a tokenizer layer, not {type(tok).__name__}. "
                "Get one from keras_tokenize.from_pretrained."
            )
        super().__init__(**kwargs)
        self.tok = tok
        self.supports_masking = True

    def compute_mask(self, inputs: Any, previous_mask: Any) -> None:
        """An input's mask ends here. Outputs that have one get it in `call`."""

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "tok": keras.saving.serialize_keras_object(self.tok)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"tok": keras.saving.deserialize_keras_object(config["tok"])})
