"""Timing that survives a noisy machine, and tables of the results."""

import os
import time

ROUNDS = 5


def use_threads(count):
    """Call it before anything imports TensorFlow or a peer."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ |= {"TOKENIZERS_PARALLELISM": "false", "RAYON_NUM_THREADS": str(count)}
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(count)
    tf.config.threading.set_inter_op_parallelism_threads(count)


def best_times(runs, rounds=ROUNDS, clock=time.process_time):
    """Seconds for each of `runs`, which take turns so that noise hits them alike."""
    best = dict.fromkeys(runs, float("inf"))
    for _ in range(rounds):
        for name, run in runs.items():
            started = clock()
            run()
            best[name] = min(best[name], clock() - started)
    return best


def over(function, inputs):
    def run():
        for each in inputs:
            function(each)

    return run


def megabytes(batches):
    return sum(len(text.encode()) for batch in batches for text in batch) / 1e6


def ratio(ours, theirs):
    """How many times faster the first of two times is."""
    return f"{theirs / ours:.{1 if theirs >= 2 * ours else 2}f}×"


def markdown_lines(header, rows):
    yield f"| {' | '.join(header)} |"
    yield f"|{'---|' * len(header)}"
    for row in rows:
        yield f"| {' | '.join(row)} |"


def print_table(header, rows):
    """Prints Markdown, a row at a time."""
    for line in markdown_lines(header, rows):
        print(line, flush=True)
    print()
