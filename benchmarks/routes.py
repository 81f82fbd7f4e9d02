"""Measures what each route buys: the time with the route switched off, over the usual time.

python -m benchmarks.routes CORPUS [--routes NAME...]
"""

import argparse
from functools import cache

from benchmarks import texts
from benchmarks.timing import best_times, over, print_table, use_threads

# The families in which each route has the most to do. `chunks` is there for memory and for a second
# core, which the `scaling` table measures.
FAMILIES_BY_ROUTE = {
    "plain_text": ["RoBERTa", "BERT uncased", "T5"],
    "few_words": ["RoBERTa", "BERT uncased", "T5"],
    "grouped_words": ["GPT-2", "Mistral", "BERT multilingual"],
    "square_table": ["GPT-2", "CLIP"],
    "foreign_runs": ["T5"],
    "packed_words": ["GPT-2"],
    "counted_filter": ["GPT-2", "BERT uncased", "XLM-RoBERTa"],
    "single_steps": ["BERT uncased"],
    "pair_cuts": ["GPT-2"],
    "finished_symbols": ["GPT-2"],
    "compared_openings": ["GPT-2"],
    "compared_ranges": ["BERT uncased"],
    "first_byte_filter": ["T5"],
}
ROUNDS = 5


def workloads(corpus):
    """By kind of text and size, the batches to time."""
    for kind in texts.CORPUS_KINDS + texts.MADE_UP_KINDS:
        large = texts.batches(corpus, kind, count=2)
        yield f"{kind}, 1 short text", texts.requests(corpus, kind, 1)[:16]
        yield f"{kind}, 32 short texts", texts.requests(corpus, kind, 32)[:8]
        yield f"{kind}, 32 texts", texts.batches(corpus, kind, 32, 4)
        yield f"{kind}, {texts.BATCH} texts", large
    for kind, word in texts.long_words().items():
        yield f"{kind}, one word", [[word[: 1 << 18]]]


def traced(family):
    import keras_tokenize as kt
    from benchmarks import peers
    from tests.support.families import FAMILIES

    return peers.graph(kt.from_pretrained(FAMILIES[family]().source)).get_concrete_function()


usual = cache(traced)


def measure(route, family, corpus):
    """The ratio for each workload. Ids that depend on the route stop the benchmark."""
    import tensorflow as tf

    from keras_tokenize.runtime.routes import ROUTES

    with ROUTES[route].forced(False):
        functions = {"off": traced(family)}
    functions["usual"] = usual(family)
    ratios = {}
    for name, batches in workloads(corpus):
        tensors = [tf.constant(batch) for batch in batches]
        off, on = (function(tensors[0]).flat_values.numpy() for function in functions.values())
        assert off.tobytes() == on.tobytes(), f"{route} changes the ids of {family} on {name}"
        times = best_times({key: over(run, tensors) for key, run in functions.items()}, ROUNDS)
        ratios[name] = times["off"] / times["usual"]
    return ratios


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.routes", description=__doc__)
    parser.add_argument("corpus", help="the folder that `python -m benchmarks` takes")
    parser.add_argument("--routes", nargs="+", choices=FAMILIES_BY_ROUTE, default=FAMILIES_BY_ROUTE)
    arguments = parser.parse_args()
    use_threads(1)

    def row(route, family):
        ratios = measure(route, family, arguments.corpus)
        names = sorted(ratios, key=ratios.get, reverse=True)
        cells = [f"{ratios[name]:.2f}× ({name})" for name in (*names[:3], names[-1])]
        return [f"`{route}`", family, *cells, f"{ratios[names[len(names) // 2]]:.2f}×"]

    print_table(
        ["Route", "Family", "Best gain", "Second", "Third", "Worst", "Median"],
        (row(route, family) for route in arguments.routes for family in FAMILIES_BY_ROUTE[route]),
    )


if __name__ == "__main__":
    main()
