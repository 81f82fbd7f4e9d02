"""Templates, truncation and padding, fed with the reference's own bare tokens."""

import itertools

import pytest
import tensorflow as tf
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from keras_tokenize import spec
from keras_tokenize.arrays.padding import Width
from keras_tokenize.spec import TemplateSequence, TemplateToken
from keras_tokenize.stages.post_processors.batch import OUTPUTS, Batch
from keras_tokenize.stages.post_processors.templates import Templates
from keras_tokenize.stages.post_processors.truncation import Truncation
from keras_tokenize.text.tokens import Tokens
from tests.support.reference_inputs import expected_inputs

VOCAB = {word: i for i, word in enumerate(["<s>", "<pad>", "</s>", "Ġ", "a", "Ġa", "Ġbc", "ĊĠ"])}
CLS, SEP = ("<s>", 0), ("</s>", 2)
TRIM = (processors.ByteLevel(trim_offsets=True), spec.ByteLevel(True, True))
BERT = (processors.BertProcessing(SEP, CLS), spec.BertProcessing(0, 2))
ROBERTA = (processors.RobertaProcessing(SEP, CLS), spec.RobertaProcessing(0, 2))
NO_PREFIX = (
    processors.RobertaProcessing(SEP, CLS, add_prefix_space=False),
    spec.RobertaProcessing(0, 2, add_prefix_space=False),
)
BACKWARDS = (
    processors.TemplateProcessing("$A:3 </s>:2", "$B:0 </s> $A:3 <s>:2", [CLS, SEP]),
    spec.TemplateProcessing(
        (TemplateSequence("A", 3), TemplateToken(2, 2)),
        (TemplateSequence("B"), TemplateToken(2), TemplateSequence("A", 3), TemplateToken(0, 2)),
    ),
)
CHAINS = {
    "none": [],
    "trim": [TRIM],
    "bert trim": [BERT, TRIM],
    "roberta trim": [ROBERTA, TRIM],
    "no prefix": [NO_PREFIX],
    "backwards trim": [BACKWARDS, TRIM],
}
WORDS = ["a", " bc", " a", "  bc", "\n  a", " a", " bc", " a", " bc", " a", " "]
TEXTS = [
    "".join(WORDS[start : start + size]) for start in (0, 1) for size in (0, 1, 2, 3, 4, 7, 11)
]


def bare_reference():
    reference = Tokenizer(models.WordLevel(VOCAB, "a"))
    reference.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return reference


def bare_tokens(texts):
    rows = bare_reference().encode_batch(texts)
    tokens = [token.replace("Ġ", " ") for row in rows for token in row.tokens]
    columns = {
        "splits": [0, *itertools.accumulate(map(len, rows))],
        "ids": [index for row in rows for index in row.ids],
        "starts": [start for row in rows for start, _ in row.offsets],
        "ends": [end for row in rows for _, end in row.offsets],
        "word_ids": [word for row in rows for word in row.word_ids],
        "leading_spaces": [len(token) - len(token.lstrip()) for token in tokens],
        "trailing_spaces": [len(token) - len(token.rstrip()) for token in tokens],
    }
    return Tokens(**{name: tf.constant(column, tf.int32) for name, column in columns.items()})


def assert_same_rows(chain, add_special_tokens, is_pair, strategy, side, stride, room=7):
    templates = Templates([step for _, step in CHAINS[chain]], add_special_tokens)
    reference = bare_reference()
    if CHAINS[chain]:
        reference.post_processor = processors.Sequence([step for step, _ in CHAINS[chain]])
    length = room + templates.added_count(is_pair)
    samples = TEXTS
    if is_pair:
        short = [text for text in TEXTS if len(bare_reference().encode(text)) < 4]
        firsts = short if strategy == "only_second" else TEXTS
        samples = list(itertools.product(firsts, short if strategy == "only_first" else TEXTS))
    texts = [pair[index] for index in (0, 1) for pair in samples] if is_pair else samples

    truncation = Truncation(room, strategy, side, stride)
    batch = Batch(bare_tokens(texts), is_pair, templates, truncation, Width(length, side), 1)
    expected = expected_inputs(
        reference,
        samples,
        pad_id=1,
        add_special_tokens=add_special_tokens,
        sequence_length=length,
        truncation=strategy,
        stride=stride,
        padding_side=side,
        truncation_side=side,
    )
    assert {name: batch.output(name).numpy().tolist() for name in OUTPUTS} == expected


@pytest.mark.parametrize("chain", CHAINS)
def test_templates_match_the_reference(chain):
    for add_special_tokens, is_pair in itertools.product((True, False), repeat=2):
        assert_same_rows(chain, add_special_tokens, is_pair, "longest_first", "right", 1)


@pytest.mark.parametrize("strategy", ["longest_first", "only_first", "only_second"])
def test_truncation_matches_the_reference(strategy):
    for side, stride, room in itertools.product(("left", "right"), (None, 0, 2), (6, 7)):
        assert_same_rows("bert trim", True, True, strategy, side, stride, room)


@pytest.mark.parametrize("room", [0, 1])
def test_a_row_may_have_almost_no_room(room):
    for is_pair in (False, True):
        assert_same_rows("no prefix", True, is_pair, "longest_first", "left", None, room)


@pytest.mark.parametrize("chain", CHAINS)
@pytest.mark.parametrize("length", [None, 4])
def test_single_texts_match_the_reference(chain, length):
    reference = bare_reference()
    reference.post_processor = processors.Sequence([step for step, _ in CHAINS[chain]])
    if length:
        reference.enable_truncation(length)
    rows = reference.encode_batch(TEXTS)
    found = Templates([step for _, step in CHAINS[chain]], True).single(bare_tokens(TEXTS), length)
    assert found.splits.numpy().tolist() == [0, *itertools.accumulate(map(len, rows))]
    assert found.ids.numpy().tolist() == [index for row in rows for index in row.ids]
    offsets = list(zip(found.starts.numpy(), found.ends.numpy(), strict=True))
    assert offsets == [span for row in rows for span in row.offsets]


def test_two_templates_are_refused():
    with pytest.raises(ValueError, match="only one step may add tokens"):
        Templates([BERT[1], BACKWARDS[1]], True)
