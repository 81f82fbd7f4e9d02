"""The patterns that have a rule on masks, recognised by what they parse to."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import product

from keras_tokenize.regex.automata.search import Automaton
from keras_tokenize.regex.fast.cl100k import Cl100k
from keras_tokenize.regex.fast.clip import Clip
from keras_tokenize.regex.fast.gpt2 import Gpt2
from keras_tokenize.regex.fast.o200k import O200k
from keras_tokenize.regex.fast.shapes import Shape, shape_of
from keras_tokenize.regex.finder import Finder
from keras_tokenize.regex.syntax import Node, parse
from keras_tokenize.spec import Pattern

# The forms in each tuple parse differently, but are interchangeable at their place in a pattern.
_CONTRACTIONS = "'s|'t|'re|'ve|'m|'ll|'d"
_ANY_CASE = f"(?i:{_CONTRACTIONS})"
_GPT2_RUNS = r" ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s+(?!\S)|\s+", r"\s+(?!\S)|\s"
_LINES = r"\s*[\r\n]+", r"\s*[\r\n]"
_WHOLE_ENDS = r"\s++$|", r"\s++\z|", r"\s+\z|"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_WORDS = {"L": (_LEAD + r"\p{L}+", _LEAD + r"+\p{L}+"), "LM": (_LEAD + r"[\p{L}\p{M}]+",)}
_SIGNS = {"L": r" ?[^\s\p{L}\p{N}]+", "LM": r" ?[^\s\p{L}\p{M}\p{N}]+"}
# To Oniguruma `{1,3}+` is a repeat of a repeat, so it takes a whole run.
_DIGITS = {
    1: (r"\p{N}",),
    2: (r"\p{N}{1,2}", r"(?>\p{N}{1,2})"),
    3: (r"\p{N}{1,3}", r"(?>\p{N}{1,3})"),
    None: (r"\p{N}+", r"\p{N}{1,3}+"),
}
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_CLIP_RUNS = r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]+"
_CLIP_SPECIALS = r"<\|startoftext\|>|<\|endoftext\|>|"

# What the `ByteLevel` pre-tokenizer splits by.
BYTE_LEVEL_PATTERN = Pattern(f"{_CONTRACTIONS}|{_GPT2_RUNS}|{_SPACES[0]}", is_regex=True)

# It takes the parsed pattern, for the rules that sometimes fall back to the general finder.
Builder = Callable[[Node], Finder]


def known_finder(pattern: Node) -> Finder | None:
    shape = shape_of(pattern)
    for parts, build in known_patterns():
        if _consists_of(shape, parts):
            return build(pattern)
    return None


def known_patterns() -> Iterator[tuple[tuple[str, ...], Builder]]:
    """Each pattern that is recognised, as parts to join with `|`, and how to build its finder."""
    for end, spaces in product(("", *_WHOLE_ENDS), _SPACES):
        yield (_CONTRACTIONS, _GPT2_RUNS, end + spaces), lambda _: Gpt2()
    yield (_CONTRACTIONS, _CLIP_RUNS), lambda _: Clip()
    yield (_CLIP_SPECIALS + _CONTRACTIONS, _CLIP_RUNS), lambda pattern: Clip(Automaton(pattern))
    for most, digits in _DIGITS.items():
        for letters, end in product(_WORDS, ("", *_WHOLE_ENDS)):
            signs, lines = _signs(letters, r"[\r\n]*"), [end + line for line in _LINES]
            for parts in product([_ANY_CASE], _WORDS[letters], digits, signs, lines, _SPACES):
                yield parts, partial(_cl100k, most, letters, bool(end))
        for suffix in ("", _ANY_CASE + "?"):
            words = f"{_LEAD}{_UPPER}*{_LOWER}+{suffix}|{_LEAD}{_UPPER}+{_LOWER}*{suffix}"
            for others in product(digits, _signs("L", r"[\r\n/]*"), _LINES, _SPACES):
                yield (words, *others), partial(_o200k, most, bool(suffix))


def _signs(letters: str, tail: str) -> tuple[str, ...]:
    return _SIGNS[letters] + tail, f"{_SIGNS[letters]}+{tail}"


def _consists_of(shape: Shape, parts: tuple[str, ...]) -> bool:
    for part in map(_shape_of_part, parts):
        if shape[: len(part)] != part:
            return False
        shape = shape[len(part) :]
    return not shape


@cache
def _shape_of_part(part: str) -> Shape:
    return shape_of(parse(part))


def _cl100k(most_digits: int | None, letters: str, whole_end: bool, _: Node) -> Finder:
    return Cl100k(most_digits, letters, whole_end)


def _o200k(most_digits: int | None, contractions: bool, pattern: Node) -> Finder:
    return O200k(Automaton(pattern), most_digits, contractions)
