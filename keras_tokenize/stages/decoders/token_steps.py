"""The decoder steps that rewrite each token by itself.

tokens       "▁a"  "▁b"  "c"
is_first     1     0     0
Metaspace    "a"   " b"  "c"

The same code runs once over the vocabulary and, for a step that follows a merge, in the graph.
"""

from collections.abc import Callable, Sequence

import numpy as np
import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.errors import Refusal
from keras_tokenize.regex import Matcher
from keras_tokenize.spelling import BYTE_ALPHABET
from keras_tokenize.text import Text, between
from keras_tokenize.text.char_sets import ANY, CharSet, named
from keras_tokenize.text.edits import Edits, splice

_MAX_STRIP = 1000  # RE2's largest count of repeats.
_MAX_STREAMED_PATTERN = 64
_CLEAN_UP = (
    (r" ([.?!,])", r"\1"),
    (r" ' ", "'"),
    (r" (n't|'m)", r"\1"),
    (r" do not", " don't"),
    (r" ('s|'ve|'re)", r"\1"),
)


class Rewrite(tf.Module):
    """One step. `None` is the lack of a decoder, which puts a space between tokens.

    Attributes:
        reads_first: A row's first token is treated differently.
        reads_last: A row's last token is.
        can_stream: More text can only add to this step's result, and never change it, provided
            that `without_open_match` first holds back an unfinished match.
    """

    def __init__(self, step: spec.Decoder | None) -> None:
        super().__init__()
        self._step = step
        self.reads_first = isinstance(step, spec.WordPieceDecoder | None) or (
            isinstance(step, spec.Metaspace) and step.prepend_scheme != "never"
        )
        self.reads_last = isinstance(step, spec.BPEDecoder)
        self.can_stream = (
            isinstance(step, spec.Metaspace | spec.StripDecoder) or step == spec.STRIP_WHITE_SPACE
        )
        if step == spec.STRIP_WHITE_SPACE:
            return
        if isinstance(step, spec.Replace) and step.pattern.is_regex:
            self._matcher = Matcher(step.pattern, "decoder.pattern")
        elif isinstance(step, spec.Replace):
            self.can_stream = 0 < len(step.pattern.text) <= _MAX_STREAMED_PATTERN
        elif isinstance(step, spec.StripDecoder) and max(step.start, step.stop) > _MAX_STRIP:
            raise Refusal("decoder", step, f"start and stop may be at most {_MAX_STRIP}.")

    @property
    def touched(self) -> CharSet:
        """The characters that this step may remove, or match as part of a pattern."""
        match self._step:
            case spec.STRIP_WHITE_SPACE:
                return named("onig_space") | CharSet.of("\x1c\x1d\x1e\x1f")
            case spec.Replace(pattern=pattern) if not pattern.is_regex:
                return CharSet.of(pattern.text)
            case spec.Metaspace(replacement=chars) | spec.StripDecoder(content=chars):
                return CharSet.of(chars)
        return ANY

    def without_open_match(self, texts: Tensor) -> Tensor:
        """Drops a text's end where more text could complete it to the pattern of a `Replace`."""
        if not isinstance(self._step, spec.Replace) or self._step.pattern.is_regex:
            return texts
        return _without_open_match(texts, self._step.pattern.text)

    def __call__(self, tokens: Tensor, is_first: Tensor | bool, is_last: Tensor | bool) -> Tensor:
        match self._step:
            case None:
                return _either(is_first, lambda: tokens, lambda: " " + tokens)
            case spec.Metaspace(replacement=mark):
                return _either(
                    is_first if self.reads_first else False,
                    lambda: _replace(tokens, mark, ""),
                    lambda: _replace(tokens, mark, " "),
                )
            case spec.BPEDecoder(suffix=suffix):
                return _either(
                    is_last,
                    lambda: _replace(tokens, suffix, ""),
                    lambda: _replace(tokens, suffix, " "),
                )
            case spec.WordPieceDecoder(prefix=prefix, cleanup=cleanup):
                spaced = _either(is_first, lambda: tokens, lambda: _spaced(tokens, prefix))
                return _rewritten(spaced, _CLEAN_UP) if cleanup else spaced
            case spec.CTC(pad_token=blank, word_delimiter_token=delimiter, cleanup=cleanup):
                kept = _replace(tokens, blank, "")
                return _replace(_rewritten(kept, _CLEAN_UP), delimiter, " ") if cleanup else kept
            case spec.StripDecoder(content=content, start=start, stop=stop):
                return strip(tokens, content, start, stop)
            case spec.STRIP_WHITE_SPACE:
                # RE2 reads only the two ends, where a `Matcher` would read the whole text.
                spans = (
                    _literal(chr(a)) + "-" + _literal(chr(b - 1)) for a, b in self.touched.ranges
                )
                spaces = f"[{''.join(spans)}]+"
                return _without(tokens, rf"\A{spaces}", rf"{spaces}\z")
            case spec.Replace(pattern=pattern, content=content) if pattern.is_regex:
                text = Text.from_strings(tokens)
                return splice(text, Edits(*self._matcher(text), tf.constant(content))).strings()
            case spec.Replace(pattern=pattern, content=content):
                # Not even an empty pattern matches in an empty token.
                return tf.where(tf.equal(tokens, ""), "", _replace(tokens, pattern.text, content))
        return _alphabet_to_bytes(Text.from_strings(tokens)).strings()


