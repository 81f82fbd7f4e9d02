"""How far a run has come. Workers leave marks among the drafts, which works wherever they run.

A mark's name holds its numbers, so one listing of the folder reads them all.
"""

import time
from collections import Counter
from collections.abc import Sequence

from keras_tokenize.corpus import storage
from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.parts import Part
from keras_tokenize.formats.files import is_remote


def seconds_between_marks(output: Output) -> float:
    """Each request to remote storage takes time, and may cost money."""
    return 10 if is_remote(output.drafts) else 0.5


class Marks:
    """Records how many bytes of its part one attempt has read."""

    def __init__(self, output: Output, part: Part, attempt: str) -> None:
        self._stem, self._part = f"{output.drafts}read-{attempt}-{part.number}", part
        self._interval, self._marked_at = seconds_between_marks(output), time.monotonic()
        self._last: list[str] = []

    def passing(self, position: int) -> None:
        # Readers look ahead, and only `finished` may claim the part's last byte.
        if time.monotonic() - self._marked_at >= self._interval:
            self._mark(max(min(position, self._part.end - 1) - self._part.start, 0))

    def finished(self) -> None:
        self._mark(self._part.end - self._part.start)

    def _mark(self, size: int) -> None:
        if (path := f"{self._stem}-{size}") not in self._last:
            storage.write(path, b"\n")  # S3 takes no empty file from Beam.
            storage.delete(self._last)
        self._last, self._marked_at = [path], time.monotonic()


def progress(output: Output, parts: Sequence[Part]) -> tuple[int, int]:
    """How many bytes of the input have been read, and how many parts are finished."""
    read: Counter[int] = Counter()
    for path in storage.sizes_under(f"{output.drafts}read-"):
        number, size = map(int, path.split("-")[-2:])
        read[number] = max(read[number], size)
    return read.total(), sum(size == parts[n].end - parts[n].start for n, size in read.items())
