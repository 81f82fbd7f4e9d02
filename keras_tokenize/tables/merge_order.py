"""The table that lets many merges fire in one round. `docs/architecture.md` says why it is exact.

BPE finishes one *level* before it starts the next. In a trained list each level is one merge. A
level is *tangled* if its merges can compete for a token, and those fire one at a time.
"""

from typing import NamedTuple

import numpy as np

from keras_tokenize.errors import Refusal
from keras_tokenize.tables.merges import Merges, pair_keys

FIELD_BITS = 20
NO_MERGE = (1 << FIELD_BITS) - 1
TANGLED = 1 << 2 * FIELD_BITS
MERGE_SHIFT = 2 * FIELD_BITS + 1
NO_ENTRY = NO_MERGE << MERGE_SHIFT | NO_MERGE << FIELD_BITS | NO_MERGE


class MergeOrder(NamedTuple):
    """Merges are numbered in the order that they fire in. A *symbol* is a token's number here.

    Attributes:
        ids: The id of each symbol. Symbol `n` is what merge `n` makes; units come after those.
        lefts: With `rights`, each pair of symbols that has an entry.
        entries: From the high bits down: the pair's own merge; one bit for whether that is tangled;
            the first merge that can take its right symbol from the left; the mirror image of that.
        tangles: Per merge: its priority, which is equal where ranks tie, and its product's symbol.
            The last row stands for no merge. `None` if no level is tangled.
    """

    ids: np.ndarray
    symbol_of_id: np.ndarray
    lefts: np.ndarray
    rights: np.ndarray
    entries: np.ndarray
    tangles: np.ndarray | None


def order_merges(merges: Merges, unit_ids: np.ndarray, one_tree_each: bool) -> MergeOrder:
    """With `one_tree_each`, `merges` are the firing ones. Without it, all are tangled."""
    count = len(merges.ranks)
    if count >= NO_MERGE:
        raise Refusal("the number of merges", count, f"keep it under {NO_MERGE}.")
    tangled = _is_tangled(merges) if one_tree_each else np.ones(count, bool)
    # Firing merges arrive shortest product first, so a stable sort puts parts before wholes.
    order = np.lexsort((np.where(tangled, merges.ranks, 0), merges.levels))
    merges, tangled = merges.select(order), tangled[order]

    ids = np.concatenate([merges.products, unit_ids, merges.lefts, merges.rights])
    symbol_of_id = np.zeros(ids.max(initial=0) + 1, np.int64)
    ids = np.concatenate([merges.products, np.setdiff1d(ids, merges.products)])
    symbol_of_id[ids] = np.arange(len(ids))
    lefts, rights = symbol_of_id[merges.lefts], symbol_of_id[merges.rights]

    numbers = np.arange(count)
    times = np.where(tangled, np.searchsorted(merges.levels, merges.levels), numbers)
    own = (pair_keys(lefts, rights), numbers * 2 + tangled)
    from_left = _spine_entries(lefts, rights, times, rights if one_tree_each else rights[:0])
    from_right = _spine_entries(rights, lefts, times, lefts if one_tree_each else lefts[:0])
    fields = [
        own,
        (pair_keys(from_left[0], from_left[1]), from_left[2]),
        (pair_keys(from_right[1], from_right[0]), from_right[2]),
    ]
    keys, rows = np.unique(np.concatenate([keys for keys, _ in fields]), return_inverse=True)
    entries = np.zeros(len(keys), np.int64)
    for (_, values), absent in zip(fields, (2 * NO_MERGE, NO_MERGE, NO_MERGE), strict=True):
        field = np.full(len(keys), absent)
        np.minimum.at(field, rows[: len(values)], values)
        entries, rows = (entries << FIELD_BITS) | field, rows[len(values) :]

    tangles = None
    if tangled.any():
        by_rank = pair_keys(times, merges.ranks)
        priorities = np.append(np.searchsorted(by_rank, by_rank), NO_MERGE)
        tangles = np.stack([priorities, np.append(symbol_of_id[merges.products], 0)], 1)
    return MergeOrder(ids, symbol_of_id, keys >> 32, keys & 0xFFFFFFFF, entries, tangles)


def space_period(tokens: dict[bytes, int], merges: Merges) -> int:
    """The length of the tokens that a long run of spaces becomes, where that is slow to find.

    That is when all merges of spaces tie, as in SentencePiece's Llama models: the leftmost token
    then grows until it is the longest. Otherwise, or if that token can merge further, it is 0.
    """
    runs = {len(token): index for token, index in tokens.items() if not token.strip(b" ")}
    of_spaces = merges.select(np.isin(merges.products, list(runs.values())))
    if len(runs) < 3 or len(set(of_spaces.ranks)) > 1:
        return 0
    period = max(runs)
    makes = dict(zip(pair_keys(of_spaces.lefts, of_spaces.rights), of_spaces.products, strict=True))
    row = [runs[1]] * (2 * period)
    while row[0] != runs[period]:
        keys = pair_keys(np.array(row[:-1], np.int64), np.array(row[1:], np.int64))
        at = next((at for at, key in enumerate(keys) if key in makes), None)
        if at is None:
            return 0
        row[at : at + 2] = [makes[keys[at]]]
    is_final = runs[period] not in merges.lefts and runs[period] not in merges.rights
    return period if is_final and len(row) == period + 1 else 0


def _is_tangled(merges: Merges) -> np.ndarray:
    """Whether each merge's level has one merge that ends with the token that another starts with.

    Without such an overlap no merge of the level can spoil another, so their order is free.
    """
    ends, starts = pair_keys(merges.levels, merges.rights), pair_keys(merges.levels, merges.lefts)
    ascending = np.sort(starts)
    rivals = np.searchsorted(ascending, ends, "right") - np.searchsorted(ascending, ends, "left")
    return np.isin(merges.levels, merges.levels[rivals > (ends == starts)])


def _spine_entries(
    growing: np.ndarray, taken: np.ndarray, times: np.ndarray, inner_part: np.ndarray
) -> list[np.ndarray]:
    """For each merge, every symbol on the edge of `growing` that faces `taken`.

    `inner_part[n]` is the part of symbol `n` on that edge.
    """
    steps = [(growing, taken, times)]
    while (is_merged := growing < len(inner_part)).any():
        growing, taken, times = inner_part[growing[is_merged]], taken[is_merged], times[is_merged]
        steps.append((growing, taken, times))
    return [np.concatenate(column) for column in zip(*steps, strict=True)]
