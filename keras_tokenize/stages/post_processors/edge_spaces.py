"""How many characters `trim_offsets` takes off each end of a token.

token       "Ġab"   "  <mask>"   "ĠĠ"
leading     1       2            2
trailing    0       0            2
"""

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.text import Text
from keras_tokenize.text.tokens import Tokens

# Unicode's white space, and the byte alphabet's space.
_TRIMMED = "[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000Ġ]"


def edge_spaces(strings: Tensor, trimmed: str = _TRIMMED) -> dict[str, Tensor]:
    """The two columns of `Tokens` that trimming needs."""

    def count(run: str) -> Tensor:
        rest = tf.strings.regex_replace(strings, run, "", replace_global=False)
        return tf.strings.length(strings, "UTF8_CHAR") - tf.strings.length(rest, "UTF8_CHAR")

    return {"leading_spaces": count(f"^{trimmed}+"), "trailing_spaces": count(f"{trimmed}+$")}


def counted_in_bytes(tokens: Tokens, text: Text, keeps_prefix_space: bool) -> Tokens:
    """For byte offsets into `text`, the same counts in bytes, so that no character is cut."""

    def convert() -> Tokens:
        chars_before = arrays.splits_of(tf.cast(~text.inside_char, tf.int32))
        char_starts = arrays.positions(tf.concat([~text.inside_char, [True]], 0))
        row_starts = arrays.repeat(text.bounds[:-1], arrays.lengths_of(tokens.splits))
        starts, ends = row_starts + tokens.starts, row_starts + tokens.ends

        def moved(at: Tensor, chars: Tensor) -> Tensor:
            number = tf.clip_by_value(take(chars_before, at) + chars, 0, chars_before[-1])
            return take(char_starts, number)

        leading = moved(starts, tokens.leading_spaces) - starts
        if keeps_prefix_space:
            # Trimming knows the space that was put before a text by its count of 1, and keeps it.
            is_prefix = tf.equal(tokens.starts, 0) & tf.equal(tokens.leading_spaces, 1)
            leading = tf.where(is_prefix, 1, leading)
        trailing = ends - moved(ends, tf.negative(tokens.trailing_spaces))
        return tokens._replace(leading_spaces=leading, trailing_spaces=trailing)

    return only_if(~text.is_ascii, convert, tokens)


class ModelEdgeSpaces(tf.Module):
    """For a model's tokens. The reference trims Unigram's unknown token by the text it covers."""

    def __init__(self, tokenizer: spec.TokenizerSpec, byte_level: bool) -> None:
        super().__init__()
        self._by_id = edge_spaces(tf.constant([token or "" for token in tokenizer.tokens]))
        self._unk_id = getattr(tokenizer.model, "unk_id", None)
        self._trimmed = " " if byte_level else _TRIMMED

    def __call__(self, ids: Tensor, text: Text, starts: Tensor, ends: Tensor) -> dict[str, Tensor]:
        counts = {name: take(column, ids) for name, column in self._by_id.items()}
        if self._unk_id is not None:
            at = arrays.positions(tf.equal(ids, self._unk_id))
            covered = text.substrings(take(starts, at), take(ends, at))
            for name, column in edge_spaces(covered, self._trimmed).items():
                counts[name] = arrays.overwrite(counts[name], at, column)
        return counts
