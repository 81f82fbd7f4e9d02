"""Folders of any other class, which the installed `transformers` converts if it can."""

import fnmatch
import json
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, calling, naming, shown
from keras_tokenize.formats import files, folders
from keras_tokenize.formats.bare_files import refuse_rank_files
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.live_objects import load_object
from keras_tokenize.formats.sentencepiece_model import read_proto
from keras_tokenize.formats.transformers.configs import Configs
from keras_tokenize.formats.transformers.configured_templates import (
    DEFAULT_LANGUAGES,
    language_template,
)
from keras_tokenize.formats.transformers.tokenizer_classes import GENERIC, runs_in_python
from keras_tokenize.formats.vocab_files import read_byte_pair, token_lines

_GENERIC_CLASSES = (GENERIC, "PreTrainedTokenizerFast")
# Settings that a class would open as paths, beside those whose names end in `_file` or `_files`.
_PATH_SETTINGS = ("vocab", "merges", "auto_map")
_JAPANESE_SPLITTERS = {"mecab": "MeCab", "sudachi": "Sudachi", "jumanpp": "Juman++"}
_MEND = (
    "Check that tokenizer_class names a class of the installed release, and that the folder has "
    "all of its files."
)


def load_with_transformers(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """Raises `ValueError` unless `transformers` has a fast tokenizer of its own for the folder."""
    refuse_rank_files(folder)
    if _has_own_code(configs):
        _refuse(
            configs,
            "this tokenizer is Python code that comes with the model, which is never run here. If "
            "you trust it, load it with AutoTokenizer and trust_remote_code=True. Pass that object "
            "if its is_fast is true, and otherwise let it make the ids outside the graph.",
        )
    if runs_in_python(configs.declared_class, configs.model_type):
        refuse_python_class(folder, configs)
    try:
        from transformers import AutoTokenizer
    except ImportError:
        _refuse(
            configs,
            "without a tokenizer.json, only transformers can tell this class's pipeline. Run "
            "`pip install transformers`, and load the folder again.",
        )
    with tempfile.TemporaryDirectory() as scratch, calling(scratch, folder.location):
        _copy_files(folder, configs, Path(scratch))
        try:
            source = AutoTokenizer.from_pretrained(scratch, trust_remote_code=False)
        except Exception as error:  # Its errors share no base class.
            cause = str(error).replace(scratch, folder.location).strip().partition("\n")[0]
            _refuse(configs, f"transformers cannot load the folder ({shown(cause)}). {_MEND}")
    # Release 5 guesses a pipeline for a class that it does not know.
    if type(source).__name__ in _GENERIC_CLASSES:
        _refuse(configs, f"transformers has no such tokenizer. {_MEND}")
    if not source.is_fast:
        refuse_python_class(folder, configs)
    _require_files_of(source, folder)
    if name := next(filter(configs.either_is, DEFAULT_LANGUAGES), None):
        with naming(configs.path):  # This refuses a language that would become the unknown token.
            language_template(name, configs, source.get_vocab())
    with calling(type(source).__name__, folder.location):
        return replace(load_object(source, configs.is_target), source=folder.location)


def refuse_python_class(folder: Folder, configs: Configs) -> NoReturn:
    what = "transformers tokenizes this class with Python code"
    if splitter := _JAPANESE_SPLITTERS.get(str(configs.settings.values.get("word_tokenizer_type"))):
        what = f"this tokenizer finds Japanese words with {splitter}"
    advice = "Make the ids with AutoTokenizer outside the graph, and give those to the model."
    if "tokenizer.json" in folder.names:
        advice += f" {folders.OTHER_IDS}"
    _refuse(configs, f"{what}, which no TensorFlow graph can run. {advice}")


def _refuse(configs: Configs, reason: str) -> NoReturn:
    with naming(configs.class_path):
        raise Refusal(*configs.class_field, reason)


def _has_own_code(configs: Configs) -> bool:
    auto_map = configs.settings.values.get("auto_map")
    return bool(auto_map.get("AutoTokenizer") if isinstance(auto_map, dict) else auto_map)


def _copy_files(folder: Folder, configs: Configs, scratch: Path) -> None:
    """`transformers` gets checked copies, without the settings that name other files."""
    patterns = (*folders.VOCABULARY_FILES, "special_tokens_map.json", "added_tokens.json")
    for name in folder.ending_in(""):
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns):
            (scratch / name).write_bytes(_clean_contents(folder, name))
    (scratch / "tokenizer_config.json").write_bytes(_without_paths(configs.settings.values))
    model = {"model_type": configs.model_type, "tokenizer_class": configs.declared_class}
    if stated := {key: value for key, value in model.items() if value}:
        (scratch / "config.json").write_text(json.dumps(stated))


def _clean_contents(folder: Folder, name: str) -> bytes:
    """Its readers take a byte order mark, blank lines or other line ends as part of the data."""
    data = files.read_bytes(path := folder.path(name))
    if name.endswith((".model", ".spm")):
        read_proto(data, path)
        return data
    if name.endswith(".json"):
        document = files.parse_json(data, path)
        is_config = name == "special_tokens_map.json" and isinstance(document, dict)
        return _without_paths(document) if is_config else json.dumps(document).encode()
    if name == "merges.txt":
        merges = read_byte_pair(folder.require("vocab.json"), path).merges
        lines = ["#version: 0.2", *map(" ".join, merges)]
    else:
        lines = token_lines(files.decode(data, path))
    return "".join(f"{line}\n" for line in lines).encode()


def _without_paths(settings: dict[str, Any]) -> bytes:
    names_path = [k for k in settings if k in _PATH_SETTINGS or k.endswith(("_file", "_files"))]
    return json.dumps({k: settings[k] for k in settings if k not in names_path}).encode()


def _require_files_of(source: Any, folder: Folder) -> None:
    """Without its files, a class of release 5 silently makes a vocabulary of a few tokens."""
    name = source.vocab_files_names.get("vocab_file", "tokenizer.model")
    if name.endswith(".model"):
        folder.require(name, "tokenizer.model")
    else:
        folder.require(name)
        folder.require(source.vocab_files_names.get("merges_file", name))
