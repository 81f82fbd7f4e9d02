"""An embedding that keeps the tokenizer's mask."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="keras_tokenize")
class MaskedEmbedding(keras.layers.Embedding):
    """`keras.layers.Embedding`, passing on the mask that its ids came with.

    Keras's own layer discards that mask, and its `mask_zero` hides id 0, which is `!` in GPT-2
    and `<s>` in RoBERTa. The other arguments are the same.

    A row that is all padding keeps its first position unmasked, and an empty ragged row gets one
    vector of zeros. An average over no positions is NaN, which would ruin a training run.

    >>> layer = MaskedEmbedding(100, 8, pad_token_id=1)
    >>> layer.compute_mask(tf.constant([[0, 5, 1], [1, 1, 1]])).numpy().tolist()
    [[True, True, False], [True, False, False]]

    Args:
        pad_token_id: The id to mask where ids come without a mask, as they do out of tf.data.
    """

    def __init__(
        self, input_dim: int, output_dim: int, *, pad_token_id: int | None = None, **kwargs: Any
    ) -> None:
        super().__init__(input_dim, output_dim, **kwargs)
        self.pad_token_id = pad_token_id
        self.supports_masking = True

    def call(self, inputs: Any) -> Any:
        vectors = super().call(inputs)
        if not isinstance(vectors, tf.RaggedTensor) or vectors.flat_values.shape.rank != 2:
            return vectors
        lengths = vectors.nested_row_lengths()[-1]
        rows = tf.RaggedTensor.from_row_lengths(vectors.flat_values, lengths, validate=False)
        missing = tf.cast(tf.equal(lengths, 0), lengths.dtype)
        zeros = tf.zeros([tf.reduce_sum(missing), self.output_dim], vectors.dtype)
        filled = tf.concat([rows, tf.RaggedTensor.from_row_lengths(zeros, missing)], 1)
        outer = vectors.nested_row_splits[:-1]
        return tf.RaggedTensor.from_nested_row_splits(filled, outer, validate=False)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        mask = self._padding_mask(inputs, mask)
        if mask is None or isinstance(mask, tf.RaggedTensor) or not len(mask.shape):
            return mask
        ops = keras.ops
        if isinstance(mask, tf.Tensor):
            mask = ops.convert_to_tensor(mask)  # A tokenizer gives this kind on every backend.
        is_first = ops.equal(ops.cumsum(ops.ones_like(mask, "int32"), axis=-1), 1)
        is_empty = ops.logical_not(ops.any(mask, axis=-1, keepdims=True))
        return ops.logical_or(mask, ops.logical_and(is_first, is_empty))

    def _padding_mask(self, inputs: Any, mask: Any) -> Any:
        if mask is not None or isinstance(inputs, tf.RaggedTensor):
            return mask
        if self.pad_token_id is not None:
            return keras.ops.not_equal(inputs, self.pad_token_id)
        # A tokenizer's mask exists only once the model runs.
        if self.mask_zero or isinstance(inputs, keras.KerasTensor):
            return super().compute_mask(inputs)
        raise ValueError(
            "These ids have no mask, so their padding would count as text. tf.data and tf.function "
            "drop masks: build the layer with pad_token_id=tok.pad_token_id."
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"pad_token_id": self.pad_token_id}
