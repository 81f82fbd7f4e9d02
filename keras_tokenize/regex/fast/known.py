"""The patterns that have a rule on masks, recognised by how they are spelled."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product

from keras_tokenize.regex.automata.search import Automaton
from keras_tokenize.regex.fast.cl100k import Cl100k
from keras_tokenize.regex.fast.clip import Clip
from keras_tokenize.regex.fast.gpt2 import Gpt2
from keras_tokenize.regex.fast.o200k import O200k
from keras_tokenize.regex.finder import Finder
from keras_tokenize.regex.syntax import parse

# The spellings in each tuple are interchangeable at their place in a pattern.
_CONTRACTIONS = "'s|'t|'re|'ve|'m|'ll|'d", "'(?:[sdmt]|ll|ve|re)"
_ANY_CASE = "(?i:'s|'t|'re|'ve|'m|'ll|'d)", "'(?i:[sdmt]|ll|ve|re)"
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
_O200K_SIGNS = r" ?[^\s\p{L}\p{N}]+[\r\n/]*"
_CLIP_RUNS = r"[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
_CLIP_SPECIALS = r"<\|startoftext\|>|<\|endoftext\|>|"


def known_finder(pattern: str) -> Finder | None:
    # Files hold line breaks both raw and escaped.
    spelled = pattern.replace("\r\n", r"\r\n")
    return next((build() for known, build in known_spellings() if known == spelled), None)


def known_spellings() -> Iterator[tuple[str, Callable[[], Finder]]]:
    """Each pattern that is recognised, and how to build its finder."""
    for pattern in _spell(_CONTRACTIONS, _GPT2_RUNS, (*_SPACES, _WHOLE_END + _SPACES[1])):
        yield pattern, Gpt2
    for pattern in _spell(_CONTRACTIONS, [_CLIP_RUNS]):
        yield pattern, Clip
        with_specials = _CLIP_SPECIALS + pattern
        yield with_specials, partial(_with_automaton, Clip, with_specials)
    for digits, most in _DIGITS.items():
        for letters, end in product(_WORDS, ("", _WHOLE_END)):
            lines = [end + line for line in _LINES]
            parts = _ANY_CASE, _WORDS[letters], [digits], _SIGNS[letters], lines, _SPACES
            for pattern in _spell(*parts):
                yield pattern, partial(Cl100k, most, letters, whole_end=bool(end))
        for suffix in ("", _ANY_CASE[0] + "?"):
            words = f"{_LEAD}{_UPPER}*{_LOWER}+{suffix}|{_LEAD}{_UPPER}+{_LOWER}*{suffix}"
            build = partial(O200k, most_digits=most, contractions=bool(suffix))
            for pattern in _spell([words], [digits], [_O200K_SIGNS], _LINES, _SPACES):
                yield pattern, partial(_with_automaton, build, pattern)


def _spell(*alternatives: Sequence[str]) -> Iterator[str]:
    return map("|".join, product(*alternatives))


def _with_automaton(build: Callable[[Finder], Finder], pattern: str) -> Finder:
    return build(Automaton(parse(pattern)))
