"""The configs beside a tokenizer's files, combined as `transformers` combines them."""

import re
from dataclasses import dataclass, replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming, shown
from keras_tokenize.formats import files, tokenizer_json
from keras_tokenize.formats.fields import Fields, checked_id, typed
from keras_tokenize.formats.folders import CHAT_TEMPLATE, FURTHER_CHAT_TEMPLATES, Folder
from keras_tokenize.formats.roles import ROLES, with_roles
from keras_tokenize.formats.transformers import decoding
from keras_tokenize.formats.transformers.options import SIDE_KEY, TOKEN_KEYS, with_options
from keras_tokenize.formats.transformers.tokenizer_classes import (
    SENTENCEPIECE,
    Release,
    choose_class,
)

KEYS_OF_ROLE = {
    "pad": ("pad",),
    "start": ("bos", "cls"),
    "end": ("eos", "sep"),
    "mask": ("mask",),
    "unk": ("unk",),
}
# Holds the roles that `transformers` must not be told of, since it would match their tokens.
OWN_ROLES_KEY = "keras_tokenize_roles"
# Stands for `padding_side` while a folder is being written. `transformers` refuses it too.
UNFINISHED = "unknown, because saving this folder was interrupted"
_MOST_NUMBERED_TOKENS = 100_000


@dataclass(frozen=True)
class Token:
    """An added token as a config gives it. `is_plain` if it was only a string."""

    content: str
    special: bool = False
    normalized: bool | None = None
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    is_plain: bool = False

    def added(self) -> spec.AddedToken:
        normalized = not self.special if self.normalized is None else self.normalized
        flags = self.special, normalized, self.lstrip, self.rstrip, self.single_word
        return spec.AddedToken(0, self.content, *flags)


def plain(content: str) -> Token:
    return Token(content, special=True, is_plain=True)


def _token(value: Any, field: str, is_special: bool = False) -> Token:
    if not isinstance(value, dict):
        return plain(typed(value, str, field))
    entry = Fields(value, field)
    return Token(
        entry.get("content", str),
        is_special or entry.get("special", bool, False),
        entry.get("normalized", bool, None),
        *(entry.get(flag, bool, False) for flag in ("lstrip", "rstrip", "single_word")),
    )


def chat_template_files(folder: Folder) -> dict[str, Any]:
    """The `chat_template` setting that files of their own give, which overrules the config's."""
    paths = {"default": folder.path(CHAT_TEMPLATE)} if CHAT_TEMPLATE in folder.names else {}
    if further := folder.subfolder(FURTHER_CHAT_TEMPLATES):
        names = sorted(name for name in further.names if name.endswith(".jinja"))
        paths |= {name.removesuffix(".jinja"): further.path(name) for name in names}
    texts = {
        # `transformers` reads these in text mode, which turns every line end into a newline.
        name: re.sub(r"\r\n?", "\n", files.decode(files.read_bytes(path, may_be_empty=True), path))
        for name, path in paths.items()
    }
    return (
        {"chat_template": texts["default"] if list(texts) == ["default"] else texts}
        if texts
        else {}
    )


