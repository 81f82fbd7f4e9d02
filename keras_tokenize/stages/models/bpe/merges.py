"""Which merges of a BPE model can ever fire.

Wherever BPE produces a token, no merge has crossed that token's edges. So it was built exactly as
it is built from its own units alone, and only the last merge of that run can ever make it. This
matters because lists converted from tiktoken or SentencePiece hold several merges for each token,
and some tokens cannot be reached at all.
"""

import itertools
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from keras_tokenize import limits, spec
from keras_tokenize.errors import Refusal
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.bpe.unit_keys import (
    CONTINUES_WORD,
    ENDS_WORD,
    unit_ids,
    word_keys,
)

_NEVER = 1 << 30
_MAX_FORMS = 16


class Merges(NamedTuple):
    """A list of merges, as parallel arrays.

    `lefts`, `rights` and `products` hold *forms*. A form is a token together with the units that it
    was made from. In most models a token has one form, whose number is the token's id. But under
    the prefix `##`, the token `###` has two: one `#` inside a word, and three at the start of a
    word.

    Attributes:
        ids: The token id of each product.
        is_word: Whether the product is made from the units of the whole word that it spells.
        levels: The highest rank among the merges that build each product.
    """

    lefts: np.ndarray
    rights: np.ndarray
    products: np.ndarray
    ranks: np.ndarray
    ids: np.ndarray
    is_word: np.ndarray
    levels: np.ndarray

    def select(self, which: np.ndarray) -> "Merges":
        return Merges(*(column[which] for column in self))

    def have_parts_among(self, ids: frozenset[int]) -> bool:
        return bool(np.isin([self.lefts, self.rights], list(ids)).any())


def firing_merges(
    model: spec.BPE,
    spelling: Spelling,
    stand_ins: frozenset[int] = frozenset(),
) -> Merges:
    """For each form that BPE can reach, the one merge that makes it. Shorter forms come first.

    `stand_ins` are the ids that replace unknown units.
    """
    merges, units = _listed_merges(model, spelling.reserved_ids), unit_ids(model, spelling)
    tokens = {index: token for token, index in model.vocab.items()}
    has_affixes = model.continuing_subword_prefix or model.end_of_word_suffix
    if has_affixes or merges.have_parts_among(stand_ins):
        merges, forms = _by_form(model, merges, tokens, units, stand_ins)
        lengths = np.fromiter(map(len, forms), np.int64)
        ids = np.fromiter(itertools.chain.from_iterable(forms), np.int64)
    else:
        made = [tokens[index] for index in np.unique(merges.products).tolist()]
        lengths = np.fromiter(map(len, made), np.int64)
        id_of_char = np.full(0x110000, -1, np.int64)
        id_of_char[[key // 4 for key in units]] = list(units.values())
        ids = id_of_char[np.frombuffer("".join(made).encode("utf-32-le"), np.uint32)]
    if not len(lengths):
        return merges
    fired, levels = _last_merges(merges, ids, lengths)
    return merges.select(fired)._replace(levels=levels)


def pair_keys(lefts: np.ndarray, rights: np.ndarray) -> np.ndarray:
    return (lefts << 32) + rights


def _listed_merges(model: spec.BPE, reserved_ids: frozenset[int]) -> Merges:
    """The model's merges, sorted by pair. If a pair is listed twice, the last one counts."""
    vocab, skip = model.vocab, len(model.continuing_subword_prefix)
    lefts = np.array([vocab[left] for left, _ in model.merges], np.int64)
    rights = np.array([vocab[right] for _, right in model.merges], np.int64)
    ids = np.array([vocab[left + right[skip:]] for left, right in model.merges], np.int64)
    ranks = np.arange(len(ids)) if model.ranks is None else np.array(model.ranks, np.int64)
    _, from_end = np.unique(pair_keys(lefts, rights)[::-1], return_index=True)
    merges = Merges(lefts, rights, ids, ranks, ids, np.ones(len(ids), bool), ranks)
    merges = merges.select(len(ids) - 1 - from_end)
    has_empty_part = (merges.lefts == vocab.get("")) | (merges.rights == vocab.get(""))
    return merges.select(~(has_empty_part | np.isin(merges.ids, list(reserved_ids))))


def _by_form(
    model: spec.BPE,
    merges: Merges,
    tokens: dict[int, str],
    units: dict[int, int],
    stand_ins: frozenset[int],
) -> tuple[Merges, list[tuple[int, ...]]]:
    """Rewrites merges of tokens as merges of forms, still sorted by pair.

    It also returns the units of each form that they make.
    """
    has_prefix = bool(model.continuing_subword_prefix)
    may_follow = stand_ins | {i for k, i in units.items() if k & CONTINUES_WORD or not has_prefix}
    may_lead = stand_ins | {index for key, index in units.items() if not key & ENDS_WORD}
    forms_of: dict[int, dict[tuple[int, ...], int]] = defaultdict(dict)
    forms_of.update({index: {(index,): index} for index in (*units.values(), *stand_ins)})
    made: list[tuple[int, ...]] = []
    rows: dict[tuple[int, int], tuple[int, ...]] = {}
    listed = np.stack([merges.lefts, merges.rights, merges.ids, merges.ranks], 1).tolist()
    listed.sort(key=lambda merge: len(tokens[merge[2]]))

    made_before = -1
    while made_before < len(made):
        made_before = len(made)
        for left, right, index, rank in listed:
            pairs = itertools.product(list(forms_of[left].items()), list(forms_of[right].items()))
            for (head, head_form), (tail, tail_form) in pairs:
                if (head_form, tail_form) in rows or not (
                    head[-1] in may_lead and tail[0] in may_follow
                ):
                    continue
                forms, joined = forms_of[index], head + tail
                if joined not in forms:
                    forms[joined] = limits.MAX_ID + 1 + len(made)
                    made.append(joined)
                if len(forms) > _MAX_FORMS:
                    reason = f"merges make it from over {_MAX_FORMS} different texts. Remove some."
                    raise Refusal("a token of model.vocab", tokens[index], reason)
                word = tokens[index].removesuffix(model.end_of_word_suffix)
                is_word = bool(word) and joined == tuple(map(units.get, word_keys(model, word)))
                rows[head_form, tail_form] = (forms[joined], rank, index, is_word, rank)
    table = np.array([(*pair, *rest) for pair, rest in sorted(rows.items())], np.int64).reshape(
        -1, 7
    )
    return Merges(*table.T)._replace(is_word=table[:, 5] > 0), made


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
