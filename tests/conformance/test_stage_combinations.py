"""Made-up pipelines, against the same pipeline in `tokenizers`."""

import itertools

import pytest
import tokenizers
from hypothesis import given, reject, settings
from hypothesis import strategies as st
from tokenizers import AddedToken, Regex, models, normalizers, pre_tokenizers, processors, trainers

import keras_tokenize as kt
from keras_tokenize.formats.load import load
from tests.conformance import report
from tests.support.material import HARD_TEXTS, nearly_plain_texts

BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
NORMALIZERS = st.sampled_from(
    [
        *[normalizers.NFC(), normalizers.NFD(), normalizers.NFKC(), normalizers.NFKD()],
        *[normalizers.Lowercase(), normalizers.StripAccents(), normalizers.Strip()],
        *[normalizers.BertNormalizer(), normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")],
        *[normalizers.Replace(Regex(" {2,}"), " "), normalizers.Replace("''", '"')],
        *[normalizers.Nmt(), normalizers.ByteLevel()],
    ]
)
PRE_TOKENIZERS = st.one_of(
    st.builds(pre_tokenizers.ByteLevel, add_prefix_space=st.booleans(), use_regex=st.booleans()),
    st.builds(
        pre_tokenizers.Metaspace,
        prepend_scheme=st.sampled_from(["always", "first", "never"]),
        split=st.booleans(),
    ),
    st.sampled_from(
        [
            *[pre_tokenizers.BertPreTokenizer(), pre_tokenizers.Whitespace()],
            *[pre_tokenizers.WhitespaceSplit(), pre_tokenizers.CharDelimiterSplit("a")],
            *[pre_tokenizers.UnicodeScripts(), pre_tokenizers.FixedLength(3)],
        ]
    ),
    st.builds(pre_tokenizers.Digits, st.booleans()),
    st.builds(pre_tokenizers.Punctuation, st.sampled_from(BEHAVIORS)),
    st.builds(
        pre_tokenizers.Split,
        st.sampled_from([" ", "'s", Regex(r"\p{N}{1,3}")]),
        st.sampled_from(BEHAVIORS),
        st.booleans(),
    ),
)
ADDED_CONTENTS = ["<s>", "<s><s>", "<mask>", "\n", "ing", "É", "中", "x y", "\t\t"]
ADDED_TOKENS = st.lists(
    st.builds(
        AddedToken,
        st.sampled_from(ADDED_CONTENTS),
        **dict.fromkeys(
            ["single_word", "lstrip", "rstrip", "normalized", "special"], st.booleans()
        ),
    ),
    max_size=4,
    unique_by=str,
)
MODELS = {
    "BPE": ({}, {}),
    "BPE unknown": ({"unk_token": "<unk>"}, {}),
    "BPE fused": ({"unk_token": "<unk>", "fuse_unk": True, "ignore_merges": True}, {}),
    "BPE suffix": ({"unk_token": "<unk>"}, {"end_of_word_suffix": "</w>"}),
    "BPE prefix": ({"unk_token": "<unk>"}, {"continuing_subword_prefix": "##"}),
    "WordPiece": ({"unk_token": "<unk>"}, {}),
    "WordLevel": ({"unk_token": "<unk>"}, {}),
    "Unigram": ({}, {"unk_token": "<unk>"}),
}
_NEAR_ADDED = ["", " ", " \u3000", "a", "<s>", "\n", "\t", "▁"]
TEXTS = [
    *HARD_TEXTS,
    *report.drawn_texts(100),
    *map("".join, itertools.product(_NEAR_ADDED, ADDED_CONTENTS, _NEAR_ADDED)),
]


def trained(kind, normalizer_steps, pre_tokenizer_steps):
    model_options, trainer_options = MODELS[kind]
    name = kind.split()[0]
    reference = tokenizers.Tokenizer(getattr(models, name)(**model_options))
    reference.normalizer = normalizers.Sequence(normalizer_steps)
    reference.pre_tokenizer = pre_tokenizers.Sequence(pre_tokenizer_steps)
    trainer = getattr(trainers, f"{name.replace('BPE', 'Bpe')}Trainer")
    options = {"vocab_size": 400, "special_tokens": ["<unk>"], "show_progress": False}
    reference.train_from_iterator(HARD_TEXTS[:150], trainer(**options, **trainer_options))
    return reference


def layer_of(reference):
    """`ModelInputs` needs a pad token, and any token serves."""
    return kt.Tokenizer(load(reference), pad_token=reference.id_to_token(0))


def reference_row(reference, text):
    """`None` where the reference panics, as it does on some overlaps of stripped white space."""
    try:
        encoding = reference.encode(text)
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None
    return [
        (i, *span, w)
        for i, span, w in zip(encoding.ids, encoding.offsets, encoding.word_ids, strict=True)
    ]


PIPELINES = st.tuples(
    st.lists(NORMALIZERS, max_size=3),
    st.lists(PRE_TOKENIZERS, max_size=3),
    ADDED_TOKENS,
    st.booleans(),
)


# Tracing a pipeline takes seconds, so the default suite draws only a few for each model.
@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=settings().max_examples // 10)
@given(PIPELINES)
def test_ids_offsets_and_words(kind, pipeline):
    check_pipeline(kind, *pipeline)


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", MODELS)
@settings(max_examples=12)
@given(PIPELINES)
def test_more_pipelines(kind, pipeline):
    check_pipeline(kind, *pipeline)


def check_pipeline(kind, normalizer_steps, pre_tokenizer_steps, added_tokens, trims):
    reference = trained(kind, normalizer_steps, pre_tokenizer_steps)
    reference.add_tokens(added_tokens)
    reference.post_processor = processors.ByteLevel(trim_offsets=trims)
    try:
        layer = layer_of(reference)
    except ValueError as error:
        assert "normalizes to nothing" in str(error)
        reject()
    assert_same_rows(layer, reference, TEXTS)
    # A small batch takes other routes.
    for text in nearly_plain_texts(250):
        if expected := reference_row(reference, text):
            assert layer(text).numpy().tolist() == [row[0] for row in expected], text


def assert_same_rows(layer, reference, texts):
    """Through the two graphs that users get: the one for ids, and the one that tracks offsets."""
    names = ("input_ids", "offset_mapping", "word_ids", "attention_mask")
    outputs = kt.ModelInputs(layer, padding_side="right", outputs=names)(texts)
    columns = (outputs[name].numpy() for name in names)
    for text, plain_ids, *row, mask in zip(texts, layer(texts).to_list(), *columns, strict=True):
        ids, spans, words = (column[mask > 0].tolist() for column in row)
        assert plain_ids == ids, text
        found = [(i, *span, w) for i, span, w in zip(ids, spans, words, strict=True)]
        assert reference_row(reference, text) in (found, None), (text, found)


def unigram(*pieces):
    return models.Unigram([("<unk>", 0.0), *((piece, -1.0) for piece in pieces)], 0)


def bpe(tokens, *merges):
    return models.BPE({token: index for index, token in enumerate(tokens)}, list(merges))


_BYTES = pre_tokenizers.ByteLevel(add_prefix_space=False)
_FIRST = [_BYTES, pre_tokenizers.Punctuation(), pre_tokenizers.Metaspace(prepend_scheme="first")]


@pytest.mark.parametrize(
    ("model", "steps", "trims", "text"),
    [
        (bpe([*"ab中文", "ab", "中文"], ("a", "b"), ("中", "文")), [_BYTES], False, "abab"),
        (bpe(["a", "b", "ab", "中文", *"中文"], ("中", "文"), ("a", "b")), [_BYTES], False, "abab"),
        (bpe("▁Ã¡"), _FIRST, False, "á"),
        (bpe("▁ab"), [pre_tokenizers.Metaspace(split=False)], False, "Xa b"),
        (unigram("a"), [_BYTES], True, "a Xa"),
        (unigram("▁", "a"), [pre_tokenizers.Metaspace()], True, "a\nX\ta X"),
    ],
)
def test_rare_meetings_of_stages(model, steps, trims, text):
    reference = tokenizers.Tokenizer(model)
    reference.pre_tokenizer = pre_tokenizers.Sequence(steps)
    reference.post_processor = processors.ByteLevel(trim_offsets=trims)
    assert_same_rows(layer_of(reference), reference, [text])
