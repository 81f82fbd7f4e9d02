"""A text that is cut early, or runs in parts, gives what the reference gives for the whole text."""

import random

import pytest
import tensorflow as tf
from transformers import AutoTokenizer

import keras_tokenize as kt
from keras_tokenize import limits
from keras_tokenize.formats.load import load
from tests.conformance import report
from tests.support.families import FAMILIES
from tests.support.material import PROSE, SHORT_TEXTS
from tests.support.python_classes import FOLDERS
from tests.support.reference_inputs import expected_inputs
from tests.support.seamed import (
    FRAGMENTS,
    is_readable,
    mixed_texts,
    random_reference,
    tiny_cuts,
    with_trimming,
)
from tests.support.sentencepiece_models import ODD_FRAGMENTS, mixtures

OFFSETS = ("input_ids", "attention_mask", "offset_mapping")
WORDS = (*OFFSETS, "word_ids")
_SPECIALS = ["</s>", "[MASK]", "<|endoftext|>", "<extra_id_1>", "的一是", "ที่และ", " to be"]
TEXTS = [
    *SHORT_TEXTS,
    *PROSE[:40],
    *mixed_texts(20, 20, fragments="\ufdfa\ufdfa\ufdfb a\u0301"),
    *mixed_texts(150, 60, fragments=FRAGMENTS + _SPECIALS),
    *mixed_texts(60, 12, fragments=SHORT_TEXTS),
]
OTHERS = [
    *["GPT-2", "SmolLM2", "ModernBERT", "CodeGen", "CLIP", "Llama 2", "Mistral", "Llama 3", "Qwen"],
    *["BERT uncased", "MPNet", "T5", "ALBERT", "XLM-RoBERTa", "Trained BPE", "Trained Unigram"],
]


def exhaustive(cases):
    return [pytest.param(case, marks=pytest.mark.exhaustive) for case in cases]


def check_inputs(layer, reference, samples, outputs, **settings):
    found = kt.ModelInputs(layer, outputs=outputs, padding_side="right", **settings)(samples)
    expected = expected_inputs(reference, samples, layer.pad_token_id, **settings)
    for name in outputs:
        rows = zip(samples, found[name].numpy().tolist(), expected[name], strict=True)
        for sample, ours, theirs in rows:
            assert ours == theirs, (name, sample)


def check_cuts(layer, reference, texts):
    encodings = reference.encode_batch(texts)
    assert layer(texts).to_list() == [row.ids for row in encodings]
    _, starts, ends = layer.tokenize_with_offsets(texts, "char")
    spans = tf.stack([starts, ends], -1).to_list()
    assert spans == [list(map(list, row.offsets)) for row in encodings]
    check_inputs(layer, reference, texts, WORDS)
    pairs = list(zip(texts, random.Random(0).sample(texts, len(texts)), strict=True))
    odd = layer.pipeline.templates.added_count(is_pair=True) + 7
    check_inputs(layer, reference, pairs, WORDS, sequence_length=odd)
    check_inputs(layer, reference, pairs, OFFSETS, sequence_length=odd, truncation_side="left")


@pytest.mark.parametrize("name", ["RoBERTa", *exhaustive(OTHERS)])
def test_families(name):
    family = FAMILIES[name]()
    with tiny_cuts():
        check_cuts(report.load(family), family.reference, TEXTS)


@pytest.mark.parametrize("seed", exhaustive(range(40)))
def test_random_pipelines(seed):
    reference = with_trimming(random_reference(seed), seed)
    with tiny_cuts():
        try:
            layer = kt.Tokenizer(load(reference), pad_token="<unk>")
        except ValueError as error:
            assert "normalizes to nothing" in str(error)
            return
        check_cuts(layer, reference, [t for t in mixed_texts(200, 50) if is_readable(reference, t)])


@pytest.mark.exhaustive
def test_offsets_after_a_lost_deletion():
    """The reference shifts all offsets of a text that starts with a deleted character."""
    family, texts = (
        FAMILIES["T5"](),
        [f"{start}to be or not to be" for start in ("\1", "</s>\1", "")],
    )
    with tiny_cuts():
        layer = report.load(family)
        check_inputs(
            layer, family.reference, texts, OFFSETS, sequence_length=3, truncation_side="left"
        )
        check_inputs(layer, family.reference, texts, OFFSETS)


@pytest.mark.exhaustive
@pytest.mark.parametrize("stride", [0, 2])
def test_windows_of_a_text_in_parts(stride):
    family = FAMILIES["RoBERTa"]()
    outputs = (*WORDS, "overflow_to_sample_mapping")
    settings = {"sequence_length": 9, "stride": stride, "truncation_side": "left"}
    with tiny_cuts():
        layer = report.load(family)
        found = kt.ModelInputs(layer, outputs=outputs, padding_side="right", **settings)(TEXTS)
    expected = expected_inputs(family.reference, TEXTS, layer.pad_token_id, **settings)
    for name in outputs:
        assert found[name].numpy().tolist() == expected[name], name


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize(
    "name", exhaustive(["Trained BPE .model", "Trained unigram .model", "Mistral .model"])
)
def test_sentencepiece_models(name, side):
    family = FAMILIES[name]()
    texts = [*map(str.encode, TEXTS), *mixtures(ODD_FRAGMENTS, 200, longest=60)]
    with tiny_cuts():
        layer = kt.from_pretrained(
            family.source, sequence_length=6, truncation_side=side, padding_side="right"
        )
        rows = layer(texts).numpy().tolist()
    for text, row, ids in zip(texts, rows, family.ids(texts), strict=True):
        assert row[: len(ids)] == (ids[:6] if side == "right" else ids[-6:]), text


