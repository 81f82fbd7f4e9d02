"""Decoding and streaming on real tokenizers, against their references."""

import random

import numpy as np
import pytest
import tensorflow as tf

import keras_tokenize as kt
from tests.support.exports import layer as tokenizer
from tests.support.families import FAMILIES
from tests.support.material import SHORT_TEXTS


def strings(tensor):
    return [text.decode() for text in tensor.numpy()]


def decoded(name, rows, skip_special_tokens):
    return FAMILIES[name]().decodings(rows, skip_special_tokens)


def streamed(step, rows):
    """The pieces of each row, when the rows grow by one id at each step."""
    ids, emitted, pieces = tf.ragged.constant(rows, ragged_rank=1), [0] * len(rows), []
    for end in range(1, max(map(len, rows)) + 1):
        piece, emitted = step(ids[:, :end], emitted, ids.row_lengths() <= end)
        pieces.append(strings(piece))
    return list(zip(*pieces, strict=True))


def assert_family_decodes(name):
    tok, rng = tokenizer(name), random.Random(0)
    known = sorted(tok.spec.vocab.values())
    pools = [known, known[:400], known[:8] + known[-8:]]
    rows = FAMILIES[name]().ids(SHORT_TEXTS) + [rng.choices(pool, k=8) for pool in pools * 200]
    rows += [known, []]
    ids = tf.RaggedTensor.from_row_lengths(
        np.concatenate(rows[:-1]).astype("int32"), list(map(len, rows))
    )
    for skip in (False, True):
        layer = kt.Detokenizer(tok, skip)
        assert strings(layer(ids)) == decoded(name, rows, skip)
        short = [row[:16] for row in rows]
        assert list(map("".join, streamed(layer.step, short))) == decoded(name, short, skip)


@pytest.mark.parametrize("name", ["RoBERTa", "BERT uncased", "T5", "Trained BPE .model"])
def test_decodes_and_streams_as_the_reference(name):
    assert_family_decodes(name)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", FAMILIES)
def test_every_family_decodes_and_streams_as_the_reference(name):
    assert_family_decodes(name)
    tokenizer.cache_clear()


def test_a_step_holds_back_only_the_unfinished_character():
    (ids,) = FAMILIES["RoBERTa"]().ids(["Hi 😀 there"])
    layer = kt.Detokenizer(tokenizer("RoBERTa"), skip_special_tokens=True)
    assert streamed(layer.step, [ids]) == [("", "Hi", " ", "😀", " there", "")]
    piece, emitted = layer.step(ids[:3])
    assert piece.numpy() == b"Hi "
    assert layer.step(ids[:3], emitted, final=True)[0].numpy().decode() == "\ufffd"


def test_a_count_of_bytes_leaves_out_a_prompt():
    (ids,) = FAMILIES["RoBERTa"]().ids(["Hi there, you"])
    layer, emitted, pieces = kt.Detokenizer(tokenizer("RoBERTa"), True), len("Hi the"), []
    for end in range(1, len(ids) + 1):
        piece, emitted = layer.step(np.array(ids[:end], "uint16"), emitted)
        pieces.append(piece.numpy())
    assert pieces == [b"", b"", b"re", b",", b" you", b""]


@pytest.mark.parametrize("layout", ["masked", "padded on the left", "special padding"])
def test_a_stream_may_fill_a_padded_matrix(layout):
    tok, text = tokenizer("RoBERTa"), "Hi 😀 there"
    (ids,) = FAMILIES["RoBERTa"]().ids([text])
    layer, emitted, pieces = kt.Detokenizer(tok, True), 0, []
    for end in range(1, len(ids) + 1):
        sides = (len(ids) - end, 0) if layout == "padded on the left" else (0, len(ids) - end)
        row = np.pad(ids[:end], sides, constant_values=tok.token_to_id("<pad>"))
        mask = None if layout == "special padding" else [np.pad([1] * end, sides).tolist()]
        piece, emitted = layer.step(row[None], emitted, mask=mask)
        pieces += strings(piece)
    assert "".join(pieces) == text


def test_a_stream_may_overwrite_control_pieces():
    name = "Trained BPE .model"
    layer, (ids,) = kt.Detokenizer(tokenizer(name)), FAMILIES[name]().ids(["Hi there"])
    pad, emitted, pieces = layer.tok.token_to_id("</s>"), 0, []
    for end in range(len(ids) + 1):
        piece, emitted = layer.step([ids[:end] + [pad] * (len(ids) - end)], emitted)
        pieces += strings(piece)
    assert ["".join(pieces)] == decoded(name, [ids], False)


def test_the_step_exports(tmp_path):
    module = tf.Module()
    module.layer = kt.Detokenizer(tokenizer("RoBERTa"), skip_special_tokens=True)
    dtypes = [([None, None], tf.int32), ([None], tf.int32), ([None], tf.bool)]
    signature = [tf.TensorSpec(*pair) for pair in dtypes]
    module.step = tf.function(module.layer.step, input_signature=signature)
    tf.saved_model.save(module, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    pieces = streamed(
        lambda ids, *state: loaded.step(ids.to_tensor(1), *state),
        FAMILIES["RoBERTa"]().ids(["中文 😀", "é"]),
    )
    assert list(map("".join, pieces)) == ["中文 😀", "é"]


def test_padding_under_a_mask_is_left_out():
    tok = tokenizer("RoBERTa")
    layer, expected = kt.Detokenizer(tok), ["<s>Hello world</s>", "<s></s>"]
    batch = kt.ModelInputs(tok, 6, padding_side="left")(["Hello world", ""])
    assert strings(layer(batch["input_ids"])) == expected
    bare = batch["input_ids"].numpy()
    assert strings(layer(bare, mask=batch["attention_mask"])) == expected
    assert strings(layer.step(batch["input_ids"])[0]) == expected
    assert strings(layer(bare))[1] == "<pad><pad><pad><pad><s></s>"
    assert strings(layer([[31414, -100]], mask=[[1, 0]])) == ["Hello"]