class Configs:
    """Reads a folder's configs.

    Attributes:
        settings: `tokenizer_config.json`.
        path: Where that file is, or else the folder, so that a refusal names something that exists.
        is_target: Whether the target side of a translation tokenizer is wanted.
        tokenizer_class: The class in release 5, or `None` if it is not known here.
        shared_defaults: The keys of the `<key>_token`s that have one default in both releases.
        class_field: The name and the value of the field that sets the class, in `class_path`.
        is_before_5: Whether there is a `config.json`, and release 5 did not write it.
        named: The token under each `<key>_token`, or `None` where a config says null.
        added: The added tokens by the ids that the configs state.
        extra: The further special tokens, if the configs settle them.
        additional: Those to take otherwise, unless a SentencePiece model brings its own.
    """

    def __init__(self, folder: Folder, is_target: bool = False) -> None:
        has_settings = "tokenizer_config.json" in folder.names
        self.path = folder.path("tokenizer_config.json") if has_settings else folder.location
        self.is_target = is_target
        self.named: dict[str, Token | None] = {}
        self.added: dict[int, Token] = {}
        self.extra: list[Token] | None = None
        self.additional: list[Token] = []
        with naming(folder.path("config.json")):
            model = Fields(folder.json("config.json"))
            self.model_type = model.get("model_type", str, None)
            self.declared_class = model.get("tokenizer_class", str, None)
            version = model.get("transformers_version", str, "4")
            self.is_before_5 = bool(model.values) and version[:1] <= "4"
        with naming(self.path):
            self.settings = Fields(folder.json("tokenizer_config.json"))
            self.settings.values |= chat_template_files(folder)
            self._read_settings(self.settings)
        if "added_tokens_decoder" not in self.settings.values:
            with naming(folder.path("special_tokens_map.json")):
                self._read_tokens(Fields(folder.json("special_tokens_map.json")), is_special=True)
            with naming(folder.path("added_tokens.json")):
                self._read_added_tokens(Fields(folder.json("added_tokens.json")))
        if self.declared_class == SENTENCEPIECE and OWN_ROLES_KEY in self.settings.values:
            # Each release overrules the class for more model types. A saved layer keeps its ids.
            self.model_type = None
        self.tokenizer_class = choose_class(self.declared_class, self.model_type)
        self._classes = {
            "4": choose_class(self.declared_class, self.model_type, "4"),
            "5": self.tokenizer_class,
        }
        in_4, in_5 = (entry.tokens if entry else {} for entry in self._classes.values())
        self.shared_defaults = [key for key in in_5 if in_4.get(key) == in_5[key]]
        self.class_path, self.class_field = self.path, ("tokenizer_class", self.declared_class)
        if not self.settings.has("tokenizer_class") and (self.declared_class or self.model_type):
            self.class_path = folder.path("config.json")
            self.class_field = (
                self.class_field if self.declared_class else ("model_type", self.model_type)
            )

    def _read_settings(self, settings: Fields) -> None:
        self.declared_class = settings.get("tokenizer_class", str, self.declared_class)
        if settings.values.get("padding_side") == UNFINISHED:
            raise settings.refusal("padding_side", "its files may not fit. Save it again.")
        if self.is_target and settings.values.get(SIDE_KEY) == "source":
            reason = "this folder holds no target side. Pass the model's own folder or Hub id."
            raise settings.refusal(SIDE_KEY, reason)
        if settings.get("init_inputs", list, []):
            raise settings.refusal("init_inputs", "settings without names are not read. Name them.")
        self.padding_side: spec.Side | None = None
        if settings.has("padding_side"):
            self.padding_side = settings.choice("padding_side", ("left", "right"))
        own = Fields(settings.get(OWN_ROLES_KEY, dict, {}), OWN_ROLES_KEY)
        self.own_roles = {role: own.get(role, str, None) for role in ROLES if role in own.values}
        self._read_tokens(settings, is_special=False)
        if "additional_special_tokens" in settings.values and not settings.values.get(
            "extra_special_tokens"
        ):
            self.extra = self.additional
        for key, value in settings.get("added_tokens_decoder", dict, {}).items():
            field = f"added_tokens_decoder[{shown(key)}]"
            index = int(key) if key.isdecimal() and len(key) < 20 else key
            self.added[checked_id(index, f"the id of {field}")] = _token(value, field)

    def _read_tokens(self, config: Fields, is_special: bool) -> None:
        for key, value in config.values.items():
            short_key = key.removesuffix("_token")
            is_standard = key != short_key and short_key in TOKEN_KEYS
            is_token = isinstance(value, str) or (isinstance(value, dict) and "content" in value)
            if is_standard or (key != short_key and is_token):
                field = key if is_standard else shown(key)
                self.named[short_key] = None if value is None else _token(value, field, is_special)
            elif key == "additional_special_tokens":
                self.additional = [_token(v, key, is_special) for v in config.get(key, list, [])]
            elif key == "extra_special_tokens" and isinstance(value, dict):
                self.named |= {
                    name.removesuffix("_token"): _token(value[name], key) for name in value
                }
            elif key == "extra_special_tokens":
                listed = [_token(v, key, is_special) for v in config.get(key, list, [])]
                self.extra = [*(self.extra or ()), *listed]

    def _read_added_tokens(self, config: Fields) -> None:
        standard = map(self.named.get, TOKEN_KEYS)
        specials = {token.content for token in (*standard, *(self.extra or ())) if token}
        for content, index in config.values.items():
            field = f"the id of {shown(typed(content, str, 'a token'))}"
            if checked_id(index, field) in self.added:
                raise Refusal(field, index, "another token has it too. Give each its own.")
            self.added[index] = Token(content, content in specials, content not in specials)

    def either_is(self, names: str) -> bool:
        """Whether either release takes one of these classes, which spaces separate."""
        return any(entry and entry.name in names.split() for entry in self._classes.values())

    def both_are(self, names: str) -> bool:
        return all(entry and entry.name in names.split() for entry in self._classes.values())

    def flag(self, key: str) -> bool | None:
        """A setting that is true or false, or `None` if it is not stated."""
        return self.settings.get(key, bool, None)

    def count(self, key: str, default: int) -> int:
        """A setting that says how many numbered tokens the class adds."""
        if (count := self.settings.id(key, default)) > _MOST_NUMBERED_TOKENS:
            raise self.settings.refusal(key, f"it must be at most {_MOST_NUMBERED_TOKENS}.")
        return count

    def sentinels(self) -> list[str]:
        """The tokens that stand for masked spans in T5."""
        return [f"<extra_id_{number}>" for number in range(self.count("extra_ids", 100))]

    def reserved(self) -> list[str]:
        """The tokens that Pegasus keeps free, before its model's pieces."""
        return [f"<unk_{number}>" for number in range(2, self.count("offset", 103))]

    def languages(self) -> list[str]:
        """The tokens that name the languages of a translation class."""
        return self.tokenizer_class.languages.split() if self.tokenizer_class else []

    def token(self, key: str, release: Release = "5") -> Token | None:
        """The `<key>_token` of the configs, or else of the class."""
        if key in self.named:
            return self.named[key]
        default = entry.tokens.get(key) if (entry := self._classes[release]) else None
        return plain(default) if default else None

    def content(self, key: str) -> str:
        """The text of a `<key>_token` that the pipeline needs."""
        if not (token := self.token(key)) or not token.content:
            raise Refusal(f"{key}_token", None, "this tokenizer needs one. Name it.")
        return token.content

    def restyle(self, key: str, **flags: Any) -> None:
        """Sets the flags of a `<key>_token` that no config gave any."""
        if flags and (token := self.token(key)) and token.is_plain:
            self.named[key] = replace(token, is_plain=False, **flags)

    def take_padding(self, padding: Fields) -> None:
        """The `padding` of a `tokenizer.json` stands in for settings that the configs lack."""
        self.padding_side = self.padding_side or tokenizer_json.direction(padding)
        if "pad" not in self.named and not self.token("pad") and padding.has("pad_token"):
            self.named["pad"] = plain(padding.get("pad_token", str))

    def finish(self, tokenizer: spec.TokenizerSpec) -> spec.TokenizerSpec:
        """Applies the settings that mean the same whichever files the pipeline came from."""
        with naming(self.path):
            # A class that runs in Python keeps its other tokens among its own settings.
            keys = TOKEN_KEYS if tokenizer.python_class else (*TOKEN_KEYS, *self.named)
            tokens = {key: self.token(key) for key in keys}
            named = {k: t.content for k, t in tokens.items() if t and t.content in tokenizer.vocab}
            settings = self.settings.values
            if self.tokenizer_class and self.tokenizer_class.has_token_types:
                # A saved folder has the generic class, which would not give them by itself.
                names = ["input_ids", "token_type_ids", "attention_mask"]
                settings = {"model_input_names": names} | settings
            tokenizer = with_options(self._with_roles(tokenizer), Fields(settings), named)
            if tokenizer.matches_in_python:
                return tokenizer
            cleans_up = self.flag("clean_up_tokenization_spaces") and (
                self.flag(decoding.CLEAN_UP_BPE) or not isinstance(tokenizer.model, spec.BPE)
            )
            return decoding.with_final_steps(tokenizer, self.either_is("CLIP"), bool(cleans_up))

    def _with_roles(self, tokenizer: spec.TokenizerSpec) -> spec.TokenizerSpec:
        named: dict[str, str | None] = dict(self.own_roles)
        for role, keys in KEYS_OF_ROLE.items():
            tokens = [t for key in keys if (t := self.token(key)) and t.content in tokenizer.vocab]
            is_stated = any(self.named.get(key) for key in keys)
            if tokens and (is_stated or role not in named):
                named[role] = tokens[0].content
            elif not is_stated and keys[0] in self.named:
                named.setdefault(role, None)
        class_side = self.tokenizer_class.padding_side if self.tokenizer_class else None
        return with_roles(tokenizer, named, self.padding_side or class_side)
