"""Turns tiktoken's ranks into a list of merges that gives the same ids.

tiktoken joins any two neighbours that spell a token, the lowest rank first. Wherever it makes a
token, no merge has crossed that token's edges, so it makes it as it would from the token's bytes
alone. The last step of that run is therefore the only merge of the token that ever fires.
"""

from collections.abc import Mapping

from keras_tokenize import spec
from keras_tokenize.limits import MAX_ID

_NEVER = MAX_ID + 1


def byte_pair_model(ranks: Mapping[str, int]) -> spec.BPE:
    """`ranks` has its tokens in ByteLevel's alphabet, and one for each byte."""
    longer = sorted((token for token in ranks if len(token) > 1), key=ranks.__getitem__)
    merges = tuple(filter(None, (_last_merge(token, ranks) for token in longer)))
    # tiktoken looks a whole piece up first. That matters only for a token that no merge makes.
    return spec.BPE(ranks, merges, ignore_merges=len(merges) < len(longer))


def _last_merge(token: str, ranks: Mapping[str, int]) -> tuple[str, str] | None:
    parts, rank_of = list(token), ranks.get
    pairs = [rank_of(token[at : at + 2], _NEVER) for at in range(len(token) - 1)]
    while len(pairs) > 1:
        if (lowest := min(pairs)) == _NEVER:
            return None
        at = pairs.index(lowest)
        parts[at] += parts.pop(at + 1)
        del pairs[at]
        if at:
            pairs[at - 1] = rank_of(parts[at - 1] + parts[at], _NEVER)
        if at < len(pairs):
            pairs[at] = rank_of(parts[at] + parts[at + 1], _NEVER)
    return parts[0], parts[1]