@pytest.mark.filterwarnings("ignore:Recommended", "ignore:This sequence already has")
@pytest.mark.parametrize("name", ["Marian", *exhaustive(n for n in FOLDERS if n != "Marian")])
def test_classes_that_run_in_python(name):
    """Marian's language codes reach over any distance, and ByT5 adds no second end token."""
    codes = [">>de<<", ">>", "<<", "<", "</s>", "<pad>", "MKT", "ch", " to be", " the", "()"]
    texts = mixed_texts(200, 30, fragments=FRAGMENTS + codes * 3) + PROSE[:20]
    texts += [f">>{text}" for text in texts[:100]] + [f"{text}</s>" for text in texts[:30]]
    texts = list(filter(None, texts))
    reference = AutoTokenizer.from_pretrained(FOLDERS[name]())
    with tiny_cuts():
        layer = kt.from_pretrained(FOLDERS[name]())
        assert layer.pipeline.long_texts.seams.exist
        assert layer(texts).to_list() == reference(texts)["input_ids"]
        for side, columns in [("right", (texts, texts[::-1])), ("left", (texts,))]:
            reference.truncation_side = side
            length = layer.pipeline.templates.added_count(len(columns) == 2) + 7
            expected = reference(*columns, truncation=True, padding="max_length", max_length=length)
            inputs = kt.ModelInputs(layer, length, truncation_side=side, outputs=["input_ids"])
            found = inputs(columns if len(columns) == 2 else texts)["input_ids"]
            assert found.numpy().tolist() == expected["input_ids"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("unit", ["byte", "char"])
@pytest.mark.parametrize("name", ["Word-level", "RoBERTa", "Mistral .model"])
def test_invalid_text_has_the_offsets_and_words_that_it_has_uncut(name, unit):
    """No reference has offsets for invalid bytes."""
    texts = mixtures([*ODD_FRAGMENTS, " to", " be"], 300, longest=60)

    def results():
        layer = report.load(FAMILIES[name]())
        whole = kt.ModelInputs(layer, outputs=WORDS, offset_unit=unit)
        last = kt.ModelInputs(layer, 5, truncation_side="left", outputs=OFFSETS, offset_unit=unit)
        return [value.numpy().tolist() for each in (whole, last) for value in each(texts).values()]

    uncut = results()
    with tiny_cuts():
        assert results() == uncut


@pytest.fixture(scope="module")
def words():
    family = FAMILIES["Word-level"]()
    return report.load(family), family.reference


@pytest.mark.exhaustive
def test_one_text_of_a_pair_can_be_too_long_for_the_other_to_fit():
    with tiny_cuts():
        layer = kt.ModelInputs(report.load(FAMILIES["Word-level"]()), 4, "only_second")
        assert layer([("the " * 4, "")])["attention_mask"].numpy().all()
        with pytest.raises(tf.errors.InvalidArgumentError, match="cannot be cut to fit"):
            layer([("the " * 40, "")])


def test_real_sizes(words):
    layer, reference = words
    huge = " ".join(PROSE * 4)
    assert len(huge) > 1 << 20
    check_inputs(layer, reference, ["", huge, "the"], ("input_ids",))
    texts = [huge[at : at + 20_000] for at in range(0, 100_000, 10_000)] + [" " * 9000 + "the"]
    check_inputs(layer, reference, texts, ("input_ids",), sequence_length=128)


def test_a_text_has_a_limit_on_its_tokens(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_TOKENS", 1000)
    with tiny_cuts():
        layer = report.load(FAMILIES["Word-level"]())
        assert layer(["the " * 1000]).flat_values.shape == [1000]
        with pytest.raises(tf.errors.InvalidArgumentError, match="over 1000 tokens"):
            layer(["the " * 1001])


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["GPT-2", "Mistral", "BERT uncased", "XLM-RoBERTa"])
def test_huge_texts_with_few_places_to_cut(name):
    family, size = FAMILIES[name](), 2_200_001
    word = "".join(random.Random(0).choices("acegt", k=size))
    # Unigram's ties inside a long word are the one tolerated difference.
    texts = ["\ufdfa" * (size // 4)] if name == "XLM-RoBERTa" else [f"a {word} b", "a" * size]
    assert report.load(family)(texts).to_list() == family.ids(texts)


@pytest.mark.exhaustive
def test_a_stretch_counts_as_large_as_normalizing_makes_it():
    layer = report.load(FAMILIES["Trained Unigram"]())
    for unit, new_size in [("\u3316".encode(), 18), (b"\xff", 3)]:
        with pytest.raises(tf.errors.InvalidArgumentError, match="no place to cut"):
            layer([unit * (limits.MAX_STRETCH_BYTES // new_size + 1)])


def test_a_long_stretch_without_a_seam_is_refused_unless_it_is_cut_off(words):
    layer, reference = words
    text = "the " * 200 + "a" * (limits.MAX_STRETCH_BYTES + 1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="no place to cut"):
        layer([text])
    ids = kt.ModelInputs(layer, 128)([text])["input_ids"]
    assert ids.numpy().tolist() == [[reference.token_to_id("the")] * 128]
