"""Which tokens of a text or a pair go into each output row.

tokens     a b c d e f          room 3, stride 1
right      a b c                left      d e f
               c d e                  b c d
                   e f              a b
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.arrays.padding import in_proportion
from keras_tokenize.runtime.checks import requiring
from keras_tokenize.spec import Side
from keras_tokenize.stages.post_processors.templates import Window

Strategy = Literal["longest_first", "only_first", "only_second"]


class Rows(NamedTuple):
    """The output rows.

    Attributes:
        windows: One for each sequence.
        samples: The text or pair that each row comes from.
        numbers: For each sequence, which of its windows each row holds. `None` without overflow.
        validity: For each sample, whether it could be cut as asked. `None` if failing is an error,
            or cannot happen.
    """

    windows: Sequence[Window]
    samples: Tensor
    numbers: Sequence[Tensor] | None = None
    validity: Tensor | None = None


class Demand(NamedTuple):
    """What truncation needs of a text that is not tokenized whole.

    Attributes:
        least: How many tokens it needs at least.
        side: The end that is cut off. The tokens must be those of the other end.
        compares_pairs: The rows are texts and then their second texts, and where both of a pair
            are long, it needs to know which is longer.
    """

    least: int
    side: Side
    compares_pairs: bool = False

    def wanted(self, counts: Tensor, is_whole: Tensor, sizes: Tensor) -> Tensor:
        """How many tokens each text needs, given those that it has so far and its bytes."""
        if not self.compares_pairs:
            return self.least
        half = tf.size(counts) // 2
        rivals, rival_is_whole, rival_sizes = (
            arrays.after(column, half) for column in (counts, is_whole, sizes)
        )
        # The text with fewer bytes is finished first. The other then only has to outgrow it.
        goes_first = 2 * sizes + tf.cast(tf.range(2 * half) >= half, tf.int32) <= 2 * rival_sizes
        unknown = tf.where(goes_first, limits.MAX_POSITION, 0)
        return tf.maximum(tf.where(rival_is_whole, rivals + 1, unknown), self.least)


@dataclass(frozen=True)
class Truncation:
    """`room` is the number of tokens that a row has for text. A `stride` asks for the overflow.

    With `marks_failures`, a sample that cannot be cut as asked loses its text, and is no error.
    With `favors_first`, a pair's odd token goes to its first text, as Python classes have it.
    """

    room: int
    strategy: Strategy
    side: Side
    stride: int | None
    marks_failures: bool = False
    favors_first: bool = False

    def __post_init__(self) -> None:
        if self.stride is not None and self.stride >= self.room:
            raise ValueError(
                f"stride={self.stride} must be less than the {self.room} tokens that "
                "sequence_length leaves beside the template. Lower it, or raise sequence_length."
            )

    def demand(self, is_pair: bool) -> Demand | None:
        """`None` if every token is needed. One more than fits shows that a text is too long."""
        if self.stride is not None:
            return None
        has_odd_token = is_pair and self.strategy == "longest_first" and self.room % 2 == 1
        compares_pairs = has_odd_token and not self.favors_first
        return Demand(min(self.room + 1, limits.MAX_POSITION), self.side, compares_pairs)

    def __call__(self, sequences: Sequence[Window], second_leads: bool) -> Rows:
        """`second_leads` says that the template puts the second sequence before the first."""
        lengths = [sequence.ends - sequence.starts for sequence in sequences]
        kept = self._kept(lengths)
        validity = None
        if failures := list(self._failures(lengths, kept)):
            if self.marks_failures:
                validity = ~tf.reduce_any([is_failure for is_failure, _ in failures], 0)
                lengths, kept = ([tf.where(validity, x, 0) for x in xs] for xs in (lengths, kept))
                sequences = [
                    Window(s.starts, s.starts + n) for s, n in zip(sequences, lengths, strict=True)
                ]
            else:
                for is_failure, reason in failures:
                    kept = [_checked(kept[0], is_failure, reason), *kept[1:]]
        if self.stride is None:
            windows = [self._window(*pair, 0) for pair in zip(sequences, kept, strict=True)]
            return Rows(windows, tf.range(tf.size(lengths[0])), None, validity)

        counts = [self._count(*pair) for pair in zip(lengths, kept, strict=True)]
        order = -1 if second_leads else 1
        samples, numbers = self._combinations(counts[::order])
        numbers = numbers[::order]
        windows = []
        for sequence, size, number in zip(sequences, kept, numbers, strict=True):
            whole = Window(take(sequence.starts, samples), take(sequence.ends, samples))
            size = take(size, samples)
            windows.append(self._window(whole, size, number * (size - self.stride)))
        return Rows(windows, samples, numbers, validity)

    def _kept(self, lengths: list[Tensor]) -> list[Tensor]:
        """How many tokens of each sequence a row holds."""
        room, is_pair = self.room, len(lengths) == 2
        if room == 0 or not is_pair:
            return [tf.minimum(length, room) for length in lengths]
        first, second = lengths
        if self.strategy == "longest_first":
            # The longer one, or else the second, gets the odd token.
            share = room // 2 + room % 2 * tf.cast(self.favors_first or first > second, tf.int32)
            first = tf.minimum(first, tf.maximum(share, room - second))
            return [first, tf.minimum(second, room - first)]
        order = 1 if self.strategy == "only_first" else -1
        cut, whole = lengths[::order]
        return [tf.minimum(cut, room - whole), whole][::order]

    def _failures(self, lengths: list[Tensor], kept: list[Tensor]) -> Iterator[tuple[Tensor, str]]:
        """For each way in which cutting can fail, the samples on which it does, and the reason."""
        room = self.room
        if len(lengths) == 1:
            if room and self.strategy == "only_second":
                yield lengths[0] > room, 'is too long, and truncation="only_second" needs a pair.'
            return
        if room and self.strategy != "longest_first":
            cut, whole = lengths[:: 1 if self.strategy == "only_first" else -1]
            yield (
                (cut + whole > room) & (whole >= room),
                (
                    f'cannot be cut to fit with truncation="{self.strategy}": the other text of '
                    f"the pair fills the {room} tokens that sequence_length leaves. Raise it, "
                    "or use longest_first."
                ),
            )
        if self.stride is None:
            return
        for length, size in zip(lengths, kept, strict=True):
            yield (
                (length > size) & (size <= self.stride),
                (
                    f"has windows of no more than stride={self.stride} tokens, so they cannot "
                    "advance. Lower stride, or raise sequence_length."
                ),
            )
        if self.marks_failures:
            first, second = (
                tf.cast(self._count(*p), tf.int64) for p in zip(lengths, kept, strict=True)
            )
            yield first * second > (first + second) * limits.PADDED_CELLS_PER_TOKEN, "is too long."

    def _count(self, length: Tensor, kept: Tensor) -> Tensor:
        """How many windows cover a sequence."""
        return 1 - (kept - length) // tf.maximum(kept - self.stride, 1)

    def _combinations(self, counts: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """Each window of one sequence with each of the other, in the reference's order.

        With three windows and two, that is 00, 10, 11, 20, 21, 01.
        """
        totals = tf.reduce_prod(tf.cast(counts, tf.int64), 0)
        windows = tf.reduce_sum(tf.cast(counts, tf.int64))
        remedy = 'Use fewer or shorter texts, or truncation="only_second" for pairs.'
        with in_proportion(tf.reduce_sum(totals) * self.room, windows * self.room, remedy):
            numbers, splits = arrays.ranges(0, tf.cast(totals, tf.int32))
        samples = arrays.row_ids(splits)
        if len(counts) == 1:
            return samples, [numbers]
        outer, inner = (take(count, samples) for count in counts)
        later = (outer - 1) * inner
        cells = tf.where(numbers > later, numbers - later, numbers - 1 + inner)
        cells *= tf.sign(numbers)
        return samples, [cells // inner, cells % inner]

    def _window(self, whole: Window, size: Tensor, skipped: Tensor) -> Window:
        if self.side == "right":
            starts = whole.starts + skipped
            return Window(starts, tf.minimum(starts + size, whole.ends))
        ends = whole.ends - skipped
        return Window(tf.maximum(ends - size, whole.starts), ends)


def _checked(values: Tensor, is_impossible: Tensor, reason: str) -> Tensor:
    """`values`, or an error that names the first impossible sample."""
    culprit = positions(is_impossible)[:1]
    with requiring(tf.equal(tf.size(culprit), 0), "Sample ", culprit, f" {reason}"):
        return tf.identity(values)
