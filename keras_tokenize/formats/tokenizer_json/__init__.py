"""`tokenizer.json`, the file of Hugging Face `tokenizers`."""

from dataclasses import asdict, replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import naming
from keras_tokenize.formats import vocabulary
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.roles import with_roles
from keras_tokenize.formats.tokenizer_json.models import dump_model, parse_model
from keras_tokenize.formats.tokenizer_json.stages import dump_stages, parse_stages

TOKEN_FLAGS = ("special", "normalized", "lstrip", "rstrip", "single_word")


def parse(document: Any, source: str = "tokenizer.json") -> spec.TokenizerSpec:
    """Checks the parsed JSON of a `tokenizer.json`; `source` is the file to name in a refusal."""
    with naming(source):
        top = Fields(document)
        top.choice("version", ("1.0",), "1.0")
        normalizers = parse_stages(top, "normalizer")
        pre_tokenizers = parse_stages(top, "pre_tokenizer")
        model = parse_model(top.child("model"), pre_tokenizers, normalizers)
        tokenizer = spec.TokenizerSpec(
            model,
            vocabulary.with_ids(map(parse_added_token, top.children("added_tokens", [])), model),
            normalizers,
            pre_tokenizers,
            parse_stages(top, "post_processor"),
            parse_stages(top, "decoder") if top.has("decoder") else None,
            source=source,
        )
        if top.has("truncation"):
            tokenizer = replace(tokenizer, options=spec.Options(direction(top.child("truncation"))))
        if not top.has("padding"):
            return with_roles(tokenizer)
        padding = top.child("padding")
        return with_roles(tokenizer, {"pad": padding.get("pad_token", str, "")}, direction(padding))


def direction(setting: Fields) -> spec.Side:
    """The side that the file's `padding` or `truncation` names."""
    return setting.choice("direction", ("Left", "Right"), "Right").lower()


def parse_added_token(entry: Fields) -> spec.AddedToken:
    flags = {flag: entry.get(flag, bool) for flag in TOKEN_FLAGS}
    return spec.AddedToken(entry.id("id"), entry.get("content", str), **flags)


def dump(tokenizer: spec.TokenizerSpec) -> dict[str, Any]:
    """The inverse of `parse`, but for the roles and options, which belong in the config."""
    slots = {
        "normalizer": tokenizer.normalizers or None,
        "pre_tokenizer": tokenizer.pre_tokenizers or None,
        "post_processor": tokenizer.post_processors or None,
        "decoder": tokenizer.decoders,
    }
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": list(map(asdict, tokenizer.added_tokens)),
        **{
            slot: None if stages is None else dump_stages(stages, slot, tokenizer.tokens)
            for slot, stages in slots.items()
        },
        "model": dump_model(tokenizer.model),
    }
