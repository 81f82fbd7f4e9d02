"""SentencePiece's rewriting rules, and cheap tests for where one of them may apply."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.stages.normalizers.charsmap_file import read_charsmap

# The reference overlooks a key that has this many shorter keys as prefixes.
_NESTED_RULES = 32
_NESTED_SYMBOLS = 64

WHOLE_KEY = 1
SECOND_IN_KEY = 2


class Rules(NamedTuple):
    """At each character, the longest key that matches is replaced.

    Attributes:
        replacements: Every rule but those of `blanks`.
        blanks: ASCII bytes that become a space and start no longer key.
        whole_ascii: ASCII bytes that are a key.
        second_ascii: ASCII bytes that are the second character of a key.
        before_second_ascii: The last bytes of the characters that those follow.
        wide_flags: By code point, `WHOLE_KEY` and `SECOND_IN_KEY`. The last entry is neither.
    """

    replacements: dict[bytes, bytes]
    blanks: set[int]
    whole_ascii: set[int]
    second_ascii: set[int]
    before_second_ascii: set[int]
    wide_flags: np.ndarray


def build_rules(normalizer: spec.SentencePieceNormalizer) -> Rules:
    replacements = _replacements(normalizer)
    try:
        keys = [key.decode() for key in replacements]
    except UnicodeDecodeError as error:
        reason = "it is not UTF-8. Download or train the model again."
        raise Refusal("a key of precompiled_charsmap", error.object, reason) from None
    heads = {key[:2] for key in keys}
    pairs = {head for head in heads if len(head) == 2}
    whole = {ord(head) for head in heads - pairs}
    seconds = {ord(pair[1]) for pair in pairs}
    ascii_bytes = set(range(0x80))

    blanks = {byte for byte in whole & ascii_bytes if replacements[bytes([byte])] == b" "}
    blanks -= {ord(pair[0]) for pair in pairs}
    for byte in blanks:
        del replacements[bytes([byte])]

    flags = np.zeros(max(whole | seconds, default=0) + 2, np.uint8)
    flags[list(whole)] |= WHOLE_KEY
    flags[list(seconds)] |= SECOND_IN_KEY
    return Rules(
        replacements,
        blanks,
        whole_ascii=(whole & ascii_bytes) - blanks,
        second_ascii=seconds & ascii_bytes,
        before_second_ascii={pair.encode()[-2] for pair in pairs if pair[1].isascii()},
        wide_flags=flags,
    )


def _replacements(normalizer: spec.SentencePieceNormalizer) -> dict[bytes, bytes]:
    """The charsmap's rules, changed so that user-defined symbols are left alone.

    Such a symbol gets a rule that maps it to itself, and rules that start with it are dropped.
    """
    rules = read_charsmap(normalizer.precompiled_charsmap)
    symbols = {symbol.encode() for symbol in normalizer.user_defined_symbols}
    _check_nesting("a key of precompiled_charsmap", rules, _NESTED_RULES)
    _check_nesting("a user-defined piece", symbols, _NESTED_SYMBOLS)
    if not rules and not normalizer.remove_extra_whitespaces:
        return {}
    first_bytes = {symbol[0] for symbol in symbols}
    for key in [key for key in rules if key[0] in first_bytes]:
        if _count_prefixes(key, symbols):
            del rules[key]
    # A single character that no rule starts with is left alone anyway.
    return rules | {symbol: symbol for symbol in sorted(symbols) if len(symbol.decode()) > 1}


def _check_nesting(field: str, keys: Collection[bytes], limit: int) -> None:
    for key in keys:
        if len(key) > limit and _count_prefixes(key, keys) > limit:
            reason = f"{limit} others are prefixes of it, so SentencePiece overlooks it. Remove it."
            raise Refusal(field, key, reason)


def _count_prefixes(key: bytes, keys: Collection[bytes]) -> int:
    return sum(key[:length] in keys for length in range(1, len(key) + 1))
