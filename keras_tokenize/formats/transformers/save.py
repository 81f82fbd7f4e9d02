"""Writing files that `from_pretrained` and `transformers.AutoTokenizer` both load."""

import json
import os
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import naming, shown
from keras_tokenize.formats import files, tokenizer_json
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.folders import CHAT_TEMPLATE, FURTHER_CHAT_TEMPLATES, Folder
from keras_tokenize.formats.new_tokens import tokens_beside_model
from keras_tokenize.formats.tokenizer_json.scores import spell_score
from keras_tokenize.formats.transformers.configs import (
    KEYS_OF_ROLE,
    OWN_ROLES_KEY,
    UNFINISHED,
    chat_template_files,
)
from keras_tokenize.formats.transformers.from_class import SENTENCEPIECE_PATTERNS, UNMATCHED_KEY
from keras_tokenize.formats.transformers.options import (
    CARRIED,
    NAMED_TOKENS_KEY,
    OWN_KEYWORDS_KEY,
    SIDE_KEY,
    chat_templates,
)
from keras_tokenize.formats.transformers.tokenizer_classes import SENTENCEPIECE, choose_class
from keras_tokenize.formats.transformers.vocab_classes import QWEN_PATTERN

_CONFIG = "tokenizer_config.json"
_TAKEN_FOR_ANY_VOCABULARY = ("tekken.json", "tiktoken.model", "tokenizer.model")
_TOKEN_FIELDS = ("content", *tokenizer_json.TOKEN_FLAGS)


def save_pretrained(tokenizer: spec.TokenizerSpec, folder: files.FilePath) -> None:
    """Writes `tokenizer_config.json`, and `tokenizer.json` or else the source's own files."""
    if files.is_remote(folder):
        raise ValueError(f"{folder}: only local folders are written. Save, then copy the folder.")
    for alias in tokenizer.aliases:
        raise ValueError(
            f"{folder}: {shown(alias.content)} shares its id with another special token, which a "
            "tokenizer.json cannot hold. Build a TiktokenTokenizer without it, or save a model."
        )
    target = Path(folder).expanduser()
    target.mkdir(parents=True, exist_ok=True)
    config = _kept_settings(target) | _shared_settings(tokenizer)
    if tokenizer.python_class is not None:
        config = _class_settings(tokenizer, tokenizer.python_class, config)
        written = dict(tokenizer.python_class.files)
    elif tokenizer.sentencepiece_proto is None:
        config |= _generic_settings(tokenizer)
        written = {"tokenizer.json": _tokenizer_json(tokenizer).encode()}
    else:
        config |= _sentencepiece_settings(tokenizer)
        written = {"tokenizer.model": tokenizer.sentencepiece_proto}
    outdated = [] if "tokenizer.json" in written else ["tokenizer.json"]
    _check_vocabulary_is_found(target, written)
    _check_class_is_honored(target, config["tokenizer_class"], tokenizer)
    template = tokenizer.options.carried.get("chat_template")
    if template and template != chat_templates(Fields(chat_template_files(Folder.at(str(target))))):
        outdated += [CHAT_TEMPLATE, FURTHER_CHAT_TEMPLATES]
        if isinstance(template, str):
            # A processor of `transformers` looks for its template in this file alone.
            written[CHAT_TEMPLATE] = template.encode()
    # Several files cannot be replaced in one step, and a new one beside an old one could load with
    # other ids. So the config says that the folder is unfinished until all are in place.
    unfinished = config | {"padding_side": UNFINISHED}
    with ExitStack() as drafts:
        mark_unfinished, *replacements = (
            drafts.enter_context(_draft(target / name, contents))
            for name, contents in [
                (_CONFIG, _config_json(unfinished)),
                *written.items(),
                (_CONFIG, _config_json(config)),
            ]
        )
        mark_unfinished()
        for earlier in outdated:
            _set_aside(target / earlier)
        for put_in_place in replacements:
            put_in_place()


def _check_vocabulary_is_found(target: Path, written: Collection[str]) -> None:
    """A new ending would not hide these files, since release 5 looks for the start of a name."""
    for name in _TAKEN_FOR_ANY_VOCABULARY if "tokenizer.json" not in written else ():
        if name not in written and (target / name).exists():
            raise ValueError(
                f"{target / name}: transformers would read this file in place of the new "
                "vocabulary. Remove it, or save to another folder."
            )


def _check_class_is_honored(target: Path, class_name: str, tokenizer: spec.TokenizerSpec) -> None:
    """For some model types, release 5 builds a pipeline of its own whatever the class says."""
    with naming(str(target / "config.json")):
        model = Fields(Folder.at(str(target)).json("config.json"))
        taken = choose_class(class_name, model.get("model_type", str, None))
        is_qwen = (
            spec.Split(spec.Pattern(QWEN_PATTERN, True), "Isolated") in tokenizer.pre_tokenizers
        )
        if (
            taken
            and taken.name == "Qwen2"
            and not is_qwen
            or (tokenizer.matches_in_python and taken != choose_class(class_name, None))
        ):
            reason = (
                "transformers would rebuild the tokenizer with other ids. Save to another folder."
            )
            raise model.refusal("model_type", reason)


def _kept_settings(target: Path) -> dict[str, Any]:
    """What an earlier config says about the model stays, unless the tokenizer says it too."""
    try:
        earlier = Folder.at(str(target)).json(_CONFIG)
    except ValueError:
        return {}
    keys = (*CARRIED, "model_max_length")
    return {key: earlier[key] for key in keys if type(earlier) is dict and key in earlier}


