"""Unigram: the pieces whose scores have the highest sum."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.ops import arrays
from keras_tokenize.ops.arrays import Tensor
from keras_tokenize.ops.text import Text
from keras_tokenize.ops.tokens import Tokens
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.models.unigram_cuts import Cuts
from keras_tokenize.stages.models.unigram_unknowns import Unknowns
from keras_tokenize.stages.models.unigram_viterbi import Viterbi
from keras_tokenize.stages.models.units import spell_in_units, split_units, text_of
from keras_tokenize.tables.spelling import Spelling

MAX_PIECE_UNITS = 512  # As in SentencePiece. A chunk of a long word takes its square in memory.
MAX_SCORE = 1e200  # No sum of these overflows.
_UNKNOWN_PENALTY = 10.0


class Unigram(Model):
    def __init__(self, model: spec.Unigram, spelling: Spelling) -> None:
        super().__init__()
        self._byte_level = spelling.byte_level
        pieces = spelling.spell_all(model.vocab)
        ids = np.fromiter(pieces.values(), np.int32, len(pieces))
        symbols, lengths = spell_in_units(pieces, spelling.byte_level)
        scores = np.array(model.scores, np.float64)
        _check(model, spelling, ids, lengths, scores)

        unknown_score = scores.min() - _UNKNOWN_PENALTY
        self._viterbi = Viterbi(symbols, lengths, scores[ids], unknown_score)
        self._ids = tf.constant(np.append(ids, [model.unk_id or 0] * 2), tf.int32)
        self._unknowns, literal = None, b""
        if model.unk_id is not None:
            literal = spelling.spell(model.pieces[model.unk_id]) or b""
            # Unknown units alone outscore a piece only if scores are positive.
            fusable = {
                piece: index
                for piece, index in pieces.items()
                if unknown_score > 0 or (literal and literal in piece)
            }
            self._unknowns = Unknowns(model, spelling, fusable)

        # An array, since a module would look into each item of a list.
        self._likely_words = np.array(_likely_words(pieces, spelling), object)
        self._cuts = Cuts(pieces, literal, self._viterbi.sums_are_exact)

    def whole_words(self) -> dict[bytes, int]:
        words = self._likely_words
        if not len(words):
            return {}
        tokens = self.encode(text_of(words), spans=False)
        splits = tokens.splits.numpy()
        is_whole = np.diff(splits) == 1
        ids = tokens.ids.numpy()[splits[:-1][is_whole]]
        return dict(zip(words[is_whole], ids.tolist(), strict=True))

    def cuts(self, text: Text, starts_piece: Tensor | None = None) -> Tensor | None:
        return self._cuts(text, starts_piece)

    def encode(self, words: Text, spans: bool) -> Tokens:
        units = split_units(words, self._byte_level)
        firsts, pieces = self._viterbi.best_paths(units)
        ids = arrays.take(self._ids, pieces)
        if self._unknowns is None:
            return units.tokens(units.splits(firsts), ids, firsts, spans)
        return self._unknowns.resolve(units, firsts, ids, spans)


def _check(
    model: spec.Unigram,
    spelling: Spelling,
    ids: np.ndarray,
    lengths: np.ndarray,
    scores: np.ndarray,
) -> None:
    if model.unk_id is None:
        if not spelling.byte_level or np.count_nonzero(lengths == 1) < 256:
            raise Refusal(
                "model.unk_id",
                None,
                "a character outside the vocabulary would have no id, and `tokenizers` fails on "
                "one. Set it to the id of an unknown token, or train with `unk_token`.",
            )
    elif not 0 <= model.unk_id < len(model.pieces):
        raise Refusal("model.unk_id", model.unk_id, "no piece has this id. Name one that does.")
    for index in ids[lengths > MAX_PIECE_UNITS]:
        reason = f"a piece may have {MAX_PIECE_UNITS} characters. Make it an added token instead."
        raise Refusal(f"model.vocab[{index}]", model.pieces[index], reason)
    for index in np.flatnonzero(~(np.abs(scores) <= MAX_SCORE)):
        reason = f"a score must be a number within ±{MAX_SCORE}. Give the piece's log probability."
        raise Refusal(f"model.vocab[{index}]", [model.pieces[index], model.scores[index]], reason)


def _likely_words(pieces: Mapping[bytes, int], spelling: Spelling) -> list[bytes]:
    """Where words start with a space or at a cut, other pieces would only slow their lookup."""
    spaces = (b" ", spelling.spell("▁") or b" ")
    if not any(piece.startswith(spaces) for piece in pieces):
        return list(pieces)
    return [piece for piece in pieces if piece.startswith(spaces) or piece[0] <= ord("?")]
