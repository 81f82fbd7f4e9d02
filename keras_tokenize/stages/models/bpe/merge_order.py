"""The table that lets many merges fire in one round. `docs/architecture.md` says why it is exact.

BPE finishes one *level* before it starts the next. In a trained list each level is one merge. A
level is *tangled* if its merges can compete for a token, and those fire one at a time.
"""

from typing import NamedTuple

import numpy as np

from keras_tokenize.errors import Refusal
from keras_tokenize.stages.models.bpe.merges import Merges, pair_keys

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
        priorities: Per merge, and then for no merge: like its number, but equal where ranks tie.
            `None` if no level is tangled.
        merging_units: The symbols of the units that are part of a merge. All other units come
            after them. `None` if a merge makes a unit.
    """

    ids: np.ndarray
    symbol_of_id: np.ndarray
    lefts: np.ndarray
    rights: np.ndarray
    entries: np.ndarray
    priorities: np.ndarray | None
    merging_units: range | None


def order_merges(merges: Merges, unit_ids: np.ndarray) -> MergeOrder:
    """`merges` are the firing ones."""
    count = len(merges.ranks)
    if count >= NO_MERGE:
        raise Refusal("the number of merges", count, f"keep it under {NO_MERGE}.")
    starts_level = _starts_level(merges)
    tangled = _is_tangled(merges, starts_level)
    # The sort is stable, and firing merges arrive shortest first, so parts come before wholes.
    order = np.lexsort((np.where(tangled, merges.ranks, ~starts_level), merges.levels))
    merges, tangled = merges.select(order), tangled[order]

    units = np.setdiff1d(unit_ids, merges.products)
    is_part = np.isin(units, [merges.lefts, merges.rights])
    units = np.concatenate([units[is_part], units[~is_part]])
    forms = np.concatenate([merges.products, units])
    symbol_of_id = np.zeros(forms.max() + 1, np.int64)
    symbol_of_id[forms] = np.arange(len(forms))
    lefts, rights = symbol_of_id[merges.lefts], symbol_of_id[merges.rights]

    numbers = np.arange(count)
    times = np.where(tangled, np.searchsorted(merges.levels, merges.levels), numbers)
    own = (pair_keys(lefts, rights), numbers * 2 + tangled)
    from_left = _spine_entries(lefts, rights, times, rights)
    from_right = _spine_entries(rights, lefts, times, lefts)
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

    by_rank = pair_keys(times, merges.ranks)
    priorities = np.append(np.searchsorted(by_rank, by_rank), NO_MERGE) if tangled.any() else None
    ids = np.concatenate([merges.ids, units])
    merging = (
        None if np.isin(unit_ids, merges.products).any() else range(count, count + is_part.sum())
    )
    return MergeOrder(
        ids, symbol_of_id, keys >> 32, keys & 0xFFFFFFFF, entries, priorities, merging
    )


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


def _starts_level(merges: Merges) -> np.ndarray:
    """Whether both parts of each merge come from earlier levels."""
    made = pair_keys(merges.levels, merges.products)
    left, right = (np.isin(pair_keys(merges.levels, parts), made) for parts in merges[:2])
    return ~(left | right)


def _is_tangled(merges: Merges, starts_level: np.ndarray) -> np.ndarray:
    """Whether each merge's level has one merge that ends with the token that another starts with.

    Without such an overlap no merge of the level can spoil another, so their order is free. Nor
    does it count if only the left one starts the level: that one is sure to fire first.
    """
    ends, starts = pair_keys(merges.levels, merges.rights), pair_keys(merges.levels, merges.lefts)

    def rivals(among: np.ndarray) -> np.ndarray:
        ascending = np.sort(among)
        return np.searchsorted(ascending, ends, "right") - np.searchsorted(ascending, ends, "left")

    count = np.where(starts_level, rivals(starts[starts_level]), rivals(starts))
    return np.isin(merges.levels, merges.levels[count > (ends == starts)])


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
