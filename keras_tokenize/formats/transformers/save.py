"""Writing files that `from_pretrained` and `transformers.AutoTokenizer` both load."""

import json
import os
import uuid
from dataclasses import asdict
from pathlib import Path
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import naming
from keras_tokenize.formats import files, tokenizer_json
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.tokenizer_json.scores import spell_score
from keras_tokenize.formats.transformers.configs import KEYS_OF_ROLE, OWN_ROLES_KEY
from keras_tokenize.formats.transformers.from_class import SENTENCEPIECE_PATTERNS
from keras_tokenize.formats.transformers.tokenizer_classes import CLASSES, choose_class

# Settings of a config that is replaced which have no bearing on the ids.
_KEPT_SETTINGS = ("chat_template", "model_input_names", "model_max_length", "processor_class")


def save_pretrained(tokenizer: spec.TokenizerSpec, folder: files.FilePath) -> None:
    """Writes `tokenizer_config.json`, and `tokenizer.json` or else `tokenizer.model`."""
    if files.is_remote(folder):
        raise ValueError(f"{folder}: only local folders are written. Save, then copy the folder.")
    target = Path(folder).expanduser()
    target.mkdir(parents=True, exist_ok=True)
    config = _kept_settings(target) | _shared_settings(tokenizer)
    if tokenizer.sentencepiece_proto is None:
        # A model's own class would rebuild the pipeline; this one takes the file as it is.
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
        _write(target / "tokenizer.json", _tokenizer_json(tokenizer).encode())
    else:
        config |= _sentencepiece_settings(tokenizer)
        _check_class_is_honored(target, config["tokenizer_class"])
        _write(target / "tokenizer.model", tokenizer.sentencepiece_proto)
        _set_aside(target / "tokenizer.json")
    _write(target / "tokenizer_config.json", json.dumps(config, indent=2).encode() + b"\n")


def _check_class_is_honored(target: Path, class_name: str) -> None:
    with naming(str(target / "config.json")):
        model = Fields(Folder.at(str(target)).json("config.json"))
        if choose_class(class_name, model.get("model_type", str, None)) != CLASSES[class_name]:
            reason = "it would convert the model and change the ids. Save to another folder."
            raise model.refusal("model_type", reason)


def _kept_settings(target: Path) -> dict[str, Any]:
    try:
        earlier = Folder.at(str(target)).json("tokenizer_config.json")
    except ValueError:
        return {}
    return {key: earlier[key] for key in _KEPT_SETTINGS if type(earlier) is dict and key in earlier}


def _shared_settings(tokenizer: spec.TokenizerSpec) -> dict[str, Any]:
    is_sentencepiece = tokenizer.sentencepiece_proto is not None
    added = {} if is_sentencepiece else {t.id: asdict(t) for t in tokenizer.added_tokens}
    for fields in added.values():
        del fields["id"]
    settings: dict[str, Any] = {
        # With this key, an earlier special_tokens_map.json or added_tokens.json is not read.
        "added_tokens_decoder": added,
        "clean_up_tokenization_spaces": False,
        "padding_side": tokenizer.roles.padding_side,
        OWN_ROLES_KEY: {},
    }
    for role, keys in KEYS_OF_ROLE.items():
        index = getattr(tokenizer.roles, role)
        token = None if index is None else tokenizer.tokens[index]
        # `transformers` makes any token that is named here special, which would change the ids.
        if token and (is_sentencepiece or added.get(index, {}).get("special")):
            settings |= {f"{key}_token": token for key in keys}
        else:
            settings[OWN_ROLES_KEY][role] = token
    return settings


def _sentencepiece_settings(tokenizer: spec.TokenizerSpec) -> dict[str, Any]:
    """With these, `transformers` hands the whole text to `sentencepiece`."""
    is_token = [False]
    for stage in tokenizer.post_processors:
        if isinstance(stage, spec.TemplateProcessing):
            is_token = [isinstance(part, spec.TemplateToken) for part in stage.single]
    patterns = {ends: pattern for pattern, ends in SENTENCEPIECE_PATTERNS.items()}
    return {
        "tokenizer_class": "SentencePieceBackend",
        "legacy": True,
        "split_special_tokens": True,
        "special_tokens_pattern": patterns[is_token[0], is_token[-1]],
    }


def _tokenizer_json(tokenizer: spec.TokenizerSpec) -> str:
    document, model = tokenizer_json.dump(tokenizer), tokenizer.model
    if not isinstance(model, spec.Unigram):
        return json.dumps(document, ensure_ascii=False) + "\n"
    # `json` cannot be told how to spell a number, so the vocabulary is appended to the model.
    del document["model"]["vocab"]
    entries = ",\n".join(
        f"[{json.dumps(piece, ensure_ascii=False)}, {spell_score(score)}]"
        for piece, score in zip(model.pieces, model.scores, strict=True)
    )
    opening = json.dumps(document, ensure_ascii=False).removesuffix("}}")
    return f'{opening}, "vocab": [\n{entries}\n]}}}}\n'


def _write(path: Path, data: bytes) -> None:
    """Replaces the file in one step, and never writes through a link into the Hub's cache."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _set_aside(path: Path) -> None:
    """Renames an earlier file that would be loaded in place of the new ones."""
    aside = path
    while aside.exists():
        aside = aside.with_name(f"{aside.name}.old")
    if aside != path:
        path.rename(aside)
