"""Runs a Beam pipeline so that a failure is one line, and never a wait without end."""

import contextlib
import io
import logging
import os
import queue
import tempfile
import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions

from keras_tokenize.corpus.storage import reported_failure
from keras_tokenize.corpus.transform import has_local_processes
from keras_tokenize.errors import shown
from keras_tokenize_cli.terminal import note

# Beam's default runner would first download a program.
_LOCAL_RUNNER = "FnApiRunner"


def beam_options(flags: list[str]) -> PipelineOptions:
    _check_words(flags)
    options = PipelineOptions(flags)
    standard = options.view_as(StandardOptions)
    standard.runner = standard.runner or _LOCAL_RUNNER
    # Beam hands unknown options to the runner. The local runner would ignore a mistyped one.
    if standard.runner == _LOCAL_RUNNER:
        known = PipelineOptions([]).get_all_options().keys()
        passed = PipelineOptions(flags).get_all_options(retain_unknown_options=True)
        if unknown := passed.keys() - known:
            raise ValueError(f"--{min(unknown)} is an option of neither this command nor Beam.")
        # Given only a number of workers, Beam would run them one after another.
        direct = options.view_as(DirectOptions)
        if direct.direct_num_workers != 1 and direct.direct_running_mode == "in_memory":
            direct.direct_running_mode = "multi_processing"
    return options


def _check_words(flags: list[str]) -> None:
    # Beam ignores a word that belongs to no option, such as an input that comes after the prefix.
    for before, word in pairwise(["", *flags]):
        is_value = before.startswith("--") and "=" not in before
        if not (is_value or word.startswith("--")):
            raise ValueError(
                f"{shown(word)} belongs to no option. Put the inputs and the output's prefix "
                "before all options, and repeat --keep for each field."
            )
    # Beam's parser prints its whole usage before the one line that names a wrong value.
    try:
        with contextlib.redirect_stderr(io.StringIO()) as printed:
            PipelineOptions(flags).get_all_options()
    except SystemExit:
        raise ValueError(printed.getvalue().rpartition(": error: ")[2]) from None


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage().splitlines()[0])


@contextlib.contextmanager
def logging_only_retries(options: PipelineOptions) -> Iterator[None]:
    """Beam retries a storage that it cannot reach for some ten minutes. This shows why it waits."""
    root, retries = logging.getLogger(), logging.getLogger("apache_beam.utils.retry")
    level, disabled, notes = root.level, root.manager.disable, _Notes()
    # The local runner logs the traceback of each error that it then raises.
    is_local = options.view_as(StandardOptions).runner == _LOCAL_RUNNER
    root.setLevel(logging.CRITICAL if is_local else logging.ERROR)
    retries.setLevel(logging.WARNING)
    retries.handlers, retries.propagate = [notes], False
    logging.disable(logging.INFO)
    try:
        yield
    finally:
        logging.disable(disabled)
        root.setLevel(level)
        retries.handlers, retries.propagate = [], True


def run_to_the_end(pipeline: beam.Pipeline, options: PipelineOptions) -> None:
    try:
        if has_local_processes(options):
            _run_watching_workers(pipeline)
        else:
            pipeline.run().wait_until_finish()
    except Exception as error:
        if failure := reported_failure(error):
            raise failure from error
        raise


@contextlib.contextmanager
def holding_worker_logs(options: PipelineOptions) -> Iterator[None]:
    """Holds back what worker processes log, and shows it if the run fails for no known reason."""
    if not has_local_processes(options):
        yield
        return
    with tempfile.TemporaryFile() as log, open(os.dup(2), "w", errors="replace") as stderr:
        os.dup2(log.fileno(), 2)
        try:
            with contextlib.redirect_stderr(stderr):
                yield
        except OSError:
            raise
        except Exception:
            log.seek(0)
            stderr.write(log.read().decode(errors="replace"))
            raise
        finally:
            os.dup2(stderr.fileno(), 2)


def _run_watching_workers(pipeline: beam.Pipeline) -> None:
    """The local runner waits forever for a worker process that has died.

    Only its thread that started the process notices, and ends with an error. So the pipeline runs
    on a thread of its own, and this one waits for the pipeline's end or for that error.
    """
    outcomes: queue.SimpleQueue[BaseException | None] = queue.SimpleQueue()

    def run() -> None:
        try:
            pipeline.run().wait_until_finish()
            outcomes.put(None)
        except BaseException as error:
            outcomes.put(error)

    def notice(failure: Any) -> None:
        # Other threads fail too, as they lose their connections to the worker.
        if failure.thread.name == "run_worker":
            advice = "If the system killed it for lack of memory, use fewer workers."
            outcomes.put(ChildProcessError(f"{failure.exc_value}. {advice}"))

    threading.excepthook = notice
    threading.Thread(target=run, daemon=True).start()
    if error := outcomes.get():
        raise error
