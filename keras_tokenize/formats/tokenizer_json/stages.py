"""The normalizers, pre-tokenizers, post-processors and decoders of a `tokenizer.json`."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any, get_args

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, shown
from keras_tokenize.formats.fields import REQUIRED, Fields, checked_id

MAX_STAGES = 64
MAX_TEMPLATE_TOKENS = 1024

_Readers = Mapping[str, Callable[[Fields], Any]]
_Template = tuple[spec.TemplateSequence | spec.TemplateToken, ...]


def _pattern(stage: Fields) -> spec.Pattern:
    pattern = stage.child("pattern")
    if list(pattern.values) not in (["String"], ["Regex"]):
        raise stage.refusal("pattern", 'it must have one key, "String" or "Regex".')
    (kind,) = pattern.values
    return spec.Pattern(pattern.get(kind, str), is_regex=kind == "Regex")


def _behavior(stage: Fields, default: Any = REQUIRED) -> spec.Behavior:
    return stage.choice("behavior", get_args(spec.Behavior), default)


def _replace(stage: Fields) -> spec.Replace:
    return spec.Replace(_pattern(stage), stage.get("content", str))


def _precompiled(stage: Fields) -> spec.Precompiled:
    encoded = stage.get("precompiled_charsmap", str)
    try:
        return spec.Precompiled(base64.b64decode(encoded, validate=True))
    except ValueError:
        raise stage.refusal("precompiled_charsmap", "it must be base64.") from None


def _byte_level(stage: Fields) -> spec.ByteLevel:
    return spec.ByteLevel(
        stage.get("add_prefix_space", bool),
        stage.get("trim_offsets", bool),
        stage.get("use_regex", bool, True),
    )


def _metaspace(stage: Fields) -> spec.Metaspace:
    prepends = stage.get("add_prefix_space", bool, True)
    default = "always" if prepends else "never"
    scheme = stage.choice("prepend_scheme", ("always", "first", "never"), default)
    if not prepends and scheme != "never":
        raise stage.refusal("add_prefix_space", "it contradicts prepend_scheme. Remove one.")
    return spec.Metaspace(stage.character("replacement"), scheme, stage.get("split", bool, True))


def _fixed_length(stage: Fields) -> spec.FixedLength:
    if not (length := stage.id("length", spec.FixedLength.length)):
        raise stage.refusal("length", "it must be at least 1.")
    return spec.FixedLength(length)


def _cls_and_sep(stage: Fields) -> spec.BertProcessing | spec.RobertaProcessing:
    ids = []
    for key in ("cls", "sep"):
        if len(pair := stage.get(key, list)) != 2:
            raise stage.refusal(key, "it must be a token and its id.")
        ids.append(checked_id(pair[1], f"{stage.name(key)}[1]"))
    # `tokenizers` tells the two apart by their fields, whatever their type says.
    if stage.has("trim_offsets") and stage.has("add_prefix_space"):
        flags = stage.get("trim_offsets", bool), stage.get("add_prefix_space", bool)
        return spec.RobertaProcessing(ids[0], ids[1], *flags)
    return spec.BertProcessing(*ids)


def _template(stage: Fields, key: str, sequences: tuple[str, ...]) -> _Template:
    specials = stage.child("special_tokens")
    parts: list[spec.TemplateSequence | spec.TemplateToken] = []
    for item in stage.children(key):
        if item.has("Sequence"):
            part = item.child("Sequence")
            parts.append(spec.TemplateSequence(part.choice("id", sequences), part.id("type_id")))
            continue
        part = item.child("SpecialToken")
        if not specials.has(name := part.get("id", str)):
            raise part.refusal("id", f"it is not in {specials.path}. Add it there.")
        entry = Fields(specials.values[name], f"{specials.path}[{shown(name)}]")
        for index in entry.get("ids", list):
            parts.append(
                spec.TemplateToken(checked_id(index, entry.name("ids")), part.id("type_id"))
            )
            if len(parts) > MAX_TEMPLATE_TOKENS:
                raise stage.refusal(key, f"it adds more than {MAX_TEMPLATE_TOKENS} tokens.")
    if sum(isinstance(part, spec.TemplateSequence) for part in parts) > MAX_STAGES:
        raise stage.refusal(key, f"it repeats the text more than {MAX_STAGES} times.")
    return tuple(parts)


_NORMALIZERS: _Readers = {
    **dict.fromkeys(("NFC", "NFD", "NFKC", "NFKD"), lambda s: spec.UnicodeForm(s.values["type"])),
    "Lowercase": lambda s: spec.Lowercase(),
    "StripAccents": lambda s: spec.StripAccents(),
    "Strip": lambda s: spec.Strip(s.get("strip_left", bool), s.get("strip_right", bool)),
    "Replace": _replace,
    "Prepend": lambda s: spec.Prepend(s.get("prepend", str)),
    "BertNormalizer": lambda s: spec.BertNormalizer(
        s.get("clean_text", bool),
        s.get("handle_chinese_chars", bool),
        s.get("strip_accents", bool, None),
        s.get("lowercase", bool),
    ),
    "Nmt": lambda s: spec.Nmt(),
    "ByteLevel": lambda s: spec.ByteLevelNormalizer(),
    "Precompiled": _precompiled,
}
_PRE_TOKENIZERS: _Readers = {
    "ByteLevel": _byte_level,
    "Metaspace": _metaspace,
    "BertPreTokenizer": lambda s: spec.BertPreTokenizer(),
    "Whitespace": lambda s: spec.Whitespace(),
    "WhitespaceSplit": lambda s: spec.WhitespaceSplit(),
    "Digits": lambda s: spec.Digits(s.get("individual_digits", bool)),
    "Punctuation": lambda s: spec.Punctuation(_behavior(s, "Isolated")),
    "CharDelimiterSplit": lambda s: spec.CharDelimiterSplit(s.character("delimiter")),
    "UnicodeScripts": lambda s: spec.UnicodeScripts(),
    "FixedLength": _fixed_length,
    "Split": lambda s: spec.Split(_pattern(s), _behavior(s), s.get("invert", bool)),
}
_POST_PROCESSORS: _Readers = {
    "TemplateProcessing": lambda s: spec.TemplateProcessing(
        _template(s, "single", ("A",)), _template(s, "pair", ("A", "B"))
    ),
    "BertProcessing": _cls_and_sep,
    "RobertaProcessing": _cls_and_sep,
    "ByteLevel": _byte_level,
}
_DECODERS: _Readers = {
    "ByteLevel": _byte_level,
    "Metaspace": _metaspace,
    "Replace": _replace,
    "WordPiece": lambda s: spec.WordPieceDecoder(s.get("prefix", str), s.get("cleanup", bool)),
    "BPEDecoder": lambda s: spec.BPEDecoder(s.get("suffix", str)),
    "ByteFallback": lambda s: spec.ByteFallback(),
    "CTC": lambda s: spec.CTC(
        s.get("pad_token", str), s.get("word_delimiter_token", str), s.get("cleanup", bool)
    ),
    "Fuse": lambda s: spec.Fuse(),
    "Strip": lambda s: spec.StripDecoder(s.character("content"), s.id("start"), s.id("stop")),
}
# For each slot of the file: the key under which a Sequence lists its stages, and their readers.
_SLOTS = {
    "normalizer": ("normalizers", _NORMALIZERS),
    "pre_tokenizer": ("pretokenizers", _PRE_TOKENIZERS),
    "post_processor": ("processors", _POST_PROCESSORS),
    "decoder": ("decoders", _DECODERS),
}


def parse_stages(document: Fields, slot: str) -> tuple[Any, ...]:
    """The stages in one slot of the file, with sequences flattened."""
    members, readers = _SLOTS[slot]
    pending = [document.child(slot)] if document.has(slot) else []
    stages = []
    while pending:
        stage = pending.pop()
        kind = stage.choice("type", [*readers, "Sequence"])
        if kind == "Sequence":
            pending += reversed(stage.children(members))
        else:
            stages.append(readers[kind](stage))
        if len(stages) > MAX_STAGES:
            raise Refusal(slot, document.values[slot], f"it has more than {MAX_STAGES} stages.")
    return tuple(stages)


def dump_stages(stages: Sequence[Any], slot: str, tokens: Sequence[str | None]) -> dict[str, Any]:
    """The inverse of `parse_stages`. `tokens` holds each id's token."""

    def token_of(index: int) -> str:
        return (tokens[index] if index < len(tokens) else None) or f"<id {index}>"

    dumped = [_dump_stage(stage, token_of) for stage in stages]
    return dumped[0] if len(dumped) == 1 else {"type": "Sequence", _SLOTS[slot][0]: dumped}


