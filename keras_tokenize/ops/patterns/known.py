"""The patterns that have a rule on masks, recognised by how they are spelled."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

from keras_tokenize.ops.patterns.automaton import Automaton
from keras_tokenize.ops.patterns.cl100k import Cl100k
from keras_tokenize.ops.patterns.clip import Clip
from keras_tokenize.ops.patterns.finder import Finder
from keras_tokenize.ops.patterns.gpt2 import Gpt2
from keras_tokenize.ops.patterns.o200k import O200k
from keras_tokenize.tables.regex_syntax import parse

# Each tuple holds spellings that mean the same where they stand.
_CONTRACTIONS = "'s|'t|'re|'ve|'m|'ll|'d", "'(?:[sdmt]|ll|ve|re)"
_ANY_CASE = (
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)",
    "'(?i:[sdmt]|ll|ve|re)",
)
_GPT2_RUNS = (
    r" ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+",
    r" ?\p{L}++| ?\p{N}++| ?[^\s\p{L}\p{N}]++",
)
_SPACES = r"\s+(?!\S)|\s+", r"\s+(?!\S)|\s"
_LINES = r"\s*[\r\n]+", r"\s*[\r\n]"
_WHOLE_END = r"\s++$|"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_WORDS = {
    "L": (_LEAD + r"\p{L}+", _LEAD + r"+\p{L}+", _LEAD + r"+\p{L}++"),
    "LM": (_LEAD + r"[\p{L}\p{M}]+",),
}
_SIGNS = {
    "L": tuple(r" ?[^\s\p{L}\p{N}]+" + end for end in (r"[\r\n]*", r"+[\r\n]*", r"+[\r\n]*+")),
    "LM": (r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*",),
}
# To Oniguruma `{1,3}+` is a repeat of a repeat, so it takes a whole run.
_DIGITS = {
    r"\p{N}": 1,
    r"\p{N}{1}": 1,
    r"\p{N}{1,2}": 2,
    r"\p{N}{1,3}": 3,
    r"\p{N}{1,3}+": None,
    r"\p{N}+": None,
}
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CLIP_RUNS = r"[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
_CLIP_SPECIALS = (r"<\|startoftext\|>|<\|endoftext\|>",)


def known_finder(pattern: str) -> Finder | None:
    # Files hold line breaks both raw and escaped.
    spelled = pattern.replace("\r\n", r"\r\n")
    for spellings, build in _families(lambda: Automaton(parse(pattern))):
        if spelled in map("|".join, product(*spellings)):
            return build()
    return None


def _families(
    general: Callable[[], Finder],
) -> Iterator[tuple[list[tuple[str, ...]], Callable[[], Finder]]]:
    """The spellings of each alternative of a pattern, and how to build its finder."""
    yield [_CONTRACTIONS, _GPT2_RUNS, (*_SPACES, _WHOLE_END + _SPACES[1])], Gpt2
    yield [_CONTRACTIONS, (_CLIP_RUNS,)], Clip
    yield [_CLIP_SPECIALS, _CONTRACTIONS, (_CLIP_RUNS,)], lambda: Clip(general())

    def o200k(most_digits: int | None, contractions: bool) -> Finder:
        return O200k(general(), most_digits, contractions)

    for digits, most in _DIGITS.items():
        for letters, end in product(_WORDS, ("", _WHOLE_END)):
            lines = tuple(end + line for line in _LINES)
            spellings = [_ANY_CASE, _WORDS[letters], (digits,), _SIGNS[letters], lines, _SPACES]
            yield spellings, partial(Cl100k, most, letters, whole_end=bool(end))
        for suffix in ("", _ANY_CASE[0] + "?"):
            words = f"{_LEAD}{_UPPER}*{_LOWER}+{suffix}|{_LEAD}{_UPPER}+{_LOWER}*{suffix}"
            signs = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
            spellings = [(words,), (digits,), (signs,), _LINES, _SPACES]
            yield spellings, partial(o200k, most, contractions=bool(suffix))
