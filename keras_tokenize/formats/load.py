"""From anything that `from_pretrained` takes to a spec."""

import codecs
import os
import re
from dataclasses import replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import naming
from keras_tokenize.formats import files, folders, tokenizer_json
from keras_tokenize.formats.roles import with_roles
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tokenizer_json.scores import read_score
from keras_tokenize.formats.transformers.configs import KEYS_OF_ROLE, Configs
from keras_tokenize.formats.transformers.from_class import load_by_class, refuse_splitting

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(?<!\.json)(?<!\.model)(?<!\.txt)", re.ASCII)
_JSON_START = re.compile(rb"\s*[{\[]\s*(?:[\"{}\[\]\d]|\Z)")
_PROTO_START = b"\n"  # The tag of a model's first piece.


@files.without_collecting()
def load(source: Any, revision: str | None = None) -> spec.TokenizerSpec:
    """Reads a Hub id, a folder, a file, or a `tokenizers` or `transformers` object.

    Raises:
        ValueError: If a file is broken or cannot be run exactly.
        OSError: If there is no such file, folder or repository.
    """
    if isinstance(source, str) and _HUB_ID.fullmatch(source) and not os.path.exists(source):
        return _load_folder(folders.from_hub(source, revision))
    if revision is not None:
        raise ValueError("`revision` selects a version on the Hub. Leave it out for this source.")
    if not isinstance(source, str | os.PathLike):
        return _load_object(source)
    path = os.path.expanduser(source)
    return _load_folder(folders.Folder.at(path)) if folders.is_folder(path) else _load_file(path)


def _load_folder(folder: folders.Folder) -> spec.TokenizerSpec:
    configs = Configs(folder)
    if "tokenizer.json" not in folder.names:
        return load_by_class(folder, configs)
    path = folder.path("tokenizer.json")
    return configs.give_roles(_parse_json(files.read_bytes(path), path))


def _load_file(path: str) -> spec.TokenizerSpec:
    data = files.read_bytes(path)
    if _JSON_START.match(data.removeprefix(codecs.BOM_UTF8)):
        return _parse_json(data, path)
    if data.startswith(_PROTO_START):
        return sentencepiece_spec(data, source=path)
    raise ValueError(
        f"{path}: this is neither a tokenizer.json in UTF-8 nor a SentencePiece model. For a "
        "vocab.txt or merges.txt, pass its folder, or use WordPieceTokenizer or BytePairTokenizer."
    )


def _parse_json(data: bytes, path: str) -> spec.TokenizerSpec:
    document = files.parse_json(data, path, parse_float=read_score)
    if not isinstance(document, dict) or not isinstance(document.get("model"), dict):
        raise ValueError(
            f'{path}: this JSON has no "model" object, so it is not a tokenizer.json. For a config '
            "or a vocab.json, pass its folder, or use BytePairTokenizer(vocab, merges)."
        )
    return tokenizer_json.parse(document, path)


def _load_object(source: Any) -> spec.TokenizerSpec:
    name = type(source).__name__
    if hasattr(source, "serialized_model_proto"):
        return sentencepiece_spec(source.serialized_model_proto(), source=name)
    backend = getattr(source, "backend_tokenizer", source)
    if not hasattr(backend, "to_str"):
        raise ValueError(
            f"Cannot load a {name}. Pass a Hub id, a folder, a file, a tokenizers.Tokenizer, "
            "or a transformers tokenizer that is backed by one."
        )
    with naming(name):
        refuse_splitting(getattr(source, "split_special_tokens", False))
        refuse_splitting(getattr(backend, "encode_special_tokens", False))
    try:
        text = backend.to_str()
    except Exception as error:  # `tokenizers` raises nothing narrower.
        raise ValueError(f"{name}: {error}. A stage written in Python cannot be run.") from None
    # The object writes its scores exactly, so they are read exactly.
    tokenizer = tokenizer_json.parse(files.parse_json(text, name), name)
    if backend is source:
        return tokenizer
    named = {}
    for role, keys in KEYS_OF_ROLE.items():
        tokens = (getattr(source, f"{key}_token") for key in keys)
        named[role] = next((str(token) for token in tokens if token), None)
    return with_roles(replace(tokenizer, roles=spec.Roles()), named, source.padding_side)
