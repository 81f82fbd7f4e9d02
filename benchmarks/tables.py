"""Tables that are measured in this process, on one thread, in CPU time."""

import json
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import tensorflow as tf
import tokenizers

import keras_tokenize as kt
from benchmarks import peers
from benchmarks.texts import CORPUS_KINDS, MADE_UP_KINDS, batches, long_words, sizes
from benchmarks.timing import best_times, megabytes, over, print_table
from tests.conformance import report
from tests.support.families import FAMILIES

KINDS = CORPUS_KINDS + MADE_UP_KINDS


@cache
def _layer(name):
    return report.load(FAMILIES[name]())


def _checked(name, texts):
    """The layer in a `tf.function`, and its inputs. Wrong ids stop the benchmark."""
    for batch in texts:
        wrong, _ = report.differing_ids(_layer(name), FAMILIES[name](), batch)
        assert not wrong, f"{name} differs from its reference on {wrong[0]!r}"
    return _graph(name), [tf.constant(batch) for batch in texts]


@cache
def _graph(name):
    return peers.graph(_layer(name))


def _ratio(ours, theirs, rounds=3):
    times = best_times({"ours": ours, "theirs": theirs}, rounds)
    return f"{times['theirs'] / times['ours']:.1f}×"


def gpt2(corpus, names):
    """GPT-2: MB/s, and how many times faster than each peer. `*` marks a peer's wrong ids."""
    family = FAMILIES["GPT-2"]()
    rivals = peers.gpt2_peers(family)
    work = {kind: batches(corpus, kind) for kind in KINDS}
    work["english, 32 at once"] = sizes(corpus)["32 texts"]

    def row(kind, texts):
        runs = {"ours": over(*_checked("GPT-2", texts))}
        runs |= {name: over(run, texts) for name, (run, _) in rivals.items()}
        expected = family.ids(texts[0])
        marks = {
            n: "" if ids(run(texts[0])) == expected else "*" for n, (run, ids) in rivals.items()
        }
        times = best_times(runs)
        ratios = [f"{times[name] / times['ours']:.2f}×{marks[name]}" for name in rivals]
        return [kind, f"{megabytes(texts) / times['ours']:.0f}", *ratios]

    print_table(["Text", "MB/s", *rivals], (row(*item) for item in work.items()))


def families(corpus, names):
    """Ids: how many times faster than the reference."""

    def cell(name, kind):
        texts = batches(corpus, kind, count=2)
        return _ratio(over(*_checked(name, texts)), over(peers.reference(FAMILIES[name]()), texts))

    print_table(["Family", *KINDS], ([n, *(cell(n, kind) for kind in KINDS)] for n in names))


def words(corpus, names):
    """One word of 1 MB: how many times faster than the reference."""

    def cell(name, word):
        theirs = over(peers.reference(FAMILIES[name]()), [[word]])
        return _ratio(over(*_checked(name, [[word]])), theirs, rounds=2)

    cases = long_words()
    print_table(["Family", *cases], ([n, *(cell(n, w) for w in cases.values())] for n in names))


def features(corpus, names):
    """Each feature on English: how many times faster than its `tokenizers` counterpart."""
    texts = batches(corpus, "english", count=2)
    tensors = [tf.constant(batch) for batch in texts]

    def row(name):
        layer, theirs = _layer(name), FAMILIES[name]().reference
        padded = tokenizers.Tokenizer.from_str(theirs.to_str())
        padded.enable_truncation(384, stride=0)
        padded.enable_padding(length=384)
        inputs = kt.ModelInputs(layer, sequence_length=384)
        pairs = [list(zip(batch, batch[::-1], strict=True)) for batch in texts]
        ids = [layer(batch) for batch in texts]
        offsets = peers.graph(lambda x: layer.tokenize_with_offsets(x, unit="char"))
        return [
            name,
            _ratio(over(offsets, tensors), over(theirs.encode_batch, texts)),
            _ratio(over(peers.graph(inputs), tensors), over(padded.encode_batch_fast, texts)),
            _ratio(
                over(peers.graph(lambda x: inputs((x, x[::-1]))), tensors),
                over(padded.encode_batch_fast, pairs),
            ),
            _ratio(
                over(layer.detokenize, ids), over(theirs.decode_batch, [i.to_list() for i in ids])
            ),
            _ratio(over(layer, texts), over(theirs.encode_batch_fast, texts)),
        ]

    header = ["Family", "Offsets", "`ModelInputs`", "Pairs", "Decoding", "Eager call on a list"]
    print_table(header, (row(name) for name in names if not name.endswith(".model")))


