"""Builds the table that lets many merges fire in one round. `docs/architecture.md` has the proof.

A merge's *level* is the highest rank among the merges that build its product. BPE finishes one
level before it starts the next, and in a trained list each level is a single merge. A level is
*tangled* if its merges can compete for a token. Those merges have to fire one at a time.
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
    """The merges, numbered in the order that they fire in. A *symbol* is a token's number here.

    Attributes:
        ids: The token id of each symbol. Symbol `n` is the product of merge `n`, and the units come
            after all products.
        symbol_of_id: The inverse of `ids`.
        lefts: The left symbol of each pair that has an entry.
        rights: The right symbol of each such pair.
        entries: Four fields for each pair, from the high bits down. The first is the pair's own
            merge, and the second is one bit for whether that merge is tangled. The third is the
            first merge that can take the right symbol from the left, and the fourth is the first
            that can take the left symbol from the right.
        priorities: For each merge its number, except that merges with tied ranks share one. A last
            entry stands for no merge. It is `None` if no level is tangled.
        merging_units: The symbols of the units that are part of some merge. All other units come
            after them. It is `None` if a merge produces a unit.
        left_parts: The left symbol of each merge.
        competes: Whether each merge is in a tangled level, and is not the only one to start it.
            Where no such merge can apply, the numbers are the true order of firing.
    """

    ids: np.ndarray
    symbol_of_id: np.ndarray
    lefts: np.ndarray
    rights: np.ndarray
    entries: np.ndarray
    priorities: np.ndarray | None
    merging_units: range | None
    left_parts: np.ndarray
    competes: np.ndarray


def order_merges(merges: Merges, unit_ids: np.ndarray) -> MergeOrder:
    """`merges` must come from `firing_merges`."""
    count = len(merges.ranks)
    if count >= NO_MERGE:
        raise Refusal("the number of merges", count, f"keep it under {NO_MERGE}.")
    starts_level = _starts_level(merges)
    tangled = _is_tangled(merges, starts_level)
    # Firing merges arrive shortest first and the sort is stable, so a merge comes after the merges
    # that make its parts.
    order = np.lexsort((np.where(tangled, merges.ranks, ~starts_level), merges.levels))
    merges, tangled, starts_level = merges.select(order), tangled[order], starts_level[order]
    levels, starters = np.unique(merges.levels[starts_level], return_counts=True)
    competes = tangled & ~(starts_level & np.isin(merges.levels, levels[starters == 1]))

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
    pairs = keys >> 32, keys & 0xFFFFFFFF
    return MergeOrder(ids, symbol_of_id, *pairs, entries, priorities, merging, lefts, competes)


def space_period(tokens: dict[bytes, int], merges: Merges) -> int:
    """The length of the tokens that a long run of spaces becomes, if merging it would be slow.

    It is slow when all merges of spaces have one rank, as in SentencePiece's Llama models. The
    leftmost token then grows one merge at a time until it is the longest. The result is 0 for other
    models, and also if that longest token can merge further.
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
    """For each merge, whether its level is tangled.

    Two merges of a level compete if one ends with the token that the other starts with. Without
    such a pair, no merge can spoil another, and their order is free. A pair is also harmless if
    only its left merge starts the level, because that merge is sure to fire first.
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
    """For each merge, lists every symbol that `growing` can have grown from, next to `taken`.

    Those are `growing` itself, its part that faces `taken`, that part's part, and so on.
    `inner_part[n]` is that part of symbol `n`. Returns three columns: the symbol, `taken` and the
    merge's time.
    """
    steps = [(growing, taken, times)]
    while (is_merged := growing < len(inner_part)).any():
        growing, taken, times = inner_part[growing[is_merged]], taken[is_merged], times[is_merged]
        steps.append((growing, taken, times))
    return [np.concatenate(column) for column in zip(*steps, strict=True)]
