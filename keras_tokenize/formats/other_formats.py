"""Files that people take for a tokenizer's: what each one is, and what to do with it."""

import codecs
import re
from typing import Any

FIRST_BYTES = 64
GGUF = (
    "this is a model in llama.cpp's GGUF format, which is not read. Pass the Hub id or the folder "
    "of the model that it was converted from."
)
_PICKLE = (
    "this is a Python pickle, which could run code and is not read. If you trust it, unpickle it "
    "and pass the object, if that is a tokenizer of transformers, tokenizers or sentencepiece."
)
_BY_FIRST_BYTES = {
    rb"GGUF[\x00-\x03]\x00\x00": GGUF,
    rb"\x80[\x02-\x05]": _PICKLE,
    rb"\x1f\x8b": "this file is compressed with gzip. Unpack it first.",
    rb"PK\x03\x04": "this is a zip archive. Open a .keras model with keras.saving.load_model, and "
    "unpack any other archive first.",
    rb"(?i)\s*<!doctype html>\s*<": "this is a web page, and not a SentencePiece model or any "
    "other tokenizer's file. Download the raw file, or pass the model's Hub id.",
}
_KERAS_LEGACY = (
    "this is the JSON of Keras's legacy text Tokenizer, which runs in Python. To keep its ids, "
    "load it with tf.keras.preprocessing.text.tokenizer_from_json. To tokenize in the graph, "
    "train a WordPieceTokenizer(lowercase=True) with adapt, and then train the model again."
)
_UNKNOWN_JSON = (
    'this JSON has no "model" object, so it is not a tokenizer.json. If it is one of a '
    "tokenizer's configs, pass its folder."
)


def refuse_by_first_bytes(data: bytes, name: str) -> None:
    for pattern, description in _BY_FIRST_BYTES.items():
        if re.match(pattern, data[:FIRST_BYTES].removeprefix(codecs.BOM_UTF8)):
            raise ValueError(f"{name}: {description}")


def describe_json(document: Any) -> str:
    """For a JSON file that holds neither a tokenizer's stages nor a plain vocabulary."""
    if isinstance(document, str):
        # The usual recipe passes the text of Keras's `to_json` through `json.dump` again.
        return _KERAS_LEGACY if '"word_index"' in document else _UNKNOWN_JSON
    if not isinstance(document, dict):
        return _UNKNOWN_JSON
    if isinstance(config := document.get("config"), dict) and "word_index" in config:
        return _KERAS_LEGACY
    if str(document.get("module")).startswith(("keras_hub", "keras_nlp")):
        return (
            "this is the config of a KerasHub preset, which holds no vocabulary. Pass the preset's "
            "files under assets/tokenizer to BytePairTokenizer, SentencePieceTokenizer or "
            "WordPieceTokenizer."
        )
    return _UNKNOWN_JSON
