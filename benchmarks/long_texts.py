"""How much faster long texts run when they are truncated: `python -m benchmarks.long_texts`."""

import sys

from benchmarks.texts import batches
from benchmarks.timing import best_times, over, print_table, use_threads

TEXT_LENGTH = 20_000
SEQUENCE_LENGTH = 128
BATCH = 64


def long_texts(corpus, kind, count):
    """Chinese and Thai lose all their white space, which leaves the fewest places to cut."""
    text = "".join(text for batch in batches(corpus, kind, count=8) for text in batch)
    if kind in ("chinese", "thai"):
        text = "".join(text.split())
    text *= 1 + count * TEXT_LENGTH // len(text)
    return [text[at * TEXT_LENGTH : (at + 1) * TEXT_LENGTH] for at in range(count)]


def truncation(work):
    """The time of a batch without a `sequence_length`, over its time with one."""
    import tensorflow as tf

    import keras_tokenize as kt
    from benchmarks import peers
    from tests.conformance import report
    from tests.support.families import FAMILIES

    kinds = ("english", "multilingual", "chinese", "thai")
    texts = {kind: long_texts(work.corpus, kind, 2 if work.tiny else BATCH) for kind in kinds}

    def gain(whole, cut, kind):
        batch = [tf.constant(texts[kind])]
        times = best_times({"whole": over(whole, batch), "cut": over(cut, batch)}, 3)
        return f"{times['whole'] / times['cut']:.1f}×"

    def row(name):
        layer = report.load(FAMILIES[name]())
        short = kt.Tokenizer(layer.spec, sequence_length=SEQUENCE_LENGTH, pad_token=layer.pad_token)
        whole, cut = peers.graph(layer), peers.graph(short)
        inputs = [peers.graph(kt.ModelInputs(layer, n)) for n in (None, SEQUENCE_LENGTH)]
        return [name, *(gain(whole, cut, kind) for kind in kinds), gain(*inputs, "english")]

    return ["Family", *kinds, "english, `ModelInputs`"], list(map(row, work.families))


if __name__ == "__main__":
    use_threads(1)
    from benchmarks.tables import FAMILIES_SHOWN, Workload

    print_table(*truncation(Workload(sys.argv[1:] or FAMILIES_SHOWN)))
