"""Decoder sequences over a small vocabulary, against `tokenizers`."""

import itertools
import random

import pytest
import tensorflow as tf
import tokenizers
from tokenizers import Regex
from tokenizers import decoders as hf

from keras_tokenize import spec
from keras_tokenize.stages.decoders import Decoder
from keras_tokenize.stages.decoders.stream import Stream
from keras_tokenize.stages.decoders.token_steps import Rewrite

WORDS = [
    *["a", "b", "▁a", "▁", "▁▁b▁", "##a", "##", "#", "a</w>", "</w>", "a</w>b", "</", "w>", " "],
    *[".", "?", "'", "' ", "n't", "'m", "do not", "'s", "'ve", " ' s", "a ,  !", "\\1", "\0", "\n"],
    *["Ġa", "Ã", "©", "ðŁ", "ĺ", "Ģ", "Ċ", "Ġ中", "é a", "\ufffd", "\xad", "ń", "<0xZZ>", "<0x+A>"],
    *[f"<0x{byte}>" for byte in ("20", "41", "C3", "a9", "E2", "96", "81", "00", "F0", "9F")],
]
STEPS = {
    "bytes": (hf.ByteLevel(), spec.ByteLevel()),
    "meta": (hf.Metaspace(), spec.Metaspace()),
    "never": (hf.Metaspace(prepend_scheme="never"), spec.Metaspace(prepend_scheme="never")),
    "piece": (hf.WordPiece(), spec.WordPieceDecoder()),
    "plain": (hf.WordPiece("#", cleanup=False), spec.WordPieceDecoder("#", cleanup=False)),
    "suffix": (hf.BPEDecoder(), spec.BPEDecoder()),
    "space": (hf.Replace("▁", " "), spec.Replace(spec.Pattern("▁"), " ")),
    "long": (hf.Replace("</w>", "\\1"), spec.Replace(spec.Pattern("</w>"), "\\1")),
    "empty": (hf.Replace("", "-"), spec.Replace(spec.Pattern(""), "-")),
    "regex": (hf.Replace(Regex("[a▁]+"), "_"), spec.Replace(spec.Pattern("[a▁]+", True), "_")),
    "strip": (hf.Strip(" ", 2, 0), spec.StripDecoder(" ", 2, 0)),
    "fallback": (hf.ByteFallback(), spec.ByteFallback()),
    "ctc": (hf.CTC("#", "▁"), spec.CTC("#", "▁")),
    "frames": (hf.CTC("a", "▁", cleanup=False), spec.CTC("a", "▁", cleanup=False)),
    "fuse": (hf.Fuse(), spec.Fuse()),
}
# The reference panics when this one meets a token of spaces alone.
STRIP_END = {"end": (hf.Strip(" ", 1, 2), spec.StripDecoder(" ", 1, 2))}
# What `transformers` does after decoding.
FINAL_STEPS = {
    "dot": (hf.Replace(" .", "."), spec.Replace(spec.Pattern(" ."), ".")),
    "quote": (hf.Replace(" ' ", "'"), spec.Replace(spec.Pattern(" ' "), "'")),
    "ends": (hf.Replace(Regex(r"\A\s+|\s+\z"), ""), spec.STRIP_WHITE_SPACE),
}
VOCAB = {word: index for index, word in enumerate(WORDS)}
STREAMING = [
    *[None, "", "bytes", "meta", "never", "piece", "plain", "suffix", "long", "empty", "regex"],
    *["space fallback fuse strip", "fallback meta", "suffix piece fallback", "meta bytes strip"],
    *["fallback bytes space", "bytes long strip", "ctc", "frames fuse strip"],
]
WHOLE_ONLY = ["fuse empty", "fuse regex", "fallback suffix", "fuse piece bytes"]


def steps_of(names, side):
    return [(STEPS | STRIP_END | FINAL_STEPS)[name][side] for name in names.split()]


def reference_for(names):
    reference = tokenizers.Tokenizer(tokenizers.models.WordLevel(VOCAB, "a"))
    reference.add_special_tokens(["<s>", "#"])
    reference.add_tokens(["Ġ new"])
    if names is not None:
        reference.decoder = hf.Sequence(steps_of(names, 0))
    return reference


def decoder_for(names):
    added = (
        spec.AddedToken(len(WORDS), "<s>"),
        spec.AddedToken(VOCAB["#"], "#"),
        spec.AddedToken(len(WORDS) + 1, "Ġ new", special=False),
    )
    steps = None if names is None else tuple(steps_of(names, 1))
    return Decoder(spec.TokenizerSpec(spec.WordLevel(VOCAB, "a"), added, decoders=steps))


