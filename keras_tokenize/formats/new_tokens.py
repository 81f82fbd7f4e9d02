"""The keywords `added_tokens` and `special_tokens`, which work as `add_tokens` in transformers."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import vocabulary
from keras_tokenize.formats.fields import Fields, typed
from keras_tokenize.formats.roles import with_open_roles_filled
from keras_tokenize.formats.tokenizer_json import TOKEN_FLAGS, parse_added_token
from keras_tokenize.formats.transformers import python_classes


def read_keywords(added_tokens: Any, special_tokens: Any) -> list[spec.AddedToken]:
    """The tokens of both keywords, in the order in which they are numbered."""
    with naming("The tokenizer's keywords"):
        return [
            *_read("added_tokens", added_tokens, is_special=False),
            *_read("special_tokens", special_tokens, is_special=True),
        ]


def _read(keyword: str, tokens: Any, is_special: bool) -> list[spec.AddedToken]:
    if tokens is None:
        return []
    if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
        raise Refusal(keyword, tokens, "it must be a list of tokens.")
    # A set's order changes from run to run, and the ids would change with it.
    ordered = sorted(tokens, key=str) if isinstance(tokens, Set) else tokens
    return [_token(token, f"an entry of {keyword}", is_special) for token in ordered]


def _token(given: Any, field: str, is_special: bool) -> spec.AddedToken:
    """`given` is a string, or an `AddedToken` of `tokenizers`."""
    if isinstance(given, str):
        return spec.AddedToken(0, typed(str(given), str, field), is_special, not is_special)
    if not all(hasattr(given, name) for name in ("content", *TOKEN_FLAGS)):
        raise Refusal(field, given, "it must be a string or a tokenizers.AddedToken.")
    flags = {flag: bool(getattr(given, flag)) for flag in TOKEN_FLAGS}
    if is_special and not flags["special"]:
        flags |= {"special": True, "normalized": _is_normalized_once_special(given)}
    return spec.AddedToken(0, typed(given.content, str, field), **flags)


def _is_normalized_once_special(token: Any) -> bool:
    """Unless `normalized` was given, it follows `special`. A copy would forget whether it was."""
    token.special = True
    try:
        return bool(token.normalized)
    finally:
        token.special = False


def with_new_tokens(
    tokenizer: spec.TokenizerSpec, tokens: Sequence[spec.AddedToken]
) -> spec.TokenizerSpec:
    """A token that the vocabulary has keeps its id, and any other takes the next one."""
    if not tokens:
        return tokenizer
    with naming(tokenizer.source):
        if tokenizer.python_class is not None:
            extended = python_classes.rebuilt(tokenizer, tokenizer.python_class, tokens)
        elif tokenizer.sentencepiece_proto is None:
            extended = _with_tokens_in_json(tokenizer, tokens)
        else:
            extended = with_tokens_beside_model(tokenizer, tokens)
    options = replace(tokenizer.options, new_tokens=(*tokenizer.options.new_tokens, *tokens))
    specials = [token.content for token in tokens if token.special]
    return with_open_roles_filled(replace(extended, options=options), specials)


def _with_tokens_in_json(
    tokenizer: spec.TokenizerSpec, tokens: Sequence[spec.AddedToken]
) -> spec.TokenizerSpec:
    model, aliases = _with_free_ids(tokenizer, tokens), tokenizer.aliases
    names = {alias.content for alias in aliases}
    others = [token for token in (*tokenizer.added_tokens, *tokens) if token.content not in names]
    added = sorted((*aliases, *vocabulary.with_ids(others, model)), key=lambda token: token.id)
    return replace(tokenizer, model=model, added_tokens=tuple(added))


def _with_free_ids(tokenizer: spec.TokenizerSpec, tokens: Sequence[spec.AddedToken]) -> spec.Model:
    """Where a vocabulary skips ids, as cl100k's does, `transformers` may give one out twice.

    The new tokens then come after the largest id instead. They can stand in the vocabulary of a
    byte-level model that only merges, because no merge makes them.
    """
    model = tokenizer.model
    if not isinstance(model, spec.BPE) or model.ignore_merges or not tokenizer.is_byte_level:
        return model
    new = dict.fromkeys(t.content for t in tokens if t.content and t.content not in tokenizer.vocab)
    ids = {text: index for index, text in enumerate(tokenizer.tokens) if text is not None}
    if not any(tokenizer.tokens[len(ids) : len(ids) + len(new)]):
        return model
    ids |= {text: index for index, text in enumerate(new, len(tokenizer.tokens))}
    return replace(model, vocab=ids)


def parse_tokens(document: Fields, key: str) -> list[spec.AddedToken]:
    return [parse_added_token(entry) for entry in document.children(key, [])]


def tokens_beside_model(tokenizer: spec.TokenizerSpec) -> list[spec.AddedToken]:
    """Those added tokens of a SentencePiece model that are not its own user-defined pieces."""
    return [token for token in tokenizer.added_tokens if not token.normalized]


def with_tokens_beside_model(
    tokenizer: spec.TokenizerSpec, tokens: Sequence[spec.AddedToken]
) -> spec.TokenizerSpec:
    """`transformers` cuts these out of the raw text, and hands each gap to `sentencepiece`."""
    earlier = tokens_beside_model(tokenizer)
    added = vocabulary.matched_in_python(earlier, tokens, tokenizer.vocab, len(tokenizer.tokens))
    own = [token for token in tokenizer.added_tokens if token.normalized]
    return replace(tokenizer, added_tokens=(*own, *added))
