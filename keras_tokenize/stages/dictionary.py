"""Marian and M2M100 split with SentencePiece, and then look each piece up in a `vocab.json`.

text       >>de<<   ▁a   ñ       ▁b
model               7    <unk>   9
result     3        20   41      <unk>     the dictionary has `ñ`, and lacks `▁b`

For a run of characters that the model lacks, the piece is that run itself.
"""

from collections.abc import Mapping

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, after, before, count_below, positions, take
from keras_tokenize.arrays.filters import keep
from keras_tokenize.arrays.lookup import StaticTable
from keras_tokenize.errors import Refusal
from keras_tokenize.formats.roles import unknown_id
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.added_tokens import AddedTokens, Matches
from keras_tokenize.text import Text
from keras_tokenize.text.char_masks import MaskReader, SetTables
from keras_tokenize.text.char_sets import CharSet
from keras_tokenize.text.tokens import Tokens


def _reachable(tokenizer: spec.TokenizerSpec, dictionary: spec.Dictionary) -> dict[str, int]:
    return {t: index for t, index in tokenizer.vocab.items() if index not in dictionary.hidden_ids}


class Dictionary(tf.Module):
    """Turns the model's ids into the dictionary's."""

    def __init__(self, tokenizer: spec.TokenizerSpec, spelling: Spelling) -> None:
        super().__init__()
        model, dictionary = tokenizer.model, tokenizer.dictionary
        assert dictionary is not None
        vocab = _reachable(tokenizer, dictionary)
        by_id = sorted(model.vocab, key=model.vocab.__getitem__)
        self._ids = arrays.constant([vocab.get(p, dictionary.unk_id) for p in by_id], np.int32)
        self._model_unk_id = unknown_id(model)

        pieces = {piece.decode() for piece in spelling.spell_all(model.vocab)}
        alphabet = {piece for piece in pieces if len(piece) == 1}
        spelled = Spelling(space=spelling.space).spell_all(vocab)
        foreign = {run: i for run, i in spelled.items() if alphabet.isdisjoint(run.decode())}
        self._runs = None
        if foreign and not getattr(model, "byte_fallback", False):
            if isinstance(model, spec.Unigram):
                _check_alphabet(pieces, alphabet)
            ids = np.fromiter(foreign.values(), np.int32)
            self._runs = StaticTable(list(foreign), ids, dictionary.unk_id)
            self._alphabet = CharSet.of("".join(alphabet))
            self._sets = SetTables([self._alphabet])

    def __call__(self, tokens: Tokens, text: Text) -> Tokens:
        """`text` is the normalized text that the model has split into `tokens`."""
        ids = take(self._ids, tokens.ids)
        if (runs := self._runs) is None:
            return tokens._replace(ids=ids)
        is_unknown = tf.equal(tokens.ids, self._model_unk_id)

        def with_runs() -> Tensor:
            # Each run of characters outside the alphabet is one unknown token, in the same order.
            is_foreign = ~MaskReader(text, self._sets).run(lambda view: view.mask(self._alphabet))
            goes_on = is_foreign & before(is_foreign) & ~text.starts_row
            starts, lasts = (
                positions(is_foreign & ~goes_on),
                positions(is_foreign & ~after(goes_on)),
            )
            found = runs.lookup(text.substrings(starts, lasts + 1))
            return arrays.overwrite(ids, positions(is_unknown), found)

        return tokens._replace(ids=only_if(tf.reduce_any(is_unknown, 0), with_runs, ids))


def _check_alphabet(pieces: set[str], alphabet: set[str]) -> None:
    """The trainer makes a piece of each character that it uses, unless a user's symbol has it."""
    for piece in pieces:
        if not alphabet.issuperset(piece):
            reason = "it holds a character that is no piece itself. Add that character as a piece."
            raise Refusal("a piece", piece, reason)


class LanguageCodes(AddedTokens):
    """Marian takes a text that opens with `>>`, up to the first `<<`, as one token."""

    def __init__(self, tokenizer: spec.TokenizerSpec) -> None:
        dictionary = tokenizer.dictionary
        assert dictionary is not None
        codes: Mapping[bytes, spec.AddedToken] = {
            b">>": spec.AddedToken(dictionary.unk_id, ">>"),
            **{
                token.encode(): spec.AddedToken(index, token)
                for token, index in _reachable(tokenizer, dictionary).items()
                if token.startswith(">>") and token.endswith("<<")
            },
        }
        super().__init__(codes, split_special_tokens=False, trims=False)
        self._kinds = StaticTable(list(codes), np.arange(len(codes), dtype=np.int32), 0)

    def _find(self, text: Text, starts: Tensor) -> Matches:
        def doubled(char: str) -> Tensor:
            is_char = tf.equal(text.data, ord(char))
            return is_char & after(is_char & ~text.starts_row)

        starts, closers = positions(doubled(">") & text.starts_row), positions(doubled("<"))
        ends = take(tf.concat([closers, [text.size]], 0), count_below(closers, starts)) + 2
        rows = count_below(text.bounds, starts, inclusive=True) - 1
        rows, starts, ends = keep(ends <= take(text.bounds, rows + 1), rows, starts, ends)
        return Matches(self._kinds.lookup(text.substrings(starts, ends)), rows, starts, ends)
