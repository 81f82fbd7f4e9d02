"""How many characters `trim_offsets` takes off each end of a token.

token       "Ġab"   "  <mask>"   "ĠĠ"
leading     1       2            2
trailing    0       0            2
"""

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.text import Text

# Unicode's white space, and the byte alphabet's space.
_TRIMMED = "[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000Ġ]"


def edge_spaces(strings: Tensor, trimmed: str = _TRIMMED) -> dict[str, Tensor]:
    """The two columns of `Tokens` that trimming needs."""

    def count(run: str) -> Tensor:
        rest = tf.strings.regex_replace(strings, run, "", replace_global=False)
        return tf.strings.length(strings, "UTF8_CHAR") - tf.strings.length(rest, "UTF8_CHAR")

    return {"leading_spaces": count(f"^{trimmed}+"), "trailing_spaces": count(f"{trimmed}+$")}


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
