"""Random pipelines and texts for testing seams, and cuts far shorter than the real ones."""

import contextlib
import random
from unittest import mock

import tokenizers
from tokenizers import AddedToken, Regex, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

from keras_tokenize.regex.fast.known import known_patterns
from keras_tokenize.runtime import routes
from tests.support.charsmaps import compile_charsmap

_ADDED = ["<s>", "<mask>", "\n", "ing", "É", "中", "x y", "\t\t", "  ", "a.", "ﬁ", " b", "▁a"]
FRAGMENTS = [
    *"      aabbxyeéÉß12٣.,'-_▁\n\r\t\x01\x1c\x00\xa0\u3000",
    *"中文，。한가ｶﾞﬁª¨ำกัิ่😀\u0301\u0323\u200d\u0600",
    *["\u1100", "\u1161", "\u11a8", "\ufdfa", "'s", "''", "\r\n", "ab", " the", "<unk>", *_ADDED],
]
_BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
_PATTERNS = [
    *[" ", "ab", "''", "▁", Regex(" {2,}"), Regex(r"\s+"), Regex(r"\p{N}{1,3}"), Regex(r"^a|b$")],
    *[Regex(r"a(?=b)|\."), Regex(r"(?<=a) |x+?y"), Regex(r"\b[a-z]"), Regex(r"(?:ab)+|[.,]\s*")],
    *[Regex(r"\w++|\s(?!\S)"), Regex(r" ?\p{L}+(?![.])|[^a]"), Regex(r"a?\s*1|\p{Han}")],
]
_MODELS = [
    ("BPE", {}, {}),
    ("BPE", {"unk_token": "<unk>"}, {}),
    ("BPE", {"unk_token": "<unk>", "fuse_unk": True}, {}),
    ("BPE", {"unk_token": "<unk>", "ignore_merges": True}, {}),
    ("BPE", {"unk_token": "<unk>"}, {"end_of_word_suffix": "</w>"}),
    ("WordPiece", {"unk_token": "<unk>"}, {}),
    ("WordLevel", {"unk_token": "<unk>"}, {}),
    ("Unigram", {}, {"unk_token": "<unk>"}),
]


def mixed_texts(count, longest, seed=0, fragments=FRAGMENTS):
    rng = random.Random(seed)
    return ["".join(rng.choices(fragments, k=rng.randint(0, longest))) for _ in range(count)]


def random_reference(seed):
    rng = random.Random(seed)
    name, model_options, trainer_options = rng.choice(_MODELS)
    reference = tokenizers.Tokenizer(getattr(models, name)(**model_options))
    reference.normalizer = norm.Sequence([_normalizer(rng) for _ in range(rng.randint(0, 3))])
    reference.pre_tokenizer = pre.Sequence([_pre_tokenizer(rng) for _ in range(rng.randint(0, 3))])
    trainer = getattr(trainers, f"{name.replace('BPE', 'Bpe')}Trainer")
    options = {"vocab_size": 200, "special_tokens": ["<unk>"], "show_progress": False}
    # A trainer that meets its own special token leaves a gap in the ids.
    texts = mixed_texts(60, 12, seed, rng.sample([f for f in FRAGMENTS if f != "<unk>"], 50))
    reference.train_from_iterator(texts, trainer(**options, **trainer_options))
    flags = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    for content in rng.sample(_ADDED, rng.randint(0, 3)):
        reference.add_tokens([AddedToken(content, **{flag: _flip(rng) for flag in flags})])
    return reference


def with_trimming(reference, seed):
    rng = random.Random(seed)
    reference.post_processor = processors.RobertaProcessing(
        ("<unk>", 0), ("<unk>", 0), trim_offsets=_flip(rng), add_prefix_space=_flip(rng)
    )
    return reference


def is_readable(reference, text):
    """The reference panics on some overlaps of stripped white space."""
    try:
        reference.encode(text)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return False
    return True


@contextlib.contextmanager
def tiny_cuts():
    """Tokenizers that are traced inside cut every text, every few bytes."""
    with (
        mock.patch.multiple(routes, CHUNK_BYTES=3000, PART_BYTES=11, first_reach=lambda _: 3),
        routes.chunks.forced(True),
        routes.parts.forced(True),
        routes.early_cuts.forced(True),
    ):
        yield


def _flip(rng):
    return rng.random() < 0.5


def _normalizer(rng):
    plain = [norm.NFC, norm.NFD, norm.NFKC, norm.NFKD, norm.Lowercase, norm.StripAccents, norm.Nmt]
    return rng.choice(
        [
            *plain,
            norm.ByteLevel,
            lambda: norm.Strip(_flip(rng), _flip(rng)),
            lambda: norm.Prepend(rng.choice(["▁", " ", "a"])),
            lambda: norm.BertNormalizer(*(_flip(rng) for _ in range(4))),
            lambda: norm.Precompiled(compile_charsmap(rule_name="nmt_nfkc")),
            *[lambda: norm.Replace(rng.choice(_PATTERNS), rng.choice(["", " ", "▁", "a b"]))] * 3,
        ]
    )()


def _pre_tokenizer(rng):
    # Most known patterns are variants of one, so a choice among all would seldom give the first.
    parts, _ = rng.choice(list(known_patterns())[: rng.choice([10, None])])
    return rng.choice(
        [
            *[pre.BertPreTokenizer, pre.Whitespace, pre.WhitespaceSplit, pre.UnicodeScripts],
            lambda: pre.FixedLength(3),
            lambda: pre.ByteLevel(add_prefix_space=_flip(rng), use_regex=_flip(rng)),
            *[lambda: pre.Metaspace("▁", rng.choice(["always", "first"]), _flip(rng))] * 2,
            lambda: pre.CharDelimiterSplit("a"),
            lambda: pre.Digits(_flip(rng)),
            lambda: pre.Punctuation(rng.choice(_BEHAVIORS)),
            lambda: pre.Split(Regex("|".join(parts)), "isolated"),
            *[lambda: pre.Split(rng.choice(_PATTERNS), rng.choice(_BEHAVIORS), _flip(rng))] * 2,
        ]
    )()
