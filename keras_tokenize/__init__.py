"""Keras 3 layers that tokenize inside the TensorFlow graph."""

import importlib
from typing import Any

# Imported on first use, so that the command line starts without TensorFlow.
_HOMES = {
    "BytePairTokenizer": "layers.sources",
    "Detokenizer": "layers.detokenizer",
    "MaskedEmbedding": "layers.embedding",
    "ModelInputs": "layers.model_inputs",
    "SentencePieceTokenizer": "layers.sources",
    "Tokenizer": "layers.tokenizer",
    "WordPieceTokenizer": "layers.sources",
    "build_sentencepiece_proto": "tables.byte_pair_proto",
    "export": "serving.export",
    "from_pretrained": "layers.sources",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