def _shared_settings(tokenizer: spec.TokenizerSpec) -> dict[str, Any]:
    is_sentencepiece = tokenizer.sentencepiece_proto is not None
    listed = tokens_beside_model(tokenizer) if is_sentencepiece else tokenizer.added_tokens
    added = _by_id(listed)
    carried = tokenizer.options.carried
    settings: dict[str, Any] = {
        # With this key, an earlier special_tokens_map.json or added_tokens.json is not read.
        "added_tokens_decoder": added,
        "clean_up_tokenization_spaces": False,
        "padding_side": tokenizer.roles.padding_side,
        "truncation_side": tokenizer.options.truncation_side,
        OWN_ROLES_KEY: {},
        **{
            key: carried[key]
            for key in (*CARRIED, "extra_special_tokens", OWN_KEYWORDS_KEY, SIDE_KEY)
            if carried.get(key)
        },
    }
    if tokenizer.options.model_max_length is not None:
        settings["model_max_length"] = tokenizer.options.model_max_length

    def can_name(token: str | None) -> bool:
        """`transformers` makes any token that is named special, which would change the ids."""
        matches_nothing = is_sentencepiece and not added
        entry = added.get(tokenizer.vocab.get(token or ""), {})
        return matches_nothing or entry.get("special", False)

    # A chat template reads these names, so they stay as they were. Only padding is set anew.
    named = {key: text for key, text in carried.get(NAMED_TOKENS_KEY, {}).items() if can_name(text)}
    settings |= named
    for role, keys in KEYS_OF_ROLE.items():
        index = getattr(tokenizer.roles, role)
        token = None if index is None else tokenizer.tokens[index]
        if token and can_name(token) and (role == "pad" or NAMED_TOKENS_KEY not in carried):
            settings |= {f"{key}_token": token for key in keys}
        else:
            settings[OWN_ROLES_KEY][role] = token
    return settings


def _generic_settings(tokenizer: spec.TokenizerSpec) -> dict[str, Any]:
    """A model's own class would rebuild the pipeline. This one takes the file as it is."""
    settings = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "split_special_tokens": tokenizer.options.split_special_tokens,
    }
    match tokenizer.pre_tokenizers:
        case (spec.ByteLevel(add_prefix_space=True),):
            settings["add_prefix_space"] = True  # Or release 4 would turn it off.
    return settings


def _sentencepiece_settings(tokenizer: spec.TokenizerSpec) -> dict[str, Any]:
    """With these, `transformers` hands all but the added tokens to `sentencepiece`."""
    template = spec.single_template(tokenizer.post_processors)
    ends = {"bos_token": template[0], "eos_token": template[-1]}
    named = {key: tokenizer.tokens[index] for key, index in ends.items() if index is not None}
    added = {token.content: token.special for token in tokens_beside_model(tokenizer)}
    patterns = {ends: pattern for pattern, ends in SENTENCEPIECE_PATTERNS.items()}
    settings = {
        "tokenizer_class": SENTENCEPIECE,
        "legacy": True,
        "split_special_tokens": not added,
        "special_tokens_pattern": patterns["bos_token" in named, "eos_token" in named],
    }
    if not added:
        return settings
    return settings | {
        **named,
        "extra_special_tokens": [content for content, is_special in added.items() if is_special],
        UNMATCHED_KEY: [content for content in named.values() if content not in added],
    }


def _class_settings(
    tokenizer: spec.TokenizerSpec, origin: spec.PythonClass, shared: dict[str, Any]
) -> dict[str, Any]:
    """A class that runs in Python keeps its own names for its tokens, but for a new pad token."""
    settings = {key: value for key, value in shared.items() if not key.endswith("_token")}
    settings.pop("extra_special_tokens", None)
    settings |= origin.settings
    specials = [token.content for token in origin.added_tokens if token.special]
    pad = None if tokenizer.roles.pad is None else tokenizer.tokens[tokenizer.roles.pad]
    if pad != settings.get("pad_token"):
        # The pad token is ByT5's first entry, and wav2vec2's blank.
        if pad not in specials or origin.name in ("ByT5", "Wav2Vec2CTC"):
            raise ValueError(
                f"{origin.name}Tokenizer would give other results with the pad_token {shown(pad)}. "
                "Save a layer that was built without pad_token."
            )
        settings["pad_token"] = pad
    named = [value for key, value in settings.items() if key.endswith("_token")]
    return settings | {
        "tokenizer_class": f"{origin.name}Tokenizer",
        "added_tokens_decoder": _by_id(origin.added_tokens),
        "additional_special_tokens": [token for token in specials if token not in named],
        **({"extra_ids": 0} if origin.name == "ByT5" else {}),
    }


def _by_id(tokens: Iterable[spec.AddedToken]) -> dict[int | None, Any]:
    return {token.id: {key: getattr(token, key) for key in _TOKEN_FIELDS} for token in tokens}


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


def _config_json(config: dict[str, Any]) -> bytes:
    return json.dumps(config, indent=2).encode() + b"\n"


@contextmanager
def _draft(path: Path, data: bytes) -> Iterator[Callable[[], None]]:
    """Writes `data` beside `path`, and yields the function that puts it there in one step.

    Renaming also never writes through a link into the Hub's cache.
    """
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_bytes(data)
        yield lambda: os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _set_aside(path: Path) -> None:
    """Renames an earlier file that would be loaded in place of the new ones."""
    aside = path
    while aside.exists():
        aside = aside.with_name(f"{aside.name}.old")
    if aside != path:
        path.rename(aside)
