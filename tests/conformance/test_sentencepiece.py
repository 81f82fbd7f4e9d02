"""A bare `.model` against `sentencepiece`, from text to ids and back."""

import functools
import random

import pytest
import sentencepiece
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize.formats.sentencepiece_model import BYTE_PIECES, sentencepiece_spec
from keras_tokenize.layers.tokenizer import Tokenizer
from tests.support.families import FAMILIES, mistral_model
from tests.support.material import BYTE_STRINGS, CODE_POINTS, TEXTS
from tests.support.sentencepiece_models import (
    LINES,
    ODD_TEXTS,
    TRAINED,
    Piece,
    charsmap,
    mixtures,
    trained,
    written,
)

PUBLISHED = {
    "Mistral": None,
    "T5": "spiece.model",
    "ALBERT": "spiece.model",
    "XLM-RoBERTa": "sentencepiece.bpe.model",
}


class Comparison:
    def __init__(self, proto, **template):
        self.layer = Tokenizer(sentencepiece_spec(proto, source="tested.model", **template))
        self.reference = sentencepiece.SentencePieceProcessor(model_proto=proto, **template)

    def differences(self, texts):
        ids = self.layer(tf.constant(texts, tf.string))
        found = [row.tolist() for row in ids.numpy()]
        expected = self.reference.encode(list(texts), num_threads=1)
        return [row for row in zip(texts, found, expected, strict=True) if row[1] != row[2]]

    def assert_decodes_alike(self, texts):
        rows = self.reference.encode(list(texts), num_threads=1)
        rows += [[index] for index in range(min(len(self.reference), 1000))]
        found = self.layer.detokenize(tf.ragged.constant(rows)).numpy().tolist()
        assert found == [self.reference.decode(row).encode() for row in rows]


@functools.cache
def comparison(name):
    if name in TRAINED:
        return Comparison(trained(name))
    path = f"{FAMILIES[name]().source}/{PUBLISHED[name]}" if PUBLISHED[name] else mistral_model()
    with open(path, "rb") as file:
        return Comparison(file.read())


@pytest.mark.parametrize("name", [*PUBLISHED, *TRAINED])
def test_hard_odd_and_invalid_texts(name):
    texts = [*ODD_TEXTS, *(line.encode() for line in LINES)]
    texts += [f"a{char} {char}".encode() for char in CODE_POINTS[:0x500] + CODE_POINTS[::997]]
    assert comparison(name).differences(texts) == []
    comparison(name).assert_decodes_alike(texts[:400])


@pytest.mark.parametrize("name", [*PUBLISHED, "unigram-symbols", "bpe-symbols"])
@given(texts=st.lists(TEXTS.map(str.encode) | BYTE_STRINGS, min_size=1, max_size=4))
def test_generated_texts(name, texts):
    assert comparison(name).differences(texts) == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", PUBLISHED)
def test_every_code_point(name):
    groups = (CODE_POINTS[start : start + 4] for start in range(0, len(CODE_POINTS), 4))
    texts = ["".join(f"a{char}b {char} " for char in group) for group in groups]
    assert comparison(name).differences(texts) == []


def test_bos_and_eos():
    both = Comparison(trained("bpe"), add_bos=True, add_eos=True)
    assert both.differences(["", "wrap the text", "</s>"]) == []


def test_offsets_are_the_reference_s():
    texts = ["Hello  world, cafe\u0301 Ｆｕｌｌ!", "  a\tb\nc  "]
    tested = comparison("XLM-RoBERTa")
    _, starts, ends = tested.layer.tokenize_with_offsets(texts, unit="char")
    expected = [tested.reference.encode(text, out_type="offset_mapping") for text in texts]
    for *found, reference in zip(starts.to_list(), ends.to_list(), expected, strict=True):
        spans = list(zip(*found, strict=True))
        assert spans == [tuple(span) for span in reference["offsets"]]


@pytest.mark.parametrize("escapes", [True, False])
def test_a_word_model_takes_only_whole_pieces_that_text_may_spell(escapes):
    pieces = [(piece, 0) for piece in ("a", "▁a", "a▁", "▁", "▁▁", "a a")]
    pieces += [("▁c", 0, Piece.CONTROL), ("▁u", 0, Piece.UNUSED), ("d", 0, Piece.USER_DEFINED)]
    spaces = {"add_dummy_prefix": False, "remove_extra_whitespaces": False}
    tested = Comparison(written(pieces, "WORD", escape_whitespaces=escapes, **spaces))
    assert tested.differences(mixtures([*"aa   ▁cudé", "<unk>"], 1000, longest=6)) == []


def test_a_word_model_has_the_reference_s_offsets():
    texts, tested = ["the zzé  qq中 text", " of qq", *LINES[:50]], comparison("word")
    _, starts, ends = tested.layer.tokenize_with_offsets(texts, unit="char")
    for text, *found in zip(texts, starts.to_list(), ends.to_list(), strict=True):
        expected = tested.reference.encode(text, out_type="offset_mapping")["offsets"]
        assert list(zip(*found, strict=True)) == list(map(tuple, expected))


