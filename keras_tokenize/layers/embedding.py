"""An embedding that keeps the tokenizer's mask."""

from typing import Any

import keras


@keras.saving.register_keras_serializable(package="keras_tokenize")
class MaskedEmbedding(keras.layers.Embedding):
    """`keras.layers.Embedding`, passing on the mask that its ids came with.

    Keras's own layer discards that mask, and its `mask_zero` hides id 0, which is `!` in GPT-2
    and `<s>` in RoBERTa. The arguments are the same.
    """

    def __init__(self, input_dim: int, output_dim: int, **kwargs: Any) -> None:
        super().__init__(input_dim, output_dim, **kwargs)
        self.supports_masking = True

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return super().compute_mask(inputs) if mask is None else mask
