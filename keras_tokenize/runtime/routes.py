"""Every threshold that chooses between two ways to the same result.

A *route* is a shortcut that is faster for some inputs. Each function here says whether to take one.
A wrong choice costs time and never changes a result, so a choice may rest on a sample of the batch.
`python -m benchmarks.routes` measures what each route buys.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import tensorflow as tf

from keras_tokenize.runtime import Tensor

CHUNK_BYTES = 1 << 20
PART_BYTES = 1 << 16
WINDOW_SYMBOLS = 1 << 18
_PLAIN_TEXT_BYTES = 6000
_FEW_WORDS_WORK = 1 << 15
_LONG_TEXT = 8192

ROUTES: dict[str, "Route"] = {}


class Route:
    """A rule that says whether to take a route, and that a test or a benchmark can overrule."""

    def __init__(self, rule: Callable[..., Any]) -> None:
        self._rule = rule
        self._forced: bool | None = None
        ROUTES[rule.__name__] = self

    def __call__(self, *sizes: Any) -> Any:
        return self._rule(*sizes) if self._forced is None else self._forced

    @contextlib.contextmanager
    def forced(self, taken: bool) -> Iterator[None]:
        """Always or never takes the route, in tokenizers that are built and traced inside."""
        previous, self._forced = self._forced, taken
        try:
            yield
        finally:
            self._forced = previous


# Chosen at every call, by the batch


@Route
def chunks(batch_bytes: Tensor) -> Tensor:
    """Run the batch in chunks of rows, several at once."""
    return batch_bytes > CHUNK_BYTES


@Route
def parts(longest_text: Tensor) -> Tensor:
    """In a batch that runs in chunks, cut the texts at seams too."""
    return longest_text > CHUNK_BYTES


@Route
def early_cuts(weights: Tensor, tokens: int) -> Tensor:
    """Tokenize only as much of each text as truncation keeps, if that can skip `_LONG_TEXT` bytes.

    This is true wherever `chunks` is, so that a short request needs only one test.
    """
    scale, uncut = max(CHUNK_BYTES // _LONG_TEXT, 1), 2 * first_reach(tokens)
    return tf.reduce_sum(tf.maximum(weights, (weights - uncut) * scale), 0) > CHUNK_BYTES


def first_reach(tokens: int) -> int:
    """How many bytes to try first for so many tokens. English has four or five to a token."""
    return min(6 * tokens + 16, 1 << 30)


@Route
def plain_text(batch_bytes: Tensor) -> Tensor:
    """Normalize and split a small batch with regular expressions, if its characters are plain."""
    return batch_bytes <= _PLAIN_TEXT_BYTES


@Route
def few_words(size: Tensor, longest: Tensor) -> Tensor:
    """Split words from a table of all their substrings, whose cost grows with both measures."""
    return longest <= _FEW_WORDS_WORK // (size + 1)


@Route
def merge_windows(symbols: Tensor) -> Tensor:
    """Merge a window of symbols at a time. The allocator maps huge vectors anew for every op."""
    return symbols > 8 * WINDOW_SYMBOLS


@Route
def counted_filter(size: Tensor) -> Tensor:
    """Filter a vector by counting, which takes twenty more ops than `tf.where` but no branches."""
    return size > 4096


@Route
def single_steps(steps_taken: Tensor) -> Tensor:
    """Follow chains one step at a time, before the long ones are finished by doubling."""
    return steps_taken < 64


@Route
def packed_words(size: Tensor, wide_bytes: Tensor) -> Tensor:
    """Look up short words as integers. Outside ASCII, few words are short or in the table."""
    return (size >= _LONG_TEXT) & ~_is_mostly_wide(size, wide_bytes)


@Route
def grouped_words(size: Tensor, wide_bytes: Tensor, words: Tensor) -> Tensor:
    """Find repeated words as integers, in wide text whose words average under six bytes."""
    return (size >= _LONG_TEXT) & _is_mostly_wide(size, wide_bytes) & (words > size // 6)


@Route
def pair_cuts(size: Tensor, wide_bytes: Tensor) -> Tensor:
    """Cut words for byte-level BPE where no token can cross. ASCII words are short already."""
    return _is_mostly_wide(size, wide_bytes)


@Route
def finished_symbols(finished: Tensor, size: Tensor) -> Tensor:
    """Take the symbols that can never merge again out of BPE's loop."""
    return finished * 8 > size


def _is_mostly_wide(size: Tensor, wide_bytes: Tensor) -> Tensor:
    return wide_bytes > size // 8


# Chosen once, by the tokenizer


@Route
def compared_openings(openings: int) -> bool:
    """Find where added tokens may start by comparing bytes, instead of by a table of pairs."""
    return openings <= 8


@Route
def compared_ranges(ranges: int) -> bool:
    """Test for a set of ASCII characters by comparing with its ranges, instead of by a table."""
    return ranges <= 8


@Route
def first_byte_filter(members: int) -> bool:
    """Decode only the wide characters whose first byte occurs in a set, such as white space."""
    return members <= 64


@Route
def square_table(units: int) -> bool:
    """Find BPE's first merges in a table of all pairs of units, if that fits the cache."""
    return units <= 400


@Route
def foreign_runs() -> bool:
    """Shorten runs of characters that a Unigram vocabulary lacks."""
    return True
