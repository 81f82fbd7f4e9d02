"""Unigram: the pieces whose scores have the highest sum."""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor
from keras_tokenize.errors import Refusal
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.models.unigram import grades
from keras_tokenize.stages.models.unigram.close_calls import CloseCalls
from keras_tokenize.stages.models.unigram.cuts import PieceCuts
from keras_tokenize.stages.models.unigram.few_words import FewWords
from keras_tokenize.stages.models.unigram.foreign import ForeignRuns
from keras_tokenize.stages.models.unigram.rounding import MAX_FLOAT32_SCORE
from keras_tokenize.stages.models.unigram.unknowns import Unknowns
from keras_tokenize.stages.models.unigram.viterbi import Viterbi
from keras_tokenize.stages.models.units import Units, spell_in_units, split_units, text_of
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens

# SentencePiece has the same limit. Each chunk of a long word takes its square in memory.
MAX_PIECE_UNITS = 512
MAX_SCORE = 1e200  # No sum of these overflows.
_UNKNOWN_PENALTY = 10.0


class Unigram(Model):
    """Splits words with Viterbi, and then resolves unknown tokens.

    For a `.model`, whose sums are float32, `encode` returns each piece packed with its winning
    margin. `in_context` re-checks the close calls and unpacks real ids.
    """

    takes_few_words = True

    def __init__(self, model: spec.Unigram, spelling: Spelling) -> None:
        super().__init__()
        self._byte_level = spelling.byte_level
        pieces = spelling.spell_all(model.vocab)
        ids = np.fromiter(pieces.values(), np.int32, len(pieces))
        symbols, lengths = spell_in_units(pieces, spelling.byte_level)
        scores = np.array(model.scores, np.float64)
        _check(model, spelling, ids, lengths, scores)

        unknown_score = scores.min() - _UNKNOWN_PENALTY
        if model.float32_sums:
            unknown_score = float(np.float32(unknown_score))
        self._viterbi = Viterbi(symbols, lengths, scores[ids], unknown_score)
        self._close_calls = (
            CloseCalls(self._viterbi, self._byte_level) if model.float32_sums else None
        )
        self._ids = tf.constant(np.append(ids, [model.unk_id or 0] * 2), tf.int32)
        self._unknowns, literal = None, b""
        if model.unk_id is not None:
            literal = spelling.spell(model.pieces[model.unk_id]) or b""
            # Fused unknown tokens can spell a piece if it holds the unknown token's own text, or if
            # scores are positive, so that a run of unknown units can outscore it.
            fusable = {
                piece: index
                for piece, index in pieces.items()
                if unknown_score > 0 or (literal and literal in piece)
            }
            self._unknowns = Unknowns(model, spelling, fusable)

        self._foreign = None
        if not (spelling.byte_level or model.float32_sums) and routes.foreign_runs():
            self._foreign = ForeignRuns(pieces, unknown_score, self._viterbi.score_error)

        # This is an array because `tf.Module` would look into each item of a list.
        self._likely_words = np.array(_likely_words(pieces, spelling), object)
        may_restart_sums = self._viterbi.sums_are_exact or model.float32_sums
        self._cuts = PieceCuts(pieces, literal, may_restart_sums)
        lattice = self._viterbi.lattice
        self._few_words = FewWords(pieces, self._byte_level, lattice.scores, lattice.unknown)
        self.spaces_open_words = may_restart_sums and self._cuts.spaces_lead
        self.closing_marks = self._cuts.closing_marks

    def whole_words(self) -> dict[bytes, int]:
        words = self._likely_words
        if not len(words):
            return {}
        tokens = self.encode(text_of(words), spans=False)
        splits = tokens.splits.numpy()
        is_whole = np.diff(splits) == 1
        ids = tokens.ids.numpy()[splits[:-1][is_whole]]
        return dict(zip(words[is_whole], ids.tolist(), strict=True))

    def cuts(self, text: Text, starts_piece: Tensor) -> Tensor:
        return self._cuts(text, starts_piece)

    def encode(self, words: Text, spans: bool) -> Tokens:
        units = split_units(words, self._byte_level, self._foreign and self._foreign(words))
        firsts, pieces = self._viterbi.best_paths(units, graded=self._close_calls is not None)
        if self._close_calls is not None:
            return units.tokens(units.splits(firsts), pieces, firsts, spans)
        return self._tokens(units, firsts, pieces, spans)

    def encode_few(self, words: Tensor, spans: bool) -> tuple[Tokens, bool]:
        found, firsts, pieces = self._few_words.best_paths(words, self._close_calls is not None)
        if self._close_calls is not None:
            return found.tokens(firsts, pieces, spans), True
        ids = arrays.pick(self._ids, pieces)
        tokens = found.tokens(firsts, ids, spans)
        if (unknowns := self._unknowns) is None:
            return tokens, True
        return only_if(
            unknowns.may_change(ids),
            lambda: unknowns.resolve(found.units(), firsts, ids, spans),
            tokens,
        ), True

    def in_context(
        self, tokens: Tokens, text: Text, starts: Tensor, ends: Tensor, word_splits: Tensor
    ) -> Tokens:
        if self._close_calls is None:
            return tokens
        splits, pieces, *_ = self._close_calls(tokens, text, starts, ends, word_splits)
        spans, count = tokens.starts is not None, tf.size(pieces)

        def resolved() -> Tokens:
            # Each piece counts as one unit here. Its place in bytes is computed only if it is used.
            units = split_units(
                Text(text.data, tf.concat([starts, [text.size]], 0)), self._byte_level
            )
            firsts = arrays.splits_of(arrays.take(self._viterbi.lattice.lengths, pieces))
            units = units._replace(
                at=arrays.take(units.at, firsts),
                starts_word=arrays.mask_at(splits, count + 1),
                bounds=splits,
            )
            return self._tokens(units, tf.range(count), pieces, spans)

        if not spans:
            ids = arrays.take(self._ids, pieces)
            if self._unknowns is None:
                return Tokens(splits, ids)
            return only_if(self._unknowns.may_change(ids), resolved, Tokens(splits, ids))
        tokens = resolved()
        owners = arrays.row_ids(tokens.splits)
        return tokens._replace(
            starts=tokens.starts - arrays.take(starts, owners),
            ends=tokens.ends - arrays.take(ends, owners),
        )

    def confirmed(self, rows: Tokens, words: Tensor) -> tuple[Tokens, Tensor | bool]:
        if self._close_calls is None:
            return rows, True
        ids = arrays.pick(self._ids, grades.piece_of(rows.ids))
        are_right = self._close_calls.are_absent(rows, words)
        if self._unknowns is not None:
            are_right &= ~self._unknowns.may_change(ids)
        return rows._replace(ids=ids), are_right

    def _tokens(self, units: Units, firsts: Tensor, pieces: Tensor, spans: bool) -> Tokens:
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
    limit = MAX_FLOAT32_SCORE if model.float32_sums else MAX_SCORE
    for index in np.flatnonzero(~(np.abs(scores) <= limit)):
        reason = f"a score must be a number within ±{limit:g}. Give the piece's log probability."
        raise Refusal(f"model.vocab[{index}]", [model.pieces[index], model.scores[index]], reason)


def _likely_words(pieces: Mapping[bytes, int], spelling: Spelling) -> list[bytes]:
    """The pieces that can be a whole word. Any others would only slow the lookup of words.

    If pieces have leading spaces, a word starts with a space or, after a cut, with punctuation.
    """
    spaces = (b" ", spelling.spell("▁") or b" ")
    if not any(piece.startswith(spaces) for piece in pieces):
        return list(pieces)
    return [piece for piece in pieces if piece.startswith(spaces) or piece[0] <= ord("?")]