def _dump_stage(stage: Any, token_of: Callable[[int], str]) -> dict[str, Any]:
    kind, fields = type(stage).__name__, asdict(stage)
    match stage:
        case spec.UnicodeForm():
            kind = fields.pop("form")
        case spec.ByteLevelNormalizer():
            kind = "ByteLevel"
        case spec.WordPieceDecoder() | spec.StripDecoder():
            kind = kind.removesuffix("Decoder")
        case spec.Replace(pattern) | spec.Split(pattern):
            fields["pattern"] = {"Regex" if pattern.is_regex else "String": pattern.text}
        case spec.Precompiled(charsmap):
            fields["precompiled_charsmap"] = base64.b64encode(charsmap).decode()
        case spec.BertProcessing() | spec.RobertaProcessing():
            for key in ("sep", "cls"):
                index = fields.pop(f"{key}_id")
                fields[key] = [token_of(index), index]
        case spec.TemplateProcessing():
            fields = _dump_templates(stage, token_of)
    return {"type": kind, **fields}


def _dump_templates(
    stage: spec.TemplateProcessing, token_of: Callable[[int], str]
) -> dict[str, Any]:
    specials = {}

    def dump_part(part: spec.TemplateSequence | spec.TemplateToken) -> dict[str, Any]:
        if isinstance(part, spec.TemplateSequence):
            return {"Sequence": asdict(part)}
        token = token_of(part.id)
        specials[token] = {"id": token, "ids": [part.id], "tokens": [token]}
        return {"SpecialToken": {"id": token, "type_id": part.type_id}}

    single, pair = list(map(dump_part, stage.single)), list(map(dump_part, stage.pair))
    return {"single": single, "pair": pair, "special_tokens": specials}
