"""Times `keras-tokenize corpus` beside `datasets.map`, and writes the table into docs/corpora.md.

Each side is a whole program with two worker processes, from JSON Lines to ids on the disk.
"""

import argparse
import contextlib
import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import page
from benchmarks.texts import prose
from benchmarks.timing import print_table

SOURCE = "openai-community/gpt2"
MEGABYTES = 1000
WORKERS = 2
# Far more than either side has in a batch or a cache, so repeating it favours neither.
_DISTINCT_BYTES = 25 * 10**6


class Run(NamedTuple):
    seconds: float
    peak_bytes: int
    output: str


def documents():
    """Lines of JSON, each with up to a dozen paragraphs of English."""
    rng, paragraphs = random.Random(0), prose(["en"], _DISTINCT_BYTES).split("\n\n")
    while paragraphs:
        count = rng.randint(1, 12)
        record = {"id": len(paragraphs), "text": "\n\n".join(paragraphs[-count:])}
        del paragraphs[-count:]
        yield json.dumps(record, ensure_ascii=False).encode() + b"\n"


def write_corpus(folder, lines, megabytes):
    """A file for each worker, because `datasets` gives a whole file to one process."""
    folder.mkdir()
    rng = random.Random(0)
    for number in range(WORKERS):
        with (folder / f"{number}.jsonl").open("wb") as file:
            while file.tell() < megabytes * 10**6 / WORKERS:
                file.write(rng.choice(lines))
    return folder / "*.jsonl"


def measure(*arguments):
    """Runs Python, and watches the memory of all its processes."""
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0
        program = psutil.Popen([sys.executable, *arguments], stdout=output)
        while program.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [program, *program.children(recursive=True)]
                # Mapped files, such as libraries and Arrow's tables, count as shared.
                usage = [process.memory_info() for process in family]
                peak = max(peak, sum(memory.rss - memory.shared for memory in usage))
            time.sleep(0.2)
        seconds = time.perf_counter() - started
        if program.returncode:
            sys.exit(f"{arguments} failed.")
        output.seek(0)
        return Run(seconds, peak, output.read())


def run_command(files):
    """The run, and the number of tokens."""
    prefix = files.parent / "out" / "tokens"
    workers = f"--direct_num_workers={WORKERS}"
    run = measure("-m", "keras_tokenize_cli", "corpus", SOURCE, files, prefix, workers)
    return run, json.loads(prefix.with_suffix(".summary.json").read_text())["tokens"]


def map_with_datasets(files):
    """Prints the seconds that `map` took, and the number of tokens."""
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    import datasets
    import pyarrow.compute
    from transformers import AutoTokenizer

    datasets.disable_progress_bars()
    tokenizer = AutoTokenizer.from_pretrained(SOURCE, model_max_length=sys.maxsize)
    # Unlike `load_dataset`, this reports no download to the Hub.
    records = datasets.Dataset.from_json(
        files, cache_dir=Path(files).parent / "cache", num_proc=WORKERS
    )
    started = time.perf_counter()
    rows = records.map(
        lambda batch: tokenizer(batch["text"], return_attention_mask=False),
        batched=True,
        num_proc=WORKERS,
        remove_columns=records.column_names,
    )
    seconds = time.perf_counter() - started
    lengths = pyarrow.compute.list_value_length(rows.data.column("input_ids"))
    print(seconds, pyarrow.compute.sum(lengths).as_py())


def table(megabytes, folder):
    def row(name, size, seconds, peak_bytes=None):
        memory = f"{peak_bytes >> 20:,} MiB" if peak_bytes else ""
        ratio = f"{peer.seconds / seconds:.1f}×" if size == megabytes else ""
        return name, f"{size:,} MB", f"{seconds:.1f}", f"{size / seconds:.1f}", ratio, memory

    lines, tenth = list(documents()), max(megabytes // 10, 1)
    files = write_corpus(folder / "whole", lines, megabytes)
    small, _ = run_command(write_corpus(folder / "tenth", lines, tenth))
    ours, tokens = run_command(files)
    peer = measure("-m", __spec__.name, "--peer", files)
    map_seconds, peer_tokens = map(float, peer.output.split())
    if tokens != peer_tokens:
        sys.exit(f"The command wrote {tokens} tokens, and `datasets` {peer_tokens}.")
    return ("Program", "Input", "Seconds", "MB a second", "Speed", "Peak memory"), [
        row("`keras-tokenize corpus`", megabytes, ours.seconds, ours.peak_bytes),
        row("`keras-tokenize corpus`", tenth, small.seconds, small.peak_bytes),
        row("`datasets`", megabytes, peer.seconds, peer.peak_bytes),
        row("`datasets`, its `map` alone", megabytes, map_seconds),
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corpus", description=__doc__)
    parser.add_argument(
        "--megabytes", type=int, default=MEGABYTES, help="for another size, it is only printed"
    )
    parser.add_argument("--peer", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        map_with_datasets(arguments.peer)
        return
    with tempfile.TemporaryDirectory() as folder:
        header, rows = table(arguments.megabytes, Path(folder))
    print_table(header, rows)
    if arguments.megabytes == MEGABYTES:
        page.replace_table("Speed and memory", header, rows, page.PAGE.with_name("corpora.md"))


if __name__ == "__main__":
    main()
