"""How much faster long texts run when they are truncated."""

import tensorflow as tf

import keras_tokenize as kt
from benchmarks import peers
from benchmarks.layers import graph_of, layer_of
from benchmarks.texts import BATCH, batches
from benchmarks.timing import best_times, over

KINDS = ("english", "code", "multilingual", "chinese", "thai")
_TEXT_LENGTH = 20_000
_SEQUENCE_LENGTH = 128


def long_texts(work, kind):
    """Each text starts at a place of its own, and the order keeps overlapping ones apart."""
    text = "".join(text for batch in batches(work.corpus, kind) for text in batch)
    count, twice = 2 if work.tiny else BATCH, text * 2
    starts = sorted(
        range(0, len(text), len(text) // count)[:count], key=lambda at: at % _TEXT_LENGTH
    )
    return tf.constant([twice[at : at + _TEXT_LENGTH] for at in starts])


def gains(name, texts):
    """The time without a `sequence_length` over the time with one, for each of `KINDS`.

    The last figure is the lowest of those for `ModelInputs`.
    """
    layer, whole = layer_of(name), graph_of(name)
    short = kt.Tokenizer(
        layer.spec, sequence_length=_SEQUENCE_LENGTH, pad_token=layer.id_to_token(0)
    )
    cut, inputs = peers.graph(short), peers.graph(kt.ModelInputs(short, _SEQUENCE_LENGTH))

    def ratios(batch):
        expected = whole(batch[:8])[:, :100].to_list()
        assert cut(batch)[:8, :100].numpy().tolist() == expected, "Truncation changes the ids."
        runs = {"whole": whole, "cut": cut, "inputs": inputs}
        times = best_times({key: over(run, [batch]) for key, run in runs.items()}, 2)
        return times["whole"] / times["cut"], times["whole"] / times["inputs"]

    of_tokenizer, of_inputs = zip(*map(ratios, texts), strict=True)
    return [f"{ratio:.1f}×" for ratio in (*of_tokenizer, min(of_inputs))]
