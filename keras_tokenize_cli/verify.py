"""`keras-tokenize verify`."""

import argparse
import os
from collections.abc import Iterator

from keras_tokenize.corpus.records import BLANK, RecordReader
from keras_tokenize.verify import Difference, verify
from keras_tokenize_cli.arguments import READER_KEYWORDS, SOURCE_KEYWORDS, given
from keras_tokenize_cli.exit_codes import FAILURE
from keras_tokenize_cli.terminal import say, token_line


def run(args: argparse.Namespace) -> int:
    reader = RecordReader(**given(args, *READER_KEYWORDS))
    for path in [args.folder, *args.files]:
        os.stat(path)  # A mistyped name is reported before the export is loaded.
    report = verify(
        args.folder, args.reference, _texts(reader, args.files), **given(args, *SOURCE_KEYWORDS)
    )
    if report.skipped:
        say(f"Skipped {report.skipped:,} texts for which {report.library} defines no answer.")
    if report.disputed:
        say(
            f"The installed {report.installed} itself differs from the reference on "
            f"{report.disputed:,} texts, because releases 4 and 5 read this folder differently."
        )
    if report.shortest is None:
        say(f"The export agrees with {report.library} on all {report.checked:,} texts.")
        return 0
    share = f"{report.differing:,} of {report.checked:,}"
    say(f"The export differs from {report.library} on {share} texts.")
    _show(report.shortest)
    return FAILURE


def _texts(reader: RecordReader, paths: list[str]) -> Iterator[str]:
    for path in paths:
        with open(path, "rb") as file:
            for record in reader.read(file, path):
                if record.fault is None:
                    yield record.text
                elif record.fault != BLANK:
                    raise ValueError(f"{path}, line {record.line}: {record.fault}")


def _show(difference: Difference) -> None:
    say(f"Shortest text found: {difference.text!r}")
    for name, answer in (("export", difference.exported), ("reference", difference.reference)):
        say(name)
        if answer.ids is None:
            say(f"  error:   {answer.decoded}")
            continue
        print(f"  ids:     {token_line(answer.ids)}")
        if answer.decoded is not None:
            print(f"  tokens:  {token_line(map(repr, answer.tokens))}")
            say(f"  decoded: {answer.decoded!r}")
