"""The layer that puts texts into a prompt or a chat template."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import keras
import tensorflow as tf

from keras_tokenize.arrays import Tensor
from keras_tokenize.formats.prompts import PromptLayout, prompt_layout
from keras_tokenize.graph_errors import graph_message
from keras_tokenize.layers import export_trace, shapes, surroundings
from keras_tokenize.layers.base import as_strings
from keras_tokenize.layers.labels import with_labels
from keras_tokenize.layers.padded_inputs import OutputSettings, PaddedInputs, PaddingRule
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.pipeline import Pipeline
from keras_tokenize.pipeline.prompts import PromptEncoder
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.runtime.functions import Function
from keras_tokenize.spec import Side
from keras_tokenize.stages.post_processors.batch import Batch
from keras_tokenize.text.origins import OffsetUnit


@keras.saving.register_keras_serializable(package="keras_tokenize")
class Prompt(PaddedInputs):
    """Turns a dict of texts, one for each slot of a template, into a dict of dense tensors.

    The special tokens in the template give their ids, and no text in a slot ever does.

    >>> from keras_tokenize import WordPieceTokenizer
    >>> tok = WordPieceTokenizer(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "query", ":", "tea"])
    >>> prompt = Prompt(tok, "query: {text}", outputs=("input_ids", "sequence_ids"))
    >>> batch = prompt({"text": ["tea"]})
    >>> batch["input_ids"].numpy().tolist(), batch["sequence_ids"].numpy().tolist()
    ([[2, 4, 5, 6, 3]], [[-1, -1, -1, 0, -1]])

    Args:
        tok: The tokenizer.
        template: A string with slots, such as `"query: {text}"`, or a list of chat messages whose
            contents are such strings. Messages go through the source's chat template, with the
            generation prompt unless the last is the assistant's.
        sequence_length: The most tokens in a row. The longest slots are cut, never the template.
        outputs: Any of `input_ids`, `attention_mask`, `token_type_ids`, `special_tokens_mask`,
            `sequence_ids`, which numbers the slots, and `offset_mapping`, which points into them.
        template_variables: Further values that the chat template reads, such as `tools`.

    The other keywords are those of `ModelInputs`.
    """

    possible_outputs = (
        "input_ids",
        "attention_mask",
        "token_type_ids",
        "special_tokens_mask",
        "sequence_ids",
        "offset_mapping",
    )

    def __init__(
        self,
        tok: Tokenizer,
        template: str | Sequence[Mapping[str, Any]] | PromptLayout,
        sequence_length: int | None = None,
        *,
        outputs: Sequence[str] = ("input_ids", "attention_mask"),
        padding: PaddingRule = "max_length",
        pad_to_multiple_of: int | None = None,
        padding_side: Side | None = None,
        truncation_side: Side | None = None,
        offset_unit: OffsetUnit = "char",
        template_variables: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            tok,
            sequence_length,
            padding_side,
            truncation_side,
            outputs,
            padding,
            pad_to_multiple_of,
            offset_unit,
            **kwargs,
        )
        if not isinstance(template, PromptLayout):
            template = prompt_layout(template, tok.spec, template_variables or {})
        # Keras would wrap the tuples inside it, and they could not be the key of a graph.
        self.__dict__["layout"] = template
        self.layout: PromptLayout
        with tf.init_scope():
            try:
                self.encode(dict.fromkeys(template.slots, [""]), self.output_keys)
            except tf.errors.InvalidArgumentError as error:
                raise ValueError(f"{graph_message(error)} Raise sequence_length.") from None

    def __call__(self, inputs: Any, *labels: Any, **kwargs: Any) -> Any:
        """A label and a weight, as `dataset.map` passes them, come back beside the outputs."""
        if isinstance(inputs, tuple) and inputs and not labels and isinstance(inputs[0], Mapping):
            inputs, labels = inputs[0], inputs[1:]
        return with_labels(super().__call__(self._texts(inputs), **kwargs), labels)

    def _texts(self, inputs: Any) -> dict[str, Any]:
        """Other keys, such as a dataset's further columns, are left out."""
        slots = self.layout.slots
        if not isinstance(inputs, Mapping) and len(slots) == 1:
            inputs = {slots[0]: inputs}
        if not isinstance(inputs, Mapping) or not inputs.keys() >= set(slots):
            raise ValueError(f"This prompt takes a dict of texts with the keys {', '.join(slots)}.")
        texts = {name: as_strings(inputs[name]) for name in slots}
        if any(map(shapes.is_ragged, texts.values())):
            raise ValueError("A slot takes one text for each row, and no uneven lists.")
        return texts

    @tf.autograph.experimental.do_not_convert
    def call(self, inputs: Any) -> dict[str, Tensor]:
        return self.encode(inputs, self.output_keys)

    def encode(self, inputs: Any, keys: Sequence[str]) -> dict[str, Tensor]:
        """The outputs called `keys`."""
        texts = list(self._texts(inputs).values())
        adds_special_tokens = self.tok.add_special_tokens and not self.layout.is_chat
        # As an attribute, its tables are saved with a model.
        self.pipeline = self.tok.use_pipeline().traced(
            Pipeline.for_prompts, adds_special_tokens, self.layout.controls
        )
        surroundings.offer_to_transform(self.pipeline)
        if trace := export_trace.current():
            trace.pipelines.append(self.pipeline)
        settings = self.output_settings(keys)
        graph = self.pipeline.traced(
            _trace, self.layout, self.sequence_length, self.truncation_side, settings
        )
        with tf.device("/CPU:0"):
            results = graph(*map(shapes.flat_texts, texts))
            if texts[0].shape.rank != 1:
                results = shapes.unflattened(results, tf.shape(texts[0]), texts[0].shape)
            outputs, mask = results
            return self.with_masks({key: outputs[key] for key in keys}, mask)

    def compute_output_spec(self, inputs: Any) -> dict[str, Any]:
        return self.output_specs(tuple(next(iter(self._texts(inputs).values())).shape))

    def get_config(self) -> dict[str, Any]:
        """Holds the rendered template, so that loading a model runs no Jinja."""
        return super().get_config() | {"template": self.layout.to_json()}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return super().from_config(
            config | {"template": PromptLayout.from_json(config["template"])}
        )


def _trace(
    pipeline: Pipeline,
    layout: PromptLayout,
    length: int | None,
    side: Side,
    settings: OutputSettings,
) -> Callable[..., Any]:
    room = None if length is None else pipeline.templates.room(length, is_pair=False)
    encoder = PromptEncoder(pipeline, layout, room, side)

    def encode(*slots: Tensor) -> tuple[dict[str, Tensor], Tensor]:
        counts = tf.stack([tf.size(texts) for texts in slots])
        with requiring(tf.reduce_all(counts == counts[0]), "Give each slot as many texts."):
            tokens = encoder([tf.identity(texts) for texts in slots], settings.unit)
        batch = Batch(tokens, False, pipeline.templates, None, settings.width, settings.pad_id)
        slot_numbers = batch.output("word_ids")
        own = {"sequence_ids": slot_numbers, "special_tokens_mask": slot_numbers < 0}
        outputs = {key: own[key] if key in own else batch.output(key) for key in settings.keys}
        return {key: tf.cast(rows, settings.dtype) for key, rows in outputs.items()}, batch.mask()

    return Function(encode, *[tf.string] * len(layout.slots))
