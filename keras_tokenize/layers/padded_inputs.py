"""What the layers that give a model its dict of padded tensors share."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, get_args

import keras
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.arrays.padding import Width
from keras_tokenize.errors import check_choice
from keras_tokenize.layers import export_trace
from keras_tokenize.layers.base import attach_mask, checked_count
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.layers.tokenizer_wrapper import TokenizerWrapper
from keras_tokenize.spec import Side
from keras_tokenize.text.origins import OffsetUnit

PaddingRule = Literal["max_length", "longest"]
SAMPLES = "overflow_to_sample_mapping"
_EMBEDDED = ("input_ids", "token_type_ids")


class OutputSettings(NamedTuple):
    """What a layer's graph needs to know to lay out its results."""

    width: Width
    pad_id: int
    keys: tuple[str, ...]
    unit: OffsetUnit | None
    dtype: str


class PaddedInputs(TokenizerWrapper):
    """`ModelInputs` describes the arguments. A subclass lists the `possible_outputs`."""

    possible_outputs: tuple[str, ...]

    def __init__(
        self,
        tok: Tokenizer,
        sequence_length: int | None,
        padding_side: Side | None,
        truncation_side: Side | None,
        outputs: Sequence[str],
        padding: PaddingRule,
        pad_to_multiple_of: int | None,
        offset_unit: OffsetUnit,
        **kwargs: Any,
    ) -> None:
        super().__init__(tok, **kwargs)
        if sequence_length is None:
            sequence_length = tok.sequence_length
        self.sequence_length = checked_count("sequence_length", sequence_length, least=1)
        self.padding_side = tok.spec.roles.padding_side if padding_side is None else padding_side
        own_side = tok.spec.options.truncation_side
        self.truncation_side = own_side if truncation_side is None else truncation_side
        self.padding = padding
        self.pad_to_multiple_of = checked_count("pad_to_multiple_of", pad_to_multiple_of, least=1)
        self.offset_unit = offset_unit
        self.output_dtype = "int64" if tok.output_dtype == "int64" else "int32"
        # Keras takes an attribute named `outputs` for a model's.
        self.output_keys = (outputs,) if isinstance(outputs, str) else tuple(outputs)

        check_choice("padding_side", self.padding_side, get_args(Side))
        check_choice("truncation_side", self.truncation_side, get_args(Side))
        check_choice("padding", padding, get_args(PaddingRule))
        check_choice("offset_unit", offset_unit, get_args(OffsetUnit))
        for name in self.output_keys or [None]:
            check_choice("An entry of outputs", name, self.possible_outputs)
        if (self.sequence_length or 0) % (self.pad_to_multiple_of or 1):
            raise ValueError(
                f"sequence_length={sequence_length} is no multiple of pad_to_multiple_of="
                f"{pad_to_multiple_of}, so padding would exceed it. Change one of them."
            )
        tok.require_pad_token_id()

    @property
    def fixed_length(self) -> int | None:
        return self.sequence_length if self.padding == "max_length" else None

    def output_settings(self, keys: Sequence[str]) -> OutputSettings:
        width = Width(self.fixed_length, self.padding_side, self.pad_to_multiple_of or 1)
        unit = self.offset_unit if "offset_mapping" in keys else None
        pad_id = self.tok.require_pad_token_id()
        return OutputSettings(width, pad_id, tuple(keys), unit, self.output_dtype)

    def with_masks(self, outputs: dict[str, Tensor], mask: Tensor) -> dict[str, Tensor]:
        trace = export_trace.current()
        if trace and trace.takes_tensors and self.padding == "longest":
            trace.masks.append(tf.cast(mask, self.output_dtype))
        return {
            name: attach_mask(output, mask) if name in _EMBEDDED else output
            for name, output in outputs.items()
        }

    def output_specs(self, batch: tuple[int | None, ...]) -> dict[str, Any]:
        per_token = (*batch, self.fixed_length)
        shape_of = {"offset_mapping": (*per_token, 2), SAMPLES: batch}
        return {
            name: keras.KerasTensor(shape_of.get(name, per_token), self.output_dtype)
            for name in self.output_keys
        }

    def get_config(self) -> dict[str, Any]:
        names = ["sequence_length", "padding_side", "truncation_side", "padding"]
        names += ["pad_to_multiple_of", "offset_unit"]
        own = {name: getattr(self, name) for name in names}
        return super().get_config() | own | {"outputs": list(self.output_keys)}
