"""WordPiece, WordLevel and Unigram against the models of `tokenizers`, in ids and spans."""

import itertools
import random

import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import models

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.spelling import BYTE_ALPHABET, Spelling
from keras_tokenize.stages.models.unigram import Unigram
from keras_tokenize.stages.models.wordlevel import WordLevel
from keras_tokenize.stages.models.wordpiece import WordPiece
from keras_tokenize.text import Text
from tests.support.subword_models import (
    BYTES,
    PLAIN,
    SPACED,
    assert_agree,
    encoder,
    random_words,
)

# Words are written as in the vocabulary, and respelled on their way to our model.
LETTERS = {PLAIN: "a#é😀\x00", SPACED: "a#▁中?", BYTES: "a#ĠÿĀ"}
BYTE_PIECES = [f"<0x{byte:02X}>" for byte in range(256)]


def unigram_pair(vocab, spelling=PLAIN, unk_id=0, byte_fallback=False):
    model = spec.Unigram(*zip(*vocab, strict=True), unk_id, byte_fallback)
    return Unigram(model, spelling), models.Unigram(vocab, unk_id, byte_fallback)


def short_words(letters):
    return ["".join(w) for n in range(1, 5) for w in itertools.product(letters, repeat=n)]


@st.composite
def vocabularies(draw):
    spelling = draw(st.sampled_from(list(LETTERS)))
    letters = LETTERS[spelling]
    pieces = st.text(letters[:2], max_size=4) | st.text(letters, min_size=1, max_size=3)
    return spelling, draw(st.lists(pieces, min_size=1, max_size=25))


@given(vocabularies(), st.sampled_from(["", "#", "##", "Ġ", "€"]), st.sampled_from([0, 3, 100]))
def test_word_piece(vocabulary, prefix, max_chars):
    spelling, pieces = vocabulary
    tokens = dict.fromkeys(["?", *pieces, *(prefix + piece for piece in pieces[::2])])
    vocab = {token: index for index, token in enumerate(tokens)}
    reference = models.WordPiece(
        vocab, unk_token="?", continuing_subword_prefix=prefix, max_input_chars_per_word=max_chars
    )
    words = short_words(LETTERS[spelling]) + random_words(pieces + ["a"], [5, 9, 30, 60])
    model = WordPiece(spec.WordPiece(vocab, "?", prefix, max_chars), spelling)
    assert_agree(model, reference, spelling, list(filter(None, words)))


def test_word_piece_long_chains():
    vocab = {token: i for i, token in enumerate(["?", "a", "é", "##a", "##é", "##aé", "##ééa"])}
    reference = models.WordPiece(vocab, unk_token="?", max_input_chars_per_word=1000)
    model = WordPiece(spec.WordPiece(vocab, "?", "##", 1000), PLAIN)
    words = random_words("aé", [*range(80, 120), 1000, 1001]) + ["a" * 500 + "x", "a" * 64]
    assert_agree(model, reference, PLAIN, words, encoder(model, traced=True))


@given(vocabularies())
def test_word_level(vocabulary):
    spelling, pieces = vocabulary
    vocab = {token: index for index, token in enumerate(dict.fromkeys([*pieces, "?"]))}
    model = WordLevel(spec.WordLevel(vocab, "?"), spelling)
    assert_agree(model, models.WordLevel(vocab, "?"), spelling, short_words(LETTERS[spelling]))


@given(vocabularies(), st.randoms(use_true_random=True), st.sampled_from([0, 1, 200, 256]))
def test_unigram(vocabulary, rng, byte_pieces):
    spelling, pieces = vocabulary
    # Whole numbers tie, tenths tie but for rounding, and high scores let unknown units win.
    scores = rng.choice([[-1, -2, -3], [-0.1, -0.2, -0.3, -0.7], [-30, 0, 5], [25, 26, 60]])
    vocab = [(piece, float(rng.choice(scores))) for piece in pieces + BYTE_PIECES[:byte_pieces]]
    pair = unigram_pair(vocab, spelling, rng.randrange(len(pieces)), byte_pieces > 0)
    words = short_words(LETTERS[spelling]) + random_words(LETTERS[spelling][:3], [9, 20, 36])
    assert_agree(*pair, spelling, words)


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(s, marks=pytest.mark.exhaustive) for s in range(2, 14))]
)
def test_unigram_long_words_with_ties(seed):
    rng = random.Random(seed)
    longest = [5, 16, 1, 2, 40][seed % 5]
    pieces = random_words("ab", rng.choices(range(1, longest + 1), k=40), seed)
    pieces += ["a" * rng.randint(1, longest) for _ in range(4)] + ["c"]
    model, reference = unigram_pair([("?", 0.0)] + [(p, -rng.randint(1, 4) / 2) for p in pieces])
    lengths = [1, *range(120, 135), *range(225, 260), 3000]
    words = [
        w
        for letters in ("a", "ab", "aaaab", pieces, "abcx")
        for w in random_words(letters, lengths)
    ]
    assert_agree(model, reference, PLAIN, words, encoder(model, traced=True))


