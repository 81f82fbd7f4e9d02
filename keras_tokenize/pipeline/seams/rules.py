"""Derives from a spec which pairs of characters have a seam between them."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from keras_tokenize import spec
from keras_tokenize.pipeline.seams import models, splitting
from keras_tokenize.pipeline.seams.known_stages import are_all_known
from keras_tokenize.pipeline.seams.normalizing import (
    BLANKS,
    NONE,
    PHRASES,
    Sides,
    code_points,
    marked,
    mask_of,
    pairs_within,
)
from keras_tokenize.regex.syntax import Unsupported
from keras_tokenize.spelling import Spelling
from keras_tokenize.text.char_sets import CharSet, stretch_starts

# How firmly the pre-tokenizers part a pair. A seam needs a level above the pair's obstacle.
INSIDE_WORD, BETWEEN_WORDS, _NO_RESUMING = 1, 2, 3
_MAX_KINDS = 256

AddedTokens = Mapping[bytes, spec.AddedToken]


class Rules(NamedTuple):
    """There is a seam between `a` and `b` if their kinds' level exceeds their keys' obstacle.

    Attributes:
        kinds: For each code point, its row in `levels` and its column.
        keys: For each code point, the character that it ends with once normalized, and the one
            that it starts with. `NONE` stands for the code point itself.
        levels: 0, `INSIDE_WORD` or `BETWEEN_WORDS`. The last row is for a left side that has a seam
            inside itself, and so serves only for resuming.
        obstacles: By `slot_of` a pair of keys: `INSIDE_WORD` if a token of the model holds it,
            `BETWEEN_WORDS` if an added token does, and otherwise 0.
        resuming_level: The lowest level at which the tokens after a seam ignore the text before it.
        shifting: Characters that can shift all later offsets of a text.
        closer: A string that ends a token which may start any distance before it, or `None`.
    """

    kinds: np.ndarray
    keys: np.ndarray
    levels: np.ndarray
    obstacles: np.ndarray
    resuming_level: int
    shifting: str
    closer: str | None


def slot_of(left: np.ndarray, right: np.ndarray, size: int) -> np.ndarray:
    """For arrays or tensors. Pairs that share a slot share its obstacle, which only loses seams."""
    return (left * 8191 + right) % size


def derive_rules(
    tokenizer: spec.TokenizerSpec, spelling: Spelling, raw: AddedTokens, late: AddedTokens
) -> Rules | None:
    """`raw` and `late` are matched before and after the normalizers. `None` means no seams."""
    if not are_all_known(tokenizer):
        return None
    sides = Sides()
    raw_pairs = _avoid(sides, raw)
    inner = models.inner_seams(tokenizer.model, spelling)
    try:
        for normalizer in tokenizer.normalizers:
            sides.normalize(normalizer)
        sets = {chars for stage in tokenizer.pre_tokenizers for chars in splitting.classes(stage)}
    except Unsupported:
        return None
    late_pairs = _avoid(sides, late)
    kind_of, examples = _kinds({*sets, CharSet.of(" "), inner.known if inner else CharSet()})
    if len(examples) > _MAX_KINDS:
        return None

    parted, together, seen = splitting.follow(tokenizer.pre_tokenizers, examples)
    levels = parted * BETWEEN_WORDS
    if inner is not None:
        is_known = inner.known.holds(np.where(seen == ord(" "), ord(spelling.space), seen))
        levels += (together & (is_known[:, None] | is_known)) * INSIDE_WORD
    # The last kind is that of `NONE`.
    levels = np.pad(levels, (0, 1))

    # A right side with two fates needs both to agree, and only one has its pairs looked up.
    key_of = _keys(tokenizer, spelling)
    has_one_key = np.equal(*key_of[sides.right])
    sides.right[:, ~has_one_key & marked(map(chr, late_pairs[1]))[sides.right[1]]] = NONE
    fates = np.ravel_multi_index((*kind_of[sides.right], has_one_key), (*levels.shape, 2))
    fates, columns = np.unique(fates, return_inverse=True)
    one, other, has_one_key = np.unravel_index(fates, (*levels.shape, 2))
    levels = np.minimum(levels[:, one], levels[:, other])
    levels[(levels == INSIDE_WORD) & ~has_one_key.astype(bool)] = 0
    if not levels.any():
        return None

    keys = key_of[np.stack([sides.left, sides.right[0]])]
    added = np.hstack([np.take_along_axis(keys, raw_pairs, 1), key_of[late_pairs]])
    held = key_of[inner.held] if inner and (levels == INSIDE_WORD).any() else added
    # Leaving out the keys that meet no obstacle makes the stored table far smaller.
    keys[0, ~np.isin(keys[0], np.append(held[0], added[0]))] = NONE
    keys[1, ~np.isin(keys[1], np.append(held[1], added[1]))] = NONE
    has_codes = tokenizer.dictionary is not None and tokenizer.dictionary.has_language_codes
    rules = Rules(
        np.stack([kind_of[sides.left], columns]),
        keys,
        np.vstack([levels, levels.any(0) * BETWEEN_WORDS]),
        _obstacles(held, added),
        _NO_RESUMING if has_codes else _resuming_level(tokenizer.model, sides, inner),
        "".join(sorted(sides.deleted)),
        "<<" if has_codes else None,
    )
    for point, stand_in in PHRASES.items():
        level = rules.levels[tuple(rules.kinds[:, stand_in])]
        left, right = keys[:, stand_in]
        obstacle = rules.obstacles[slot_of(left, right, len(rules.obstacles))]
        if sides.left[point] != NONE and level > obstacle and level >= rules.resuming_level:
            rules.kinds[0, point] = len(levels)
    return rules


def _avoid(sides: Sides, tokens: AddedTokens) -> np.ndarray:
    """Keeps a seam's left side out of every match. Returns the pairs that the tokens hold."""
    contents = [content.decode(errors="replace") for content in tokens]
    sides.drop(left=marked(content[-1] for content in contents))
    if any(token.lstrip or token.rstrip for token in tokens.values()):
        sides.drop(left=mask_of(BLANKS))
    return pairs_within(contents)