def random_rows(count):
    rng = random.Random(0)
    ids = range(len(WORDS) + 2)
    pools = [ids, ids[-13:], ids[28:35]]
    rows = [rng.choices(rng.choice(pools), k=rng.randrange(7)) for _ in range(count)]
    return [[], *([i] for i in ids), *rows, []]


def flat(rows):
    splits = [0, *itertools.accumulate(map(len, rows))]
    return tf.constant([*itertools.chain(*rows)], tf.int32), tf.constant(splits)


def strings(tensor):
    return [text.decode() for text in tensor.numpy()]


def assert_decodes_alike(names):
    reference, rows = reference_for(names), random_rows(600)
    decoder = decoder_for(names)
    for skip in (False, True):
        assert strings(decoder(*flat(rows), skip, False)) == reference.decode_batch(rows, skip)
    assert strings(decoder(*flat([]), False, False)) == []
    assert strings(decoder(*flat([[], []]), True, False)) == ["", ""]


@pytest.mark.parametrize("names", STREAMING + WHOLE_ONLY)
def test_decodes_as_the_reference(names):
    assert_decodes_alike(names)


@pytest.mark.exhaustive
def test_every_two_steps_decode_as_the_reference():
    for first, second in itertools.product(STEPS, STEPS):
        if second in ("ctc", "frames"):
            with pytest.raises(ValueError, match="CTC must come once, and first"):
                decoder_for(f"{first} {second}")
        elif second != "fallback" or first not in ("bytes", "fuse", "fallback"):
            assert_decodes_alike(f"{first} {second}")


def test_strips_the_end():
    names = "space fuse end"
    reference = reference_for(names)
    rows = [[3] * left + [0] + [3] * right for left in range(3) for right in range(4)]
    found = decoder_for(names)(*flat(rows), False, False)
    assert strings(found) == reference.decode_batch(rows)


@pytest.mark.parametrize("names", STREAMING)
def test_settled_text_starts_the_whole_text(names):
    reference, rows = reference_for(names), random_rows(300)
    prefixes = [row[:end] for row in rows for end in range(len(row) + 1)]
    wholes = reference.decode_batch([row for row in rows for _ in range(len(row) + 1)], True)
    decoder = decoder_for(names)
    settled = strings(decoder.settled(*flat(prefixes), True, tf.constant(True)))
    assert [(a, b) for a, b in zip(settled, wholes, strict=True) if not b.startswith(a)] == []
    assert sum(map(len, settled)) > sum(map(len, wholes)) / 10
    closed = decoder.settled(*flat(rows), True, tf.constant(False))
    assert strings(closed) == reference.decode_batch(rows, True)


CLEANED = ["piece fuse dot quote", "bytes long ends dot quote", "suffix fuse dot"]


def step(stream, rows, emitted, final):
    ids, splits = flat(rows)
    pieces, emitted = stream(splits, ids, tf.constant(emitted), tf.constant(final))
    return strings(pieces), emitted.numpy()


@pytest.mark.parametrize("skip", [False, True])
@pytest.mark.parametrize("names", STREAMING + CLEANED)
def test_a_stream_gives_all_settled_text_at_once(names, skip):
    rng, decoder = random.Random(0), decoder_for(names)
    stream, parts = Stream(decoder, skip, "fail"), random_rows(400)
    rows = [rng.choice(parts) + rng.choice(parts) + rng.choice(parts) for _ in range(1500)]
    ends, texts, emitted = [0] * len(rows), [""] * len(rows), [0]
    for turn in range(8):
        ends = [end + rng.choice([0, 1, 1, 3]) if turn < 6 else None for end in ends]
        prefixes = [row[:end] for row, end in zip(rows, ends, strict=True)]
        pieces, emitted = step(stream, prefixes, emitted, [turn >= 6])
        texts = list(map(str.__add__, texts, pieces))
        if turn == 5:
            assert texts == strings(decoder.settled(*flat(prefixes), skip, tf.constant(True)))
    assert texts == reference_for(names).decode_batch(rows, skip)


@pytest.mark.parametrize("names", [None, "bytes", "meta", "piece", "meta bytes", "fallback"])
def test_plain_ids_are_looked_up(names, monkeypatch):
    decoder, reference = decoder_for(names), reference_for(names)
    stream, plain = Stream(decoder, False, "fail"), decoder.anchors().is_plain.nonzero()[0].tolist()
    rows = [[*start, a, b] for start in ([], [VOCAB["Ã"]]) for a in plain for b in plain]
    starts, emitted = step(stream, [row[:-1] for row in rows], [0], [False])
    monkeypatch.delattr(Stream, "_decoded")
    pieces, emitted = step(stream, rows, emitted, [False])
    assert list(map(str.__add__, starts, pieces)) == reference.decode_batch(rows, False)
    monkeypatch.undo()
    assert set(step(stream, rows, emitted, [True])[0]) == {""}


