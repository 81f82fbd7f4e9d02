"""A spec as one string, for a layer's config.

The string is base64 of a zlib stream: a line of JSON, then the SentencePiece model if there is one.
"""

import base64
import json
import zlib
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import files, new_tokens, tokenizer_json
from keras_tokenize.formats.fields import Fields, checked_id, typed
from keras_tokenize.formats.roles import ROLES
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tokenizer_json.stages import dump_stages, parse_stages
from keras_tokenize.formats.transformers.stored_classes import dump_class, load_class
from keras_tokenize.limits import MAX_FILE_BYTES

_SOURCE = "the tokenizer in the saved model"


@files.without_collecting()
def dump_spec(tokenizer: spec.TokenizerSpec) -> str:
    header: dict[str, Any] = {
        "roles": asdict(tokenizer.roles),
        "options": asdict(tokenizer.options),
    }
    proto = b""
    if tokenizer.python_class is not None:
        header["python_class"] = dump_class(tokenizer.python_class)
    elif tokenizer.sentencepiece_proto is None:
        aliases = tokenizer.aliases
        if aliases:
            header["aliases"] = {token.content: token.id for token in aliases}
        others = tuple(token for token in tokenizer.added_tokens if token not in aliases)
        header["tokenizer"] = tokenizer_json.dump(replace(tokenizer, added_tokens=others))
        header["reserved_ids"] = sorted(tokenizer.reserved_ids)
        header["ranks"] = getattr(tokenizer.model, "ranks", None)
    else:
        proto, stages = tokenizer.sentencepiece_proto, tokenizer.post_processors
        header["post_processor"] = dump_stages(stages, "post_processor", tokenizer.tokens)
        header["added_tokens"] = list(map(asdict, new_tokens.tokens_beside_model(tokenizer)))
    line = json.dumps(header, ensure_ascii=False, separators=(",", ":")).encode()
    packed = zlib.compress(line + b"\n" + proto, level=4)
    return base64.b64encode(packed).decode()


@files.without_collecting()
def load_spec(stored: str) -> spec.TokenizerSpec:
    """The inverse of `dump_spec`. It checks the contents like any file's, and opens no path."""
    with naming(_SOURCE):
        line, _, proto = _unpack(typed(stored, str, "the stored string")).partition(b"\n")
        header = Fields(files.parse_json(line, _SOURCE))
        if header.has("python_class"):
            tokenizer = load_class(header.child("python_class"), _SOURCE)
        elif proto:
            stages = parse_stages(header, "post_processor")
            tokenizer = replace(sentencepiece_spec(proto, source=_SOURCE), post_processors=stages)
            added = new_tokens.parse_tokens(header, "added_tokens")
            tokenizer = new_tokens.with_tokens_beside_model(tokenizer, added)
        else:
            tokenizer = _with_extras(
                tokenizer_json.parse(header.child("tokenizer").values, _SOURCE), header
            )
        roles = _roles(header.child("roles"), len(tokenizer.tokens))
        # Format 1 has no options, and its layers behaved as the defaults do.
        options = _options(Fields(header.get("options", dict, {}), "options"))
        return replace(tokenizer, roles=roles, options=options)


def _unpack(stored: str) -> bytes:
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.b64decode(stored, validate=True), MAX_FILE_BYTES)
    except (ValueError, zlib.error):
        data = b""
    if len(data) == MAX_FILE_BYTES:
        reason = f"it unpacks to more than the limit of {MAX_FILE_BYTES >> 20} MiB."
        raise Refusal("the stored string", stored, reason)
    if not inflater.eof:
        raise Refusal("the stored string", stored, "it is damaged. Save the model again.")
    return data


def _with_extras(tokenizer: spec.TokenizerSpec, header: Fields) -> spec.TokenizerSpec:
    """Adds what a `tokenizer.json` has no place for."""
    model = tokenizer.model
    if header.has("ranks"):
        ranks = tuple(checked_id(rank, "a rank") for rank in header.get("ranks", list))
        if not isinstance(model, spec.BPE) or len(ranks) != len(model.merges):
            raise header.refusal("ranks", "there must be one for each merge.")
        model = replace(model, ranks=ranks)
    reserved = (checked_id(index, "a reserved id") for index in header.get("reserved_ids", list))
    added_tokens = sorted(
        (*_aliases(tokenizer, header), *tokenizer.added_tokens), key=lambda t: t.id
    )
    return replace(
        tokenizer, model=model, added_tokens=tuple(added_tokens), reserved_ids=frozenset(reserved)
    )


def _aliases(tokenizer: spec.TokenizerSpec, header: Fields) -> Iterator[spec.AddedToken]:
    aliases = Fields(header.get("aliases", dict, {}), "aliases")
    added_ids = {token.id for token in tokenizer.added_tokens}
    for content in aliases.values:
        if not typed(content, str, "an alias") or aliases.id(content) not in added_ids:
            raise header.refusal("aliases", "each must be a name for an added token's id.")
        yield spec.AddedToken(aliases.id(content), content)


def _options(options: Fields) -> spec.Options:
    return spec.Options(
        options.choice("truncation_side", ("left", "right"), "right"),
        options.get("split_special_tokens", bool, False),
        options.get("model_max_length", int, None),
        options.get("carried", dict, {}),
        tuple(new_tokens.parse_tokens(options, "new_tokens")),
        options.get("is_target", bool, False),
    )


def _roles(roles: Fields, size: int) -> spec.Roles:
    ids = {role: roles.id(role, None) for role in ROLES}
    for role, index in ids.items():
        if index is not None and index >= size:
            raise roles.refusal(role, "it is outside the vocabulary. Save the model again.")
    return spec.Roles(**ids, padding_side=roles.choice("padding_side", ("left", "right")))