def strip(strings: Tensor, char: str, start: int, stop: int) -> Tensor:
    """Removes up to `start` of `char` from the front of each string, and `stop` from its end."""
    sides = (start, "^{}{{1,{}}}"), (stop, "{}{{1,{}}}$")
    return _without(
        strings, *(side.format(_literal(char), count) for count, side in sides if count)
    )


def _without(strings: Tensor, *patterns: str) -> Tensor:
    """Removes the first match of each pattern."""
    for pattern in patterns:
        strings = tf.strings.regex_replace(strings, pattern, "", replace_global=False)
    return strings


def _without_open_match(texts: Tensor, pattern: str) -> Tensor:
    if not (starts := _proper_prefixes(pattern)):
        return texts
    # Whole matches are stepped over, since the next match cannot begin inside one.
    return tf.strings.regex_replace(
        texts, rf"({_literal(pattern)})|(?:{'|'.join(starts)})\z", r"\1"
    )


def _proper_prefixes(pattern: str) -> list[str]:
    return [_literal(pattern[:size]) for size in range(1, len(pattern))]


def _either(
    condition: Tensor | bool, if_true: Callable[[], Tensor], if_false: Callable[[], Tensor]
) -> Tensor:
    if isinstance(condition, bool):
        return if_true() if condition else if_false()
    return tf.where(condition, if_true(), if_false())


def _literal(text: str) -> str:
    return "".join(rf"\x{{{ord(char):x}}}" for char in text)


def _replace(strings: Tensor, old: str, new: str) -> Tensor:
    return tf.strings.regex_replace(strings, _literal(old), new.replace("\\", "\\\\"))


def _spaced(tokens: Tensor, prefix: str) -> Tensor:
    """Tokens that continue a word lose their prefix, and the others gain a space."""
    size = len(prefix.encode())
    continues = tf.equal(tf.strings.substr(tokens, 0, size), prefix)
    starts = tf.where(continues, size + 1, 0)
    return tf.strings.substr(" " + tokens, starts, tf.strings.length(tokens) + 1 - starts)


def replace_in_turn(
    strings: Tensor, steps: Sequence[spec.Replace], is_open: Tensor | None = None
) -> Tensor:
    """Applies `Replace` steps whose patterns are strings, and not empty ones.

    Where `is_open`, each step first drops an end that more text could complete to its pattern.
    """
    rules = [(_literal(s.pattern.text), s.content.replace("\\", "\\\\")) for s in steps]
    if is_open is None:
        return _rewritten(strings, rules)
    ends = [prefix for step in steps for prefix in _proper_prefixes(step.pattern.text)]
    at = _matching(strings, [*(rf"{pattern}\C*" for pattern, _ in rules), *ends])
    found, is_open = (
        tf.gather_nd(strings, at),
        tf.gather_nd(tf.broadcast_to(is_open, tf.shape(strings)), at),
    )
    for step, rule in zip(steps, rules, strict=True):
        found = tf.where(is_open, _without_open_match(found, step.pattern.text), found)
        found = tf.strings.regex_replace(found, *rule)
    return tf.tensor_scatter_nd_update(strings, at, found)


def _rewritten(strings: Tensor, rules: Sequence[tuple[str, str]]) -> Tensor:
    at = _matching(strings, [rf"(?:{'|'.join(pattern for pattern, _ in rules)})\C*"])
    found = tf.gather_nd(strings, at)
    for pattern, rewrite in rules:
        found = tf.strings.regex_replace(found, pattern, rewrite)
    return tf.tensor_scatter_nd_update(strings, at, found)


def _matching(strings: Tensor, endings: Sequence[str]) -> Tensor:
    """Most strings need no rule, and one pass finds those that end in one of these patterns."""
    return tf.where(tf.strings.regex_full_match(strings, rf"\C*(?:{'|'.join(endings)})"))


def _alphabet_to_bytes(text: Text) -> Text:
    """A token that has any character outside the byte alphabet stays as it is."""
    byte_of = np.full(ord(max(BYTE_ALPHABET)) + 2, -1, np.int32)
    byte_of[list(map(ord, BYTE_ALPHABET))] = range(256)
    wide = text.wide_chars
    wide_bytes = take(tf.constant(byte_of), tf.minimum(wide.code_points, len(byte_of) - 1))
    is_alphabet = arrays.place(wide_bytes >= 0, wide.at, text.size, False)
    is_alphabet |= between(text.data, 0x21, 0x7E) | text.inside_char
    rows = arrays.row_ids(text.bounds)
    stays = take(arrays.mask_at(take(rows, positions(~is_alphabet)), tf.size(text.bounds)), rows)
    translated = arrays.place(tf.cast(wide_bytes, tf.uint8), wide.at, text.size)
    data = tf.where(text.leads.two & ~stays, translated, text.data)
    kept = positions(stays | ~text.inside_char)
    return Text(take(data, kept), arrays.count_below(kept, text.bounds))
