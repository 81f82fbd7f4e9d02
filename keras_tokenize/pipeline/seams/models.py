"""Where a model's tokens part inside a word: between two characters that no token holds."""

from typing import NamedTuple

import numpy as np

from keras_tokenize import spec
from keras_tokenize.pipeline.seams.normalizing import pairs_within
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.bpe.first_symbols import Alphabet
from keras_tokenize.text.char_sets import ANY, CharSet


class InnerSeams(NamedTuple):
    """What a seam inside a word needs.

    Attributes:
        held: The pairs of characters that it must not be between.
        known: One of its sides must be among these, since neighbouring unknown tokens may fuse.
        resumes: Whether the tokens after it ignore the text before it, too.
    """

    held: np.ndarray
    known: CharSet
    resumes: bool


def inner_seams(model: spec.Model, spelling: Spelling) -> InnerSeams | None:
    """`None` for a model that needs to see a word whole."""
    if spelling.byte_level:
        # Real vocabularies hold nearly every pair of bytes, unless they have no merges at all.
        if not isinstance(model, spec.BPE) or model.merges or model.fuse_unk:
            return None
        is_local = _merges_only_neighbours(model, spelling)
        return InnerSeams(pairs_within([]), ANY, True) if is_local else None
    if isinstance(model, spec.Unigram):
        unknown, resumes = model.pieces[model.unk_id or 0], _sums_are_exact(model)
    elif isinstance(model, spec.BPE) and _merges_only_neighbours(model, spelling):
        unknown, resumes = model.unk_token or "", True
    else:
        return None
    vocab, reserved = model.vocab, spelling.reserved_ids
    known = (t for t in vocab if len(t) == 1 and vocab[t] not in reserved and t not in unknown)
    return InnerSeams(pairs_within(vocab), CharSet.of("".join(known)), resumes)


def drops_units(model: spec.Model, spelling: Spelling) -> bool:
    """Whether a word can be left without any token."""
    return isinstance(model, spec.BPE) and Alphabet(model, spelling).drops_units


def _merges_only_neighbours(model: spec.BPE, spelling: Spelling) -> bool:
    """Whether each merge joins characters that are neighbours in the text, wherever they are."""
    if model.continuing_subword_prefix or model.end_of_word_suffix or model.ignore_merges:
        return False
    stand_ins = {model.unk_token, *(f"<0x{byte:02X}>" for byte in range(256))}
    merges_stand_ins = any(a in stand_ins or b in stand_ins for a, b in model.merges)
    return not (merges_stand_ins or drops_units(model, spelling))


def _sums_are_exact(model: spec.Unigram) -> bool:
    """Otherwise the score of a word's start changes how later sums round, and so breaks ties."""
    scaled = np.array(model.scores) * 2**30
    return bool((scaled == np.round(scaled)).all() and np.abs(model.scores).max() < 2**10)