def _kinds(sets: set[CharSet]) -> tuple[np.ndarray, np.ndarray]:
    """Each code point's kind, and an example of each. Members of a kind are in the same sets."""
    starts = stretch_starts(sets)
    memberships = np.packbits([chars.holds(starts) for chars in sets], axis=0)
    _, firsts, kinds = np.unique(memberships, return_index=True, return_inverse=True, axis=1)
    lengths = np.diff(np.minimum(starts, NONE), append=NONE)
    # The order of a set of sets varies, so the kinds are numbered by their examples.
    numbers = np.argsort(np.argsort(firsts))[kinds.ravel()]
    return np.append(np.repeat(numbers, lengths), len(firsts)), starts[np.sort(firsts)]


def _keys(tokenizer: spec.TokenizerSpec, spelling: Spelling) -> np.ndarray:
    """Each code point itself, but a space for whatever stands for a space."""
    marks = [s.replacement for s in tokenizer.pre_tokenizers if isinstance(s, spec.Metaspace)]
    keys = np.arange(NONE + 1)
    keys[code_points("".join([spelling.space, *marks]))] = ord(" ")
    return keys


def _obstacles(held: np.ndarray, added: np.ndarray) -> np.ndarray:
    obstacles = np.zeros(min(4 * held.shape[1], 1 << 18) + 4099, np.uint8)
    obstacles[slot_of(held[0], held[1], len(obstacles))] = INSIDE_WORD
    obstacles[slot_of(added[0], added[1], len(obstacles))] = BETWEEN_WORDS
    return obstacles


def _resuming_level(model: spec.Model, sides: Sides, inner: models.InnerSeams | None) -> int:
    has_running_score = isinstance(model, spec.Unigram) and model.float32_sums
    # No Unicode form writes a control character, so one that is deleted stood in the text itself.
    are_visible = all(c < " " or "\x7f" <= c < "\xa0" for c in sides.deleted)
    if has_running_score or not are_visible or sides.deleted & sides.written:
        return _NO_RESUMING
    return INSIDE_WORD if inner and inner.resumes else BETWEEN_WORDS
