"""`keras-tokenize corpus`."""

import argparse
import contextlib
import json
from typing import Any

import apache_beam as beam

from keras_tokenize.corpus.output import Output
from keras_tokenize.corpus.storage import open_bytes
from keras_tokenize.corpus.transform import TokenizeCorpus, runs_locally
from keras_tokenize_cli.arguments import READER_KEYWORDS, given
from keras_tokenize_cli.exit_codes import FAILURE
from keras_tokenize_cli.loading import load_tokenizer
from keras_tokenize_cli.progress import showing_progress
from keras_tokenize_cli.runner import (
    beam_options,
    holding_worker_logs,
    logging_only_retries,
    run_to_the_end,
)
from keras_tokenize_cli.terminal import complain, note, note_doubtful_drafts, say


def run(args: argparse.Namespace) -> int:
    if args.max_bad_records < 0:
        raise ValueError(f"--max-bad-records is {args.max_bad_records}: give 0 or more.")
    options, tok = beam_options(args.beam_options), load_tokenizer(args)
    # Making the pipeline hands its options to Beam's file systems, which the transform then uses.
    pipeline = beam.Pipeline(options=options)
    with logging_only_retries(options):
        keywords = given(args, *READER_KEYWORDS, "keep", "pack", "shard_bytes", "overwrite")
        transform = TokenizeCorpus(tok, args.inputs, args.output_prefix, **keywords)
        summary = _apply(transform, pipeline, options)
    status = _judge(summary, transform.output, args.max_bad_records)
    _report(summary, transform.output, args)
    return status


def _apply(transform: TokenizeCorpus, pipeline: beam.Pipeline, options: Any) -> dict[str, Any]:
    output = transform.output
    try:
        _ = pipeline | transform
        note_doubtful_drafts(transform.doubtful_drafts)
        with holding_worker_logs(options), showing_progress(output, transform.parts):
            run_to_the_end(pipeline, options)
    finally:
        if runs_locally(pipeline):
            # Storage that failed during the run may fail again, and the first error says more.
            with contextlib.suppress(OSError):
                output.discard_drafts()
    if (summary := output.published()) is None:
        raise FileNotFoundError(f"The job has ended without writing {output.summary}.")
    return summary


def _judge(summary: dict[str, Any], output: Output, max_bad_records: int) -> int:
    """Scripts read only the exit code, so it is not 0 if more was lost than the user allowed."""
    if not summary["bad"]:
        return 0
    with open_bytes(output.bad_records) as file:
        first = json.loads(file.readline())
    note(f"The first bad record is {first['file']}, line {first['line']}: {first['reason']}")
    if summary["damaged"]:
        complain("an input is cut short or damaged, so the output lacks a part of it.")
    elif not summary["records"]:
        complain("there is no good record.")
    elif summary["bad"] > max_bad_records:
        complain(
            "the output is written, but lacks the bad records. "
            "Mend them, or accept up to N of them with --max-bad-records N."
        )
    else:
        return 0
    return FAILURE


def _report(summary: dict[str, Any], output: Output, args: argparse.Namespace) -> None:
    say(f"records: {summary['records']:,}")
    say(f"tokens: {summary['tokens']:,}")
    say(f"blank lines: {summary['blank']:,}")
    say(f"bad records: {summary['bad']:,}" + f", in {output.bad_records}" * bool(summary["bad"]))
    if args.pack:
        say(f"packed rows: {summary['rows']:,}")
    say(f"shards: {len(summary['shards']):,}, in {output.prefix}-*.tfrecord")
    if args.sequence_length:
        cut = summary["cut_tokens"]
        share = cut / max(cut + summary["tokens"], 1)
        say(
            f"cut off by --sequence-length: {cut:,} tokens ({share:.1%} of all), "
            f"from {summary['cut_records']:,} records"
        )
