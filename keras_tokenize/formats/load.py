"""From anything that `from_pretrained` takes to a spec."""

import codecs
import json
import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import calling
from keras_tokenize.formats import files, folders, tokenizer_json
from keras_tokenize.formats.bare_files import describe_json_file, describe_text_file
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.hub import Repository
from keras_tokenize.formats.live_objects import load_object
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tiktoken.rank_file import refuse_rank_file
from keras_tokenize.formats.tiktoken.tekken import NAMED_CONTROLS, TEKKEN, is_tekken, tekken_spec
from keras_tokenize.formats.tokenizer_json.scores import read_score
from keras_tokenize.formats.transformers import python_classes
from keras_tokenize.formats.transformers.configs import Configs, plain
from keras_tokenize.formats.transformers.from_class import load_by_class
from keras_tokenize.formats.transformers.installed import refuse_python_class
from keras_tokenize.formats.transformers.settings import with_settings
from keras_tokenize.formats.transformers.tokenizer_classes import SENTENCEPIECE, runs_in_python

_HUB_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?(?<!\.json)(?<!\.model)(?<!\.txt)", re.ASCII)
_JSON_START = re.compile(rb'\s*(?:[{\[]\s*(?:["{}\[\]\d]|\Z)|"\{\\")')
_PROTO_START = b"\n"  # The tag of a model's first piece.
# `save_pretrained` of `transformers` may leave these out, above all if they were set later.
_UNSAVED_ATTRIBUTES = (
    "padding_side",
    "special_tokens_pattern",
    "split_special_tokens",
    "truncation_side",
)


@files.without_collecting()
def load(
    source: Any, revision: str | None = None, target: bool = False, **options: Any
) -> spec.TokenizerSpec:
    """Reads a Hub id, a folder, a file, or a `tokenizers` or `transformers` object.

    `target` asks for the target side of a translation tokenizer. `options` are those of `locate`.

    Raises:
        ValueError: If a file is broken or cannot be run exactly.
        OSError: If there is no such file, folder or repository.
    """
    found = locate(source, revision, **options)
    if isinstance(found, folders.Folder):
        tokenizer = load_folder(found, target)
    elif isinstance(found, str):
        if target:
            raise ValueError("`target` needs the tokenizer's whole folder, and not one file.")
        tokenizer = _load_file(found)
    else:
        tokenizer = _load_live(found, target)
    return replace(tokenizer, options=replace(tokenizer.options, is_target=bool(target)))


def _load_live(source: Any, target: bool) -> spec.TokenizerSpec:
    if not (hasattr(source, "save_pretrained") and getattr(source, "is_fast", True) is False):
        return load_object(source, target)
    # An object that runs in Python tells most of what it is only by saving itself.
    with tempfile.TemporaryDirectory() as scratch:
        source.save_pretrained(scratch)
        name, config = type(source).__name__, Path(scratch, "tokenizer_config.json")
        folder = folders.Folder.at(scratch)
        unsaved = {key: getattr(source, key, None) for key in _UNSAVED_ATTRIBUTES}
        config.write_text(json.dumps(folder.json(config.name) | unsaved))
        with calling(scratch, name), calling(str(config), name):
            tokenizer = load_folder(folder, target)
    if not tokenizer.matches_in_python:
        raise ValueError(
            f"{name}: this is a slow tokenizer, whose Python code can give other ids than the fast "
            "one of its class. Load it with use_fast=True, or pass its folder or Hub id."
        )
    return replace(tokenizer, source=name)


def locate(
    source: Any, revision: str | None = None, subfolder: str | None = None, **access: Any
) -> Any:
    """The `Folder` that `source` names, or the path of its file, or else the object itself.

    `access` says how to reach the Hub. As in `transformers`, a local source ignores it.
    """
    if isinstance(source, str) and _HUB_ID.fullmatch(source) and not os.path.exists(source):
        return Repository(source, revision, subfolder, **access).fetch(reads_tokenizer_json)
    if revision is not None:
        raise ValueError("`revision` selects a version on the Hub. Leave it out for this source.")
    if isinstance(source, str | os.PathLike):
        source = os.path.expanduser(source)
        if folders.is_folder(source):
            return folders.Folder.at(source).require_subfolder(subfolder)
    if subfolder:
        raise ValueError("`subfolder` needs a Hub id or an existing folder as the source.")
    return source


def reads_tokenizer_json(folder: folders.Folder, configs: Configs | None = None) -> bool:
    """A class that runs in Python ignores that file."""
    if "tokenizer.json" not in folder.names:
        return False
    taken = (configs or Configs(folder)).tokenizer_class
    return taken is None or taken.name not in python_classes.CLASSES


def load_folder(folder: folders.Folder, target: bool = False) -> spec.TokenizerSpec:
    configs = Configs(folder, target)
    has_own_files = configs.either_is(" ".join([SENTENCEPIECE, *python_classes.CLASSES]))
    if TEKKEN in folder.names and "tokenizer.json" not in folder.names and not has_own_files:
        return _load_tekken_folder(folder, configs)
    if not reads_tokenizer_json(folder, configs):
        return load_by_class(folder, configs)
    if runs_in_python(configs.declared_class, configs.model_type):
        refuse_python_class(folder, configs)
    path = folder.path("tokenizer.json")
    document = _checked(files.parse_json(files.read_bytes(path), path, read_score), path)
    tokenizer = tokenizer_json.parse(document, path)
    if folder.names.isdisjoint(folders.CONFIGS):
        return configs.finish(tokenizer)
    if document.get("padding"):
        configs.take_padding(Fields(document["padding"]))
    return configs.finish(with_settings(tokenizer, configs))


def _load_tekken_folder(folder: folders.Folder, configs: Configs) -> spec.TokenizerSpec:
    tokenizer = _load_file(folder.path(TEKKEN))
    if "tokenizer_config.json" in folder.names:
        return configs.finish(with_settings(tokenizer, configs))
    # Mistral's own layout is read by `mistral-common`, which finds no control token in a text.
    configs.settings.values["split_special_tokens"] = True
    configs.named = {key: plain(token) for key, token in NAMED_CONTROLS.items()} | configs.named
    return configs.finish(tokenizer)


def _load_file(path: str) -> spec.TokenizerSpec:
    data = files.read_bytes(path)
    if _JSON_START.match(data.removeprefix(codecs.BOM_UTF8)):
        document = files.parse_json(data, path, parse_float=read_score)
        if is_tekken(document):
            return tekken_spec(document, path)
        return tokenizer_json.parse(_checked(document, path), path)
    if data.startswith(_PROTO_START):
        return sentencepiece_spec(data, source=path)
    refuse_rank_file(data, path)
    raise ValueError(f"{path}: {describe_text_file(data)}")


def _checked(document: Any, path: str) -> dict[str, Any]:
    if not isinstance(document, dict) or not isinstance(document.get("model"), dict):
        raise ValueError(f"{path}: {describe_json_file(document)}")
    return document
