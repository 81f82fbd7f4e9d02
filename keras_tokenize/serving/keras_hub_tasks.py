"""A KerasHub task runs its preprocessor in `predict` only, and not when it is called."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras

from keras_tokenize.layers.tokenizer import Tokenizer


def task_tokenizer(model: keras.Model) -> Tokenizer | None:
    """The tokenizer in the preprocessor of a task, or `None` for a model that has no such step."""
    if not hasattr(model, "preprocess_samples") or getattr(model, "preprocessor", None) is None:
        return None
    tok = getattr(model.preprocessor, "tokenizer", model.preprocessor)
    if not isinstance(tok, Tokenizer):
        raise ValueError(
            f"The task's preprocessor holds a {type(tok).__name__}, which cannot be exported. Set "
            "task.preprocessor.tokenizer = kt.from_pretrained(..., add_special_tokens=False), or "
            "export kt.with_text_input(task, tok)."
        )
    return tok


def task_inputs(model: keras.Model) -> Any:
    is_seq2seq = any(tensor.name == "encoder_token_ids" for tensor in model.inputs)
    names = ("encoder_text", "decoder_text") if is_seq2seq else ("text",)
    texts = {name: keras.KerasTensor((None,), "string", name=name) for name in names}
    return texts if is_seq2seq else texts["text"]


def preprocess(model: keras.Model, texts: Any) -> Any:
    """The ids and masks that `predict` would feed the model."""
    if not model.preprocessor.built:
        model.preprocessor.build(None)
    with _cutting_with_core_ops(getattr(model.preprocessor, "packer", None)):
        return keras.utils.unpack_x_y_sample_weight(model.preprocess_samples(texts))[0]


@contextmanager
def _cutting_with_core_ops(packer: Any) -> Iterator[None]:
    """TF Serving 2.18 and 2.19 lack the op of the default rule. On one text, both rules agree."""
    if getattr(packer, "truncate", None) != "round_robin":
        yield
        return
    packer.truncate = "waterfall"
    try:
        yield
    finally:
        packer.truncate = "round_robin"
