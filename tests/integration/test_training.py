"""Training a new vocabulary."""

import json
import sys

import pytest
import sentencepiece
import tensorflow as tf
import tokenizers

from keras_tokenize import spec
from keras_tokenize.formats import tokenizer_json
from keras_tokenize.formats.load import load
from keras_tokenize.formats.roles import ROLES
from keras_tokenize.formats.sentencepiece_model import read_proto, sentencepiece_spec
from keras_tokenize.formats.vocab_files import byte_pair_spec, word_piece_spec
from keras_tokenize.training import train
from tests.support import families, small_files
from tests.support.small_files import TEXTS

LINES = [text + "\n" for text in TEXTS]
UNSEEN = "naïve 中文 😀"


def runnable(tokenizer):
    return tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(tokenizer)))


def role_tokens(tokenizer):
    ids = [getattr(tokenizer.roles, role) for role in ROLES]
    return [None if index is None else tokenizer.tokens[index] for index in ids]


@pytest.fixture(scope="module")
def expected():
    reference = tokenizers.ByteLevelBPETokenizer()
    reference.train_from_iterator(LINES, 400, 0, show_progress=False, special_tokens=["<pad>"])
    return load(reference)


def _file(folder, data=None, name="corpus.txt"):
    (folder / name).write_bytes(data or "".join(LINES).encode())
    return folder / name


@pytest.mark.parametrize(
    "make_data",
    [
        lambda folder: LINES,
        lambda folder: (line.encode() for line in LINES),
        lambda folder: tf.constant(LINES),
        lambda folder: tf.data.Dataset.from_tensor_slices(LINES),
        lambda folder: tf.data.Dataset.from_tensor_slices(LINES).batch(64),
        lambda folder: tf.data.Dataset.from_tensors(tf.ragged.constant([LINES[:5], LINES[5:]])),
        _file,
        lambda folder: [_file(folder)],
        lambda folder: f"file://{_file(folder)}",
        lambda folder: _file(folder, "".join(LINES).replace("\n", "\r\n").encode("utf-8-sig")),
    ],
)
def test_any_data_trains_what_tokenizers_trains(make_data, expected, tmp_path):
    trained = train(byte_pair_spec(None, None, ["<pad>"]), make_data(tmp_path), 400, False)
    assert trained == expected
    assert trained.roles.pad == 0


@pytest.mark.parametrize(
    "name",
    ["RoBERTa", "CLIP", "Mistral", "Llama 2", "MPNet", "T5", "Word-level", "Trained BPE"],
)
def test_the_pipeline_and_its_special_tokens_stay(name):
    source, reference, _ = families.FAMILIES[name]()
    before = load(source)
    after = train(before, TEXTS, 700, progress=False)
    assert 500 < len(after.tokens) <= 700
    for field in ("normalizers", "pre_tokenizers", "decoders"):
        assert getattr(after, field) == getattr(before, field)
    assert role_tokens(after) == role_tokens(before)
    assert [(t.content, t.lstrip, t.special) for t in after.added_tokens] == [
        (t.content, t.lstrip, t.special) for t in before.added_tokens
    ]
    rebuilt = runnable(after)
    assert [after.tokens[i] for i in rebuilt.encode("", "").ids] == reference.encode("", "").tokens
    if name in ("RoBERTa", "CLIP", "Mistral", "Llama 2"):
        family = families.FAMILIES[name]()
        assert [rebuilt.decode(rebuilt.encode(UNSEEN).ids)] == family.decodings(
            family.ids([UNSEEN]), True
        )


def test_word_pieces_from_nothing():
    trained = train(word_piece_spec(None, lowercase=True), TEXTS, 500, progress=False)
    assert runnable(trained).encode("The 中").tokens == ["[CLS]", "the", "[UNK]", "[SEP]"]
    assert trained.roles == spec.Roles(pad=0, unk=1, start=2, end=3, mask=4)


@pytest.mark.parametrize(
    "find_model",
    [
        lambda: small_files.sentencepiece_model("unigram"),
        families.mistral_model,
        lambda: families.hub_folder("google-t5/t5-small") / "spiece.model",
    ],
)
def test_sentencepiece_models_keep_their_settings(find_model):
    before = sentencepiece_spec(find_model(), add_eos=True)
    after = train(before, [*TEXTS, "zyzzyva " * 2000], 500, progress=False)
    old, new = (read_proto(t.sentencepiece_proto) for t in (before, after))
    assert new.trainer_spec.model_type == old.trainer_spec.model_type
    assert {(p.piece, p.type) for p in new.pieces if p.type != p.NORMAL} == {
        (p.piece, p.type) for p in old.pieces if p.type != p.NORMAL
    }
    assert (after.normalizers, role_tokens(after)) == (before.normalizers, role_tokens(before))
    processor = sentencepiece.SentencePieceProcessor(model_proto=after.sentencepiece_proto)
    assert processor.get_piece_size() == 500
    assert after.post_processors[0].single[-1].id == processor.eos_id()
    assert processor.encode("zyzzyva", out_type=str) == ["▁zyzzyva"]


def test_progress_goes_to_standard_error(capsys):
    train(byte_pair_spec(None, None), TEXTS, 300)
    assert f"{len(TEXTS)}/{len(TEXTS)}" in capsys.readouterr().err


@pytest.mark.parametrize(
    "make_data, size, message",
    [
        (lambda folder: [], 300, "no text"),
        (lambda folder: TEXTS, 100, "vocabulary_size is 100.*256"),
        (lambda folder: TEXTS, 0, "vocabulary_size must be"),
        (lambda folder: ["a", 1], 300, "it holds 1"),
        (lambda folder: tf.data.Dataset.from_tensors("a").repeat(), 300, "never ends"),
        (lambda folder: tf.data.Dataset.from_tensors(("a", 1)), 300, "only the text"),
        (lambda folder: _file(folder, b"fine\ncaf\xe9\n"), 300, "corpus.txt, line 2.*UTF-8"),
    ],
)
def test_mistakes_are_named(make_data, size, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        train(byte_pair_spec(None, None), make_data(tmp_path), size, progress=False)


def test_too_small_for_the_characters_of_the_data():
    for untrained in (word_piece_spec(None), load(families.trained_model("unigram"))):
        with pytest.raises(ValueError, match="vocabulary_size.*20"):
            train(untrained, TEXTS, 20, progress=False)


def test_a_mistyped_file_name_is_not_learned(tmp_path):
    with pytest.raises(FileNotFoundError):
        train(word_piece_spec(None), [_file(tmp_path), tmp_path / "missing"], 500, progress=False)
    with pytest.raises(ValueError, match="could be texts or the names of files"):
        train(word_piece_spec(None), [str(_file(tmp_path)), "missing.txt"], 500, progress=False)


def test_without_tokenizers(monkeypatch):
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(ImportError, match=r"\[train\] extra"):
        train(word_piece_spec(None), TEXTS, 500, progress=False)