def tasks(corpus, names):
    """More of RoBERTa on English: how many times faster than the `tokenizers` counterpart."""
    layer, theirs = _layer("RoBERTa"), FAMILIES["RoBERTa"]().reference
    (texts,) = batches(corpus, "english", count=1)
    windowed = tokenizers.Tokenizer.from_str(theirs.to_str())
    windowed.enable_truncation(128, stride=32)
    windowed.enable_padding(length=128)
    windows = kt.ModelInputs(layer, 128, stride=32, outputs=("input_ids", "offset_mapping"))
    ids, detokenizer = layer(texts)[:, :32].to_tensor(), kt.Detokenizer(layer)

    def stream():
        emitted = 0
        for end in range(1, 33):
            _, emitted = detokenizer.step(ids[:, :end], emitted)

    def their_stream():
        for row in ids.numpy().tolist():
            over(partial(tokenizers.decoders.DecodeStream().step, theirs), row)()

    def their_training():
        tokenizers.ByteLevelBPETokenizer().train_from_iterator(texts, 4000, 0, show_progress=False)

    cells = {
        "Windows with offsets": _ratio(
            lambda: windows(texts), lambda: windowed.encode_batch(texts)
        ),
        "Streaming 256 rows of 32 ids": _ratio(stream, their_stream),
        "`adapt`": _ratio(lambda: kt.BytePairTokenizer().adapt(texts, 4000, False), their_training),
    }
    print_table(cells, [cells.values()])


def latency(corpus, names):
    """One text of 120 characters in a `tf.function`: microseconds, and times an empty call."""
    texts = sizes(corpus)["1 short text"]

    def row(name):
        function, tensors = _checked(name, texts)
        runs = {"ours": function, "empty": peers.graph(lambda texts: texts)}
        times = best_times({key: over(run, tensors) for key, run in runs.items()}, 9)
        micros = f"{times['ours'] / len(texts) * 1e6:.0f}"
        return [name, micros, f"{times['ours'] / times['empty']:.1f}×"]

    print_table(["Family", "µs", "Over an empty call"], map(row, names))


def loading(corpus, names):
    """Seconds from files to a layer, and on to the first result."""
    folder = Path(FAMILIES["GPT-2"]().source)
    files = [folder / "vocab.json", folder / "merges.txt"]
    builds = {"`BytePairTokenizer`": lambda: kt.BytePairTokenizer(*files)}
    builds |= {n: partial(kt.from_pretrained, FAMILIES[n]().source) for n in names}

    def row(name, build):
        started = time.process_time()
        layer = build()
        built = time.process_time()
        layer(["Hello"])
        size = f"{layer.vocabulary_size():,}"
        return [name, size, f"{built - started:.1f}", f"{time.process_time() - started:.1f}"]

    print_table(["Family", "Tokens", "Built", "First result"], (row(*b) for b in builds.items()))


def scaling(corpus, names):
    """A 60 MB batch, and a second core by wall time. Each figure comes from a new process."""

    def row(name):
        one, two = (_in_new_process("scaling", corpus, name, threads) for threads in "12")
        return [
            name,
            f"{one['memory']:.1f}×",
            f"{one['batches'] / one['large']:.2f}×",
            *(f"{one[work] / two[work]:.2f}×" for work in ("large", "dataset")),
        ]

    header = ["Memory over input", "Speed over batches of 256", "Two cores", "In `dataset.map`"]
    print_table(["Family", *header], map(row, names))


def odd(corpus, names):
    """Odd inputs: time and added memory at 1 MB → 10 MB. An empty text counts as a byte."""
    columns = [_in_new_process("growth", corpus, name) for name in names]
    print_table(["Input", *names], ([case, *(c[case] for c in columns)] for case in columns[0]))


def _in_new_process(module, *arguments):
    words = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
    return json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