@pytest.mark.parametrize("names", ["bytes", "piece", "space fallback fuse strip", *CLEANED])
def test_a_step_reads_only_the_end_of_a_row(names):
    """Reading an id that is not in the vocabulary would be an error."""
    stream, a, special = Stream(decoder_for(names), True, "fail"), VOCAB["b"], len(WORDS)
    rows = [[a] * 99, [a] * 50 + [special] * 49]
    _, emitted = step(stream, rows, [0], [False, True])
    _, emitted = step(stream, rows, emitted, [False, True])
    rows = [[-1] * 90 + [a] * 10, [-1] * 99 + [special]]
    assert step(stream, rows, emitted, [False, True])[0] == [" b" if "piece" in names else "b", ""]


@pytest.mark.parametrize("names", ["bytes", "space fallback fuse strip", "piece fuse dot quote"])
def test_a_row_goes_on_after_a_final_step(names):
    """That is how a prompt is left out, and how a conversation takes its next turn."""
    stream, reference = Stream(decoder_for(names), True, "fail"), reference_for(names)
    prompt, special = [VOCAB["b"]], len(WORDS)
    rows = [[*prompt, *row, VOCAB["b"]] for row in random_rows(200)]
    texts, emitted = step(stream, [prompt + [special] * 9] * len(rows), [0], [True])
    for end in range(2, 9):
        pieces, emitted = step(stream, [row[:end] for row in rows], emitted, [end == 8])
        texts = list(map(str.__add__, texts, pieces))
    assert texts == reference.decode_batch(rows, True)


@pytest.mark.parametrize("names", ["bytes", "piece", "space fallback fuse strip"])
def test_padding_on_the_left_may_change_its_width(names):
    stream, rows, pad = Stream(decoder_for(names), True, "fail"), random_rows(200), len(WORDS)
    texts, emitted = [""] * len(rows), [0]
    for end, width in enumerate([3, 0, 20, 1, 1, 9, 2]):
        padded = [[pad] * width + row[:end] for row in rows]
        pieces, emitted = step(stream, padded, emitted, [end == 6])
        texts = list(map(str.__add__, texts, pieces))
    assert texts == reference_for(names).decode_batch(rows, True)


@pytest.mark.parametrize(("names", "pad"), [("bytes", -1), ("ctc", VOCAB["#"])])
def test_ids_may_overwrite_any_padding_that_has_no_text(names, pad):
    stream, rows = Stream(decoder_for(names), False, "skip"), random_rows(200)
    texts, emitted = [""] * len(rows), [0]
    for end in range(7):
        padded = [(row[:end] + [pad] * 6)[:6] for row in rows]
        pieces, emitted = step(stream, padded, emitted, [end == 6])
        texts = list(map(str.__add__, texts, pieces))
    assert texts == reference_for(names).decode_batch(rows, False)


def test_strips_white_space_as_python_does():
    chars = [chr(point) for point in range(0x3100)]
    texts = [f"{char} a{char}b{char}" for char in chars] + chars
    stripped = Rewrite(spec.STRIP_WHITE_SPACE)(tf.constant(texts), True, True)
    assert strings(stripped) == [text.strip() for text in texts]


@pytest.mark.parametrize("names", WHOLE_ONLY)
def test_a_step_that_reaches_back_does_not_stream(names):
    with pytest.raises(ValueError, match="cannot stream"):
        decoder_for(names).settled(*flat([[0]]), False, tf.constant(True))


@pytest.mark.parametrize(
    ("names", "words"), [("bytes", ["ðŁ", "a"]), ("fallback", ["<0xF0>", "<0x9F>", "a"])]
)
def test_raw_bytes_are_not_replaced(names, words):
    found = decoder_for(names)(*flat([list(map(WORDS.index, words))]), False, True)
    assert found.numpy().tolist() == [b"\xf0\x9fa"]


@pytest.mark.parametrize("bad", [-1, 1, 3, 2**32])
def test_an_id_without_a_token_is_named(bad):
    decoder = Decoder(spec.TokenizerSpec(spec.WordLevel({"a": 0, "b": 2}, "a")))
    decode = tf.function(decoder.__call__, autograph=False)
    with pytest.raises(tf.errors.InvalidArgumentError, match=f"Id {bad} is not in the vocabulary"):
        decode(tf.constant([0, bad, 2], tf.int64), tf.constant([0, 3]), True, False)


def test_byte_fallback_after_a_merge_is_refused():
    with pytest.raises(ValueError, match="ByteFallback must come once"):
        decoder_for("fuse fallback")