def test_a_nul_piece_is_ignored_beside_byte_pieces():
    pieces = [("▁", -1), ("\0", -1), *((piece, 0, Piece.BYTE) for piece in BYTE_PIECES)]
    proto = written(pieces, "BPE", {"byte_fallback": True})
    assert Comparison(proto).differences(["\0 a"]) == []


def test_tied_and_signed_scores_merge_in_the_reference_s_order():
    scores = {"ab": -0.0, "ba": 0.0, "aa": -1, "aaa": -1, "aaaa": -1, "bb": -1, "abb": 2, "▁a": -1}
    proto = written([("▁", -9), ("a", -9), ("b", -9), *scores.items()], "BPE")
    assert Comparison(proto).differences(mixtures("aaabb c", 1000, longest=12)) == []


def test_near_ties_late_in_a_long_text():
    pieces = [("▁", -10), ("a", -1), ("b", -1), ("ab", -2.0001), ("c", -10)]
    assert Comparison(written(pieces)).differences(["c " * 500 + "ab"]) == []


def test_a_long_first_piece_and_a_word_of_many_tokens():
    pieces = [("b" * 9, -1), ("▁aa", -1), ("▁", -1), ("c", -1)]
    assert Comparison(written(pieces)).differences(["aa " + "c" * 100]) == []


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(s, marks=pytest.mark.exhaustive) for s in range(2, 12))]
)
def test_rounding_and_resets_of_the_running_score(seed):
    """Paths of one length all but tie. The larger scores bring a reset every few words."""
    rng = random.Random(seed)
    scale, longest = [(9, 4), (300, 6), (3, 16), (40_000, 3), (-9, 5), (9, 1)][seed % 6]
    names = {"".join(rng.choices("aabé", k=rng.randint(1, longest))) for _ in range(40)}
    pieces = [
        (name, -scale * len(name) - rng.choice([0, 1e-4, 1e-2, 1]) * rng.random())
        for name in sorted(names | {"▁", "a", "a" * longest})
    ]
    tested = Comparison(written([*pieces, ("z", -1)]))
    size = min(60_000, 3_000_000 // abs(scale))
    texts = [
        "".join(rng.choices(letters, k=length))
        for letters in ("aabé ", "aaaabbé" * 5 + "x ", "aab")
        for length in (0, 1, 31, 32, 33, 64, 100, size // 20, size)
    ]
    assert tested.differences([*texts, "a" * (size // 20), "", "b a"]) == []
    # A small batch takes other routes.
    for text in texts:
        for length in (5, 20, 200):
            assert tested.differences([text[-length:], "a " * (length // 2) + text[-9:]]) == []
    assert tested.differences([""]) == tested.differences([]) == []


@pytest.mark.parametrize("name", ["T5", "ALBERT", "XLM-RoBERTa"])
def test_long_texts(name):
    lines = random.Random(0).choices([*LINES, "1000000 ..... 中文的文字" * 3], k=4000)
    assert comparison(name).differences([" ".join(lines), " ".join(lines[::-7])]) == []


def mutant(rng):
    names = ["▁", *"abc", "ab", "bc", "▁a", "abc", "▁ab", "c▁", "▁▁", " ", "a b", "<u>", "ca"]
    pieces = [[name, -rng.randrange(64, 640) / 60, Piece.NORMAL] for name in names]
    for piece in rng.sample(pieces, rng.randint(0, 2)):
        piece[2] = rng.choice([Piece.USER_DEFINED, Piece.USER_DEFINED, Piece.CONTROL, Piece.UNUSED])
    byte_fallback, suffix, dummy, remove, escape = (rng.random() < 0.6 for _ in range(5))
    proto = written(
        pieces + [(piece, 0, Piece.BYTE) for piece in BYTE_PIECES] * byte_fallback,
        rng.choice(["UNIGRAM", "BPE", "BPE", "CHAR"]),
        {"byte_fallback": byte_fallback, "treat_whitespace_as_suffix": suffix},
        precompiled_charsmap=charsmap({"x": "a", "ax": " ", "é": ""}),
        add_dummy_prefix=dummy,
        remove_extra_whitespaces=remove,
        escape_whitespaces=escape,
    )
    damaged = bytearray(proto)
    if rng.random() < 0.5:
        damaged[rng.choice([rng.randrange(200), -rng.randrange(1, 1100)])] ^= 1 << rng.randrange(8)
    return bytes(damaged)


@pytest.mark.parametrize(
    "first", [0, *(pytest.param(s, marks=pytest.mark.exhaustive) for s in range(9, 90, 9))]
)
def test_mutants_are_exact_or_refused_and_a_fair_share_load(first):
    texts, loaded = mixtures([*"aabbc  ▁xé中", "<u>", "<unk>", b"\xff"], 500), 0
    for seed in range(first, first + 9):
        try:
            tested = Comparison(mutant(random.Random(seed)))
        except ValueError as error:
            assert str(error).startswith("tested.model: "), seed
            continue
        assert tested.differences(texts) == [], seed
        tested.assert_decodes_alike(texts[:100])
        loaded += 1
    assert loaded >= 3
