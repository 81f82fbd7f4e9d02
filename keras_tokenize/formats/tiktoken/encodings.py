"""Ranks, a pattern and special tokens, as stages that give the ids of a `tiktoken.Encoding`."""

import itertools
import numbers
import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming, shown
from keras_tokenize.formats import files
from keras_tokenize.formats.fields import checked_id, typed
from keras_tokenize.formats.roles import with_roles
from keras_tokenize.formats.tiktoken.merges import byte_pair_model
from keras_tokenize.formats.tiktoken.patterns import pattern_by_name, splitter
from keras_tokenize.formats.tiktoken.rank_file import read_ranks
from keras_tokenize.limits import MAX_ID
from keras_tokenize.spelling import BYTE_ALPHABET, alphabet_to_bytes

Ranks = files.FilePath | Mapping[bytes, int]

# Finding a token's merge takes time that grows with the square of its length.
MAX_TOKEN_BYTES = 1024


@files.without_collecting()
def tiktoken_spec(
    ranks: Ranks, pattern: str, special_tokens: Mapping[str, int]
) -> spec.TokenizerSpec:
    """`pattern` is a regular expression in tiktoken's syntax, or the name of one."""
    source = os.fspath(ranks) if isinstance(ranks, str | os.PathLike) else "TiktokenTokenizer"
    with naming(source):
        split = splitter(pattern_by_name(pattern), "pattern")
        if isinstance(ranks, str | os.PathLike):
            ranks = read_ranks(ranks)
        elif not isinstance(ranks, Mapping):
            raise Refusal("ranks", ranks, "it must be a path, or a dict from bytes to ranks.")
        return _matching_special_tokens(encoding_spec(ranks, split, special_tokens, source))


def is_encoding(source: Any) -> bool:
    return hasattr(source, "_mergeable_ranks")


def live_encoding_spec(encoding: Any) -> spec.TokenizerSpec:
    """An `Encoding` has no public way to tell its parts. tiktoken's manual reads them like this."""
    # Where two special tokens share an id, the one that it decodes to goes first.
    special_tokens = sorted(
        encoding._special_tokens.items(), key=lambda item: encoding.decode([item[1]]) != item[0]
    )
    with naming(source := repr(encoding)):
        split = splitter(encoding._pat_str, "pat_str")
        tokenizer = encoding_spec(encoding._mergeable_ranks, split, dict(special_tokens), source)
        return _matching_special_tokens(tokenizer)


def encoding_spec(
    ranks: Mapping[bytes, int], split: spec.Split, special_tokens: Mapping[str, int], source: str
) -> spec.TokenizerSpec:
    model = byte_pair_model(_vocab(ranks))
    # A `tokenizer.json` can give an added token an id of its choice only in the model's vocabulary.
    vocab = dict(model.vocab)
    added_tokens: list[spec.AddedToken] = []
    owners = {index: token for token, index in vocab.items()}
    for content, index in special_tokens.items():
        token = _special_token(content, index, model.vocab, owners)
        if owners.setdefault(token.id, token.content) == token.content:
            vocab[token.content] = token.id
        # An id decodes to the last of its tokens in this list: the first that was given.
        added_tokens.insert(0, token)
    return with_roles(
        spec.TokenizerSpec(
            replace(model, vocab=vocab),
            tuple(sorted(added_tokens, key=lambda token: token.id)),
            pre_tokenizers=(split, spec.ByteLevel(use_regex=False)),
            decoders=(spec.ByteLevel(use_regex=False),),
            source=source,
        )
    )


def _vocab(ranks: Mapping[bytes, int]) -> dict[str, int]:
    """The ranks, with their tokens in ByteLevel's alphabet."""
    owners: dict[int, bytes] = {}
    for token, given in ranks.items():
        if not isinstance(token, bytes) or len(token) > MAX_TOKEN_BYTES:
            raise Refusal("a token", token, f"it must be bytes, {MAX_TOKEN_BYTES} at the most.")
        if (owner := owners.setdefault(_id(given, token), token)) != token:
            reason = f"so is that of {shown(owner)}. Give each token its own, or download the "
            raise Refusal(f"the rank of {shown(token)}", given, reason + "whole file again.")
    for byte in range(256):
        if bytes([byte]) not in ranks:
            reason = "tiktoken fails on a text that needs it. Give each of the 256 bytes a rank."
            raise Refusal("a missing token", bytes([byte]), reason)
    return {
        token.decode("latin-1").translate(BYTE_ALPHABET): rank for rank, token in owners.items()
    }


def _id(given: Any, token: str | bytes) -> int:
    if type(given) is int and 0 <= given <= MAX_ID:
        return given
    is_whole = isinstance(given, numbers.Integral) and not isinstance(given, bool)
    return checked_id(int(given) if is_whole else given, f"the id of {shown(token)}")


def _special_token(
    content: Any, given: Any, ranks: Mapping[str, int], owners: Mapping[int, str]
) -> spec.AddedToken:
    content = typed(str(content) if isinstance(content, str) else content, str, "a special token")
    index = _id(given, content)
    if not content:
        raise Refusal("a special token", content, "it is empty. Leave it out.")
    if alphabet_to_bytes(content) not in (None, content.encode()):
        reason = "a byte-level vocabulary writes other bytes with these characters. Rename it."
        raise Refusal("a special token", content, reason)
    if ranks.get(content, index) != index:
        reason = f"it is also the token of rank {ranks[content]}. Rename it, or give it that id."
        raise Refusal("a special token", content, reason)
    if content not in ranks and owners.get(index) in ranks:
        reason = "that is the rank of an ordinary token. Give it an id that no rank has."
        raise Refusal(f"the id of {shown(content)}", index, reason)
    return spec.AddedToken(index, content)


def _matching_special_tokens(tokenizer: spec.TokenizerSpec) -> spec.TokenizerSpec:
    """`tokenizer`, if tiktoken leaves no doubt about which special token a text holds."""
    contents = sorted(token.content for token in tokenizer.added_tokens)
    for shorter, longer in itertools.pairwise(contents):
        if longer.startswith(shorter):
            reason = f"{shown(longer)} starts with it, and which of the two tiktoken finds depends "
            raise Refusal("a special token", shorter, reason + "on a hash. Leave one out.")
    return tokenizer
