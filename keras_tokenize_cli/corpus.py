"""`keras-tokenize corpus`."""

import argparse
import contextlib
import json
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions

from keras_tokenize.corpus.paths import Output, open_bytes
from keras_tokenize.corpus.transform import TokenizeCorpus
from keras_tokenize.formats.files import is_remote
from keras_tokenize_cli.arguments import READER_KEYWORDS, given
from keras_tokenize_cli.exit_codes import FAILURE
from keras_tokenize_cli.loading import load_tokenizer
from keras_tokenize_cli.terminal import note, say

# Beam's default runner would first download a program.
_LOCAL_RUNNER = "FnApiRunner"
_SECONDS_BETWEEN_REPORTS = 5


def run(args: argparse.Namespace) -> int:
    options = _beam_options(args.beam_options)
    tok = load_tokenizer(args)
    keywords = given(args, *READER_KEYWORDS, "shard_bytes", "overwrite")
    transform = TokenizeCorpus(tok, args.inputs, args.output_prefix, **keywords)
    output = transform.output
    has_processes = options.view_as(DirectOptions).direct_running_mode == "multi_processing"
    if not is_remote(output.drafts):
        os.makedirs(output.drafts)  # A folder that cannot be written is reported before the run.
    try:
        with (
            _holding_worker_logs() if has_processes else contextlib.nullcontext(),
            _progress(output, len(transform.parts)),
            beam.Pipeline(options=options) as pipeline,
        ):
            _ = pipeline | transform
    finally:
        # A job on a cluster goes on after this command is interrupted, and still needs its drafts.
        if options.view_as(StandardOptions).runner == _LOCAL_RUNNER:
            output.discard_drafts()
    return _report(output)


def _beam_options(flags: list[str]) -> PipelineOptions:
    options = PipelineOptions(flags)
    standard = options.view_as(StandardOptions)
    standard.runner = standard.runner or _LOCAL_RUNNER
    # Beam hands unknown options to the runner. The local runner would ignore a mistyped one.
    if standard.runner == _LOCAL_RUNNER:
        known = PipelineOptions([]).get_all_options().keys()
        passed = PipelineOptions(flags).get_all_options(retain_unknown_options=True)
        if unknown := passed.keys() - known:
            raise ValueError(f"--{min(unknown)} is an option of neither this command nor Beam.")
    return options


@contextlib.contextmanager
def _holding_worker_logs() -> Iterator[None]:
    """Holds back what the worker processes log to standard error, and shows it if the run fails."""
    with tempfile.TemporaryFile() as log, open(os.dup(2), "w", errors="replace") as stderr:
        os.dup2(log.fileno(), 2)
        try:
            with contextlib.redirect_stderr(stderr):
                yield
        except Exception:
            log.seek(0)
            stderr.write(log.read().decode(errors="replace"))
            raise
        finally:
            os.dup2(stderr.fileno(), 2)


@contextlib.contextmanager
def _progress(output: Output, total: int) -> Iterator[None]:
    """Reports progress by counting the drafted files, which works wherever the workers run."""
    started, finished = time.monotonic(), threading.Event()

    def watch() -> None:
        while not finished.wait(_SECONDS_BETWEEN_REPORTS):
            with contextlib.suppress(OSError):  # The drafts are renamed at the end.
                if files := output.drafted():
                    done = sum(file.path.endswith(".done") for file in files)
                    megabytes = sum(file.size_in_bytes for file in files) / 1e6
                    seconds = time.monotonic() - started
                    note(f"{done} of {total} shards, {megabytes:,.1f} MB written, {seconds:.0f} s")

    note(f"0 of {total} shards")
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()


def _report(output: Output) -> int:
    with open_bytes(output.summary) as file:
        summary: dict[str, Any] = json.load(file)
    say(f"records: {summary['records']:,}")
    say(f"tokens: {summary['tokens']:,}")
    say(f"blank lines: {summary['blank']:,}")
    say(f"bad records: {summary['bad']:,}" + f", in {output.bad_records}" * bool(summary["bad"]))
    say(f"shards: {len(summary['shards']):,}, in {output.prefix}-*.tfrecord")
    if summary["bad"]:
        with open_bytes(output.bad_records) as file:
            first = json.loads(file.readline())
        note(f"The first bad record is {first['file']}, line {first['line']}: {first['reason']}")
    return FAILURE if summary["bad"] and not summary["records"] else 0
