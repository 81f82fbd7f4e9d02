"""Which merges of a BPE model can ever fire.

Wherever a token appears, no merge has crossed its edges, so it was built exactly as it is built
from its own units alone. Only the last merge of that run can make it. Lists converted from tiktoken
or SentencePiece hold several merges per token, and some tokens cannot be reached at all.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_tokenize import spec

_NEVER = 1 << 30
# A unit's key is its code point times four, plus these.
CONTINUES_WORD = 1
ENDS_WORD = 2


class Merges(NamedTuple):
    """Parallel arrays. `levels` is the highest rank that fires on the way to each product."""

    lefts: np.ndarray
    rights: np.ndarray
    products: np.ndarray
    ranks: np.ndarray
    levels: np.ndarray

    def select(self, which: np.ndarray) -> "Merges":
        return Merges(*(column[which] for column in self))


def listed_merges(model: spec.BPE, reserved_ids: frozenset[int] = frozenset()) -> Merges:
    """Every merge, ordered by pair, on one level. Of a repeated pair the last one counts."""
    vocab, skip = model.vocab, len(model.continuing_subword_prefix)
    lefts = np.array([vocab[left] for left, _ in model.merges], np.int64)
    rights = np.array([vocab[right] for _, right in model.merges], np.int64)
    products = np.array([vocab[left + right[skip:]] for left, right in model.merges], np.int64)
    ranks = np.arange(len(lefts)) if model.ranks is None else np.array(model.ranks, np.int64)
    _, from_end = np.unique(pair_keys(lefts, rights)[::-1], return_index=True)
    merges = Merges(lefts, rights, products, ranks, np.zeros_like(ranks))
    merges = merges.select(len(lefts) - 1 - from_end)
    return merges.select(~np.isin(merges.products, list(reserved_ids)))


def firing_merges(model: spec.BPE, reserved_ids: frozenset[int] = frozenset()) -> Merges:
    """The one merge that makes each reachable token. Needs `has_one_spelling_per_token`."""
    merges = listed_merges(model, reserved_ids)
    if not len(merges.ranks):
        return merges
    tokens = {index: token for token, index in model.vocab.items()}
    made = [tokens[index] for index in np.unique(merges.products).tolist()]
    keys, lengths = _unit_keys(model, made)
    units = unit_ids(model, reserved_ids)
    id_of_key = np.full(max(keys.max(), max(units, default=0)) + 1, -1, np.int32)
    id_of_key[list(units)] = list(units.values())
    fired, levels = _last_merges(merges, id_of_key[keys].astype(np.int64), lengths)
    return merges.select(fired)._replace(levels=levels)


def unit_ids(model: spec.BPE, reserved_ids: frozenset[int]) -> dict[int, int]:
    """The tokens that a word starts as, by unit key."""
    prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
    affixes = {0: ("", "")}
    if prefix:
        affixes[CONTINUES_WORD] = (prefix, "")
    if suffix:
        affixes |= {flags | ENDS_WORD: (head, suffix) for flags, (head, _) in affixes.items()}
    return {
        ord(token[len(head)]) * 4 + flags: index
        for flags, (head, tail) in affixes.items()
        for size in [len(head) + 1 + len(tail)]
        for token, index in model.vocab.items()
        if len(token) == size
        and token.startswith(head)
        and token.endswith(tail)
        and index not in reserved_ids
    }


def has_one_spelling_per_token(model: spec.BPE, stand_ins: set[str]) -> bool:
    """False if a token can come from different units, as `###` can under the prefix `##`.

    `stand_ins` are the tokens that replace unknown units.
    """
    if stand_ins and any(left in stand_ins or right in stand_ins for left, right in model.merges):
        return False
    prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
    if not prefix and not suffix:
        return all(left and right for left, right in model.merges)
    for left, right in model.merges:
        left_body, left_flags = _strip_affixes(model, left)
        right_body, right_flags = _strip_affixes(model, right)
        if left_flags & ENDS_WORD or (prefix and not right_flags & CONTINUES_WORD):
            return False
        joined = (left_body + right_body, left_flags | (right_flags & ENDS_WORD))
        if _strip_affixes(model, left + right[len(prefix) :]) != joined:
            return False
    return True


def pair_keys(lefts: np.ndarray, rights: np.ndarray) -> np.ndarray:
    return (lefts << 32) + rights


def _strip_affixes(model: spec.BPE, token: str) -> tuple[str, int]:
    flags = 0
    if (body := token.removeprefix(model.continuing_subword_prefix)) and body != token:
        token, flags = body, CONTINUES_WORD
    if (body := token.removesuffix(model.end_of_word_suffix)) and body != token:
        token, flags = body, flags | ENDS_WORD
    return token, flags


def _unit_keys(model: spec.BPE, tokens: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The unit keys of all tokens end to end, and how many each token has."""
    flags = np.zeros(len(tokens), np.int64)
    if model.continuing_subword_prefix or model.end_of_word_suffix:
        tokens, flags[:] = zip(*(_strip_affixes(model, token) for token in tokens), strict=True)
    lengths = np.fromiter(map(len, tokens), np.int64)
    keys = np.frombuffer("".join(tokens).encode("utf-32-le"), np.uint32).astype(np.int64) * 4
    ends = np.cumsum(lengths)
    if model.continuing_subword_prefix:
        keys += CONTINUES_WORD
        keys[ends - lengths] -= CONTINUES_WORD & ~flags
    keys[ends - 1] += flags & ENDS_WORD
    return keys, lengths


def _last_merges(merges: Merges, ids: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, ...]:
    """Runs plain BPE on all words at once, one merge per word and round.

    Returns the last merge and the highest rank of each word that ends as one token.
    """
    keys = pair_keys(merges.lefts, merges.rights)

    def find(at: np.ndarray) -> np.ndarray:
        """The merge of the pair that starts at each position, or -1."""
        wanted = pair_keys(ids[at], ids.take(at + 1, mode="clip"))
        found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[found] == wanted, found, -1)

    ranks = np.append(merges.ranks, _NEVER)
    pending = find(np.arange(len(ids)))
    levels = np.zeros_like(lengths)
    fired, fired_levels = [], []
    while len(lengths):
        starts = np.cumsum(lengths) - lengths
        pending[starts + lengths - 1] = -1
        best = np.minimum.reduceat((ranks[pending] << 32) + np.arange(len(ids)), starts)
        at, levels = best & 0xFFFFFFFF, np.maximum(levels, best >> 32)
        merging = levels < _NEVER
        finished, going = merging & (lengths == 2), merging & (lengths > 2)
        fired.append(pending[at[finished]])
        fired_levels.append(levels[finished])

        kept, at = np.repeat(going, lengths), at[going]
        ids[at] = merges.products[pending[at]]
        kept[at + 1] = False
        lengths, levels = lengths[going] - 1, levels[going]
        at += np.cumsum(lengths) - lengths - starts[going]
        ids, pending = ids[kept], pending[kept]
        pending[at], pending[at - 1] = find(at), find(at - 1)
    return np.concatenate(fired), np.concatenate(fired_levels)