def test_unigram_rounds_as_the_reference_does_far_into_a_word():
    vocab = [("?", 0.0), ("a", -0.7), ("aa", -1.1), ("aaa", -1.3), ("b", -0.1)]
    model, reference = unigram_pair(vocab)
    words = random_words("aaaab", [50, 300, 1024] * 5)
    assert_agree(model, reference, PLAIN, words, encoder(model, traced=True))


def test_unigram_looks_up_what_it_fused():
    vocab = [("<unk>", 0.0), ("<unk><unk>", -5.0), ("a", -1.0)] + [(p, 0.0) for p in BYTE_PIECES]
    words = ["<unk>", "<unk><unk>", "<unk>é", "a<unk>a", "<unk><unk><unk>", "<0x41>", "éa"]
    for byte_fallback in (False, True):
        model, reference = unigram_pair(vocab, byte_fallback=byte_fallback)
        assert_agree(model, reference, PLAIN, words, encoder(model, traced=True))


def test_reserved_pieces_are_not_matched_but_set_the_unknown_score():
    vocab = [("ab", 0.0), ("ba", -100.0), ("a", -1.0), ("b", -1.0), ("xa", -50.0), ("ab" * 2, 0.0)]
    model, _ = unigram_pair(vocab, Spelling(reserved_ids=frozenset({0, 1})))
    reference = models.Unigram([("Y", 0.0), ("Z", -100.0), *vocab[2:]], 0, False)
    assert_agree(model, reference, PLAIN, short_words("abx"))


def cut_up(model, word):
    """`word` is the second of three pieces, so that nothing wraps around into it."""
    data = SPACED.spell(f"a{word}a")
    starts_piece = [True, True] + [False] * (len(word) - 1) + [True]
    cuts = model.cuts(Text(tf.constant(list(data), tf.uint8), None), tf.constant(starts_piece))
    is_cut = cuts.numpy()
    bounds = [0, *(at for at in range(1, len(word)) if is_cut[at + 1]), len(word)]
    return [word[start:end] for start, end in itertools.pairwise(bounds)]


@settings(max_examples=20)
@given(
    st.dictionaries(st.text("a▁.", min_size=1, max_size=3), st.integers(1, 3), max_size=6),
    st.sampled_from(["?", "▁a", ".", ".a"]),
    st.sampled_from([-1.0, -0.1]),
)
def test_cuts_change_no_id(costs, unknown, scale):
    scored = {"▁": 2, ".": 2, **costs, unknown: 0}
    vocab = [(piece, cost * scale) for piece, cost in scored.items()]
    model, reference = unigram_pair(vocab, SPACED, list(scored).index(unknown))
    for word in short_words("a▁.x")[::3] + random_words("a▁.", [12] * 10):
        ids = [token.id for part in cut_up(model, word) for token in reference.tokenize(part)]
        assert ids == [token.id for token in reference.tokenize(word)], word


@pytest.mark.parametrize(
    ("score", "parts"), [(-1.0, ["▁a", ".a", "▁▁a", ".", "."]), (-0.1, ["▁a.a▁▁a", ".", "."])]
)
def test_cuts_are_made_only_at_the_end_unless_sums_are_exact(score, parts):
    model, _ = unigram_pair([(piece, score) for piece in ["?", "▁", "▁▁", "▁a", "."]], SPACED)
    assert cut_up(model, "▁a.a▁▁a..") == parts


def test_unigram_needs_no_unknown_token_if_every_byte_is_a_piece():
    vocab = [(char, -2.0) for char in BYTE_ALPHABET] + [("Ġa", -1.0)]
    assert_agree(*unigram_pair(vocab, BYTES, None), BYTES, short_words(LETTERS[BYTES]))
    with pytest.raises(Refusal, match="model.unk_id is None"):
        unigram_pair(vocab[1:], BYTES, None)


@pytest.mark.parametrize(
    ("stage", "model", "message"),
    [
        (WordLevel, spec.WordLevel({"a": 0}), "model.unk_token is '<unk>'"),
        (WordPiece, spec.WordPiece({"a": 0}), r"model.unk_token is '\[UNK\]'"),
        (Unigram, spec.Unigram(("a",), (0.0,)), "model.unk_id is None"),
        (Unigram, spec.Unigram((), (), 0), "model.unk_id is 0"),
        (Unigram, spec.Unigram(("a" * 513,), (0.0,), 0), "512 characters"),
        (Unigram, spec.Unigram(("a",), (-1e16,), 0, float32_sums=True), r"within ±1e\+15"),
        (Unigram, spec.Unigram(("a",), (float("nan"),), 0), r"model.vocab\[0\] is \['a', nan\]"),
    ],
)
def test_refusals(stage, model, message):
    with pytest.raises(Refusal, match=message):
        stage(model, PLAIN)
