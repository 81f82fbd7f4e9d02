"""Shows how far a corpus has come: a bar on a terminal, and otherwise a line now and then."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator, Sequence

from tqdm import tqdm

from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.parts import Part
from keras_tokenize.corpus.progress import progress, seconds_between_marks
from keras_tokenize_cli.terminal import note

_SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def showing_progress(output: Output, parts: Sequence[Part]) -> Iterator[None]:
    total, has_bar = sum(part.end - part.start for part in parts), sys.stderr.isatty()
    started, finished = time.monotonic(), threading.Event()
    bar = tqdm(total=total, unit="B", unit_scale=True, dynamic_ncols=True, disable=not has_bar)

    def show(read: int, done: int) -> None:
        shards = f"{done} of {len(parts)} shards"
        if has_bar:
            bar.update(read - bar.n)
            bar.set_postfix_str(shards)
        else:
            seconds = time.monotonic() - started
            note(f"{shards}, {read / 1e6:,.1f} of {total / 1e6:,.1f} MB read, {seconds:.0f} s")

    def watch() -> None:
        furthest = (0, 0)
        interval = seconds_between_marks(output) if has_bar else _SECONDS_BETWEEN_LINES
        while not finished.wait(interval):
            # Marks come and go while they are listed, and at the end they all go.
            with contextlib.suppress(OSError):
                furthest = max(furthest, progress(output, parts))
            show(*furthest)

    with bar:
        show(0, 0)
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()
        if has_bar:
            show(total, len(parts))
