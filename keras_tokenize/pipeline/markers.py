"""Lets a prompt's own text give control ids, while the texts in its slots never do.

Each special token in the prompt's own text is replaced by a marker, which is not valid UTF-8. The
slots' texts are made valid, so they cannot hold one. A pipeline that matches markers, and no
special token, then tokenizes the joined text as the reference would.
"""

import re
from dataclasses import replace

from keras_tokenize import spec
from keras_tokenize.errors import Refusal

# These change characters one by one, so it does not matter if a token is cut out before or after.
_LOCAL_NORMALIZERS = spec.UnicodeForm | spec.Lowercase | spec.StripAccents | spec.BertNormalizer


def markers(tokenizer: spec.TokenizerSpec) -> dict[bytes, spec.AddedToken]:
    """The special tokens by their markers, as ordinary added tokens."""
    return {
        _marker(token): replace(token, special=False)
        for token in tokenizer.added_tokens
        if token.id in tokenizer.special_ids
    }


def with_markers(text: str, tokenizer: spec.TokenizerSpec) -> bytes:
    tokens = {token.content.encode(): token for token in tokenizer.added_tokens}
    is_local = all(isinstance(step, _LOCAL_NORMALIZERS) for step in tokenizer.normalizers)

    def marked(match: re.Match[bytes]) -> bytes:
        token = tokens[match[0]]
        if token.id not in tokenizer.special_ids:
            return match[0]
        if token.single_word or (token.normalized and not is_local):
            reason = (
                "whether it matches depends on the text beside it, so a prompt cannot hold it. "
            )
            raise Refusal(
                "added_tokens", token.content, reason + "Turn off its single_word and normalized."
            )
        return _marker(token)

    longest_first = b"|".join(map(re.escape, sorted(tokens, key=len, reverse=True)))
    return re.sub(longest_first, marked, text.encode()) if tokens else text.encode()


def _marker(token: spec.AddedToken) -> bytes:
    return b"\xff%d\xfe" % token.id
