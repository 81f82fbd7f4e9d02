"""Refuses the settings that go wrong without a word inside a KerasHub preprocessor.

A preprocessor calls its tokenizer like any other code does, so the layer can only look at who is
calling. It uses that to raise an error, and never to change a result.
"""

import inspect
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keras_tokenize.layers.tokenizer import Tokenizer

# Frames of these packages stand between a traced function and what it calls.
_BETWEEN = ("keras_tokenize.", "tensorflow.python.autograph.")


def check_caller(tok: "Tokenizer") -> None:
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith(_BETWEEN):
        frame = frame.f_back
    if not (frame and frame.f_globals.get("__name__", "").startswith("keras_hub.src.models.")):
        return
    remedies = {}
    if tok.pipeline.templates.added_count(is_pair=False):
        remedies["add_special_tokens=False"] = "it adds the start and end tokens itself"
    if tok.sequence_length is not None:
        remedies["sequence_length=None"] = "it cuts and pads to its own sequence_length"
    if "generate" in frame.f_code.co_name and tok.pad_token_id == tok.end_token_id:
        other = next(t for i, t in enumerate(tok.spec.tokens) if t and i != tok.end_token_id)
        remedies[f"pad_token={other!r}"] = (
            "its sampler takes an end token in the padding for a finished text, and stops at once"
        )
    if remedies:
        raise ValueError(
            f"For a KerasHub preprocessor, build the tokenizer with {' and '.join(remedies)}: "
            f"{'; '.join(remedies.values())}."
        )
