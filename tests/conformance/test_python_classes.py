"""The classes that `transformers` runs in Python, against `AutoTokenizer`."""

import json
import random
import shutil
from functools import cache

import pytest
from tokenizers import AddedToken
from transformers import AutoTokenizer, Wav2Vec2CTCTokenizer
from transformers.models.bert.tokenization_bert_legacy import BertTokenizerLegacy

import keras_tokenize as kt
from keras_tokenize.formats.load import load
from keras_tokenize.formats.spec_string import dump_spec, load_spec
from keras_tokenize.spec import single_template
from keras_tokenize.verify import verify
from tests.support import small_files
from tests.support.material import HARD_TEXTS
from tests.support.python_classes import FOLDERS, PUBLISHED, byt5, m2m100, marian, wav2vec2
from tests.support.sentencepiece_models import mixtures
from tests.support.tiny import lists

pytestmark = pytest.mark.filterwarnings("ignore:Recommended", "ignore:This sequence already has")

_FRAGMENTS = [
    *"   \t\n\x1c\u3000▁|_.-<>aehsLAGVXßéÉ中한ก😀ﬁ",
    *[">>de<<", ">>fr_CA<<", ">>no<<", ">>", "<<", "__de__", "()", " the", "ch", " n't", "MKT"],
    *["<s>", "</s>", "<pad>", "<unk>", "<mask>", "<cls>", "<null_1>", "[PAD]", "<extra_id_1>"],
    *["<new>", "<cut>", "Kerasify"],
]
TEXTS = HARD_TEXTS + [text.decode() for text in mixtures(_FRAGMENTS, 600, longest=6)]
ADDED, SPECIAL = ["Kerasify", "é中", "Kerasify", "e"], ["<new>", AddedToken("<cut>", lstrip=True)]


def cases(names, quick):
    """Each case traces a graph of its own, so most are left to the exhaustive run."""
    return [n if n in quick else pytest.param(n, marks=pytest.mark.exhaustive) for n in names]


@cache
def pair(name):
    return kt.from_pretrained(FOLDERS[name]()), AutoTokenizer.from_pretrained(FOLDERS[name]())


def random_rows(tok, count=300):
    """Special ids and repeats are common in these."""
    rng, known = random.Random(0), [i for i, token in enumerate(tok.get_vocabulary()) if token]
    pools = ([*rng.choices(known, k=5), *tok.special_token_ids[:4]] for _ in range(count))
    return [rng.choices(pool, k=rng.randint(0, 9)) for pool in pools]


def assert_decodes_alike(tok, reference, rows):
    for skips in (False, True):
        decoded = [text.decode() for text in lists(tok.detokenize(rows, skips))]
        assert decoded == [reference.decode(row, skip_special_tokens=skips) for row in rows]


@pytest.mark.parametrize("name", cases(FOLDERS, PUBLISHED))
def test_ids_and_decodings(name):
    tok, reference = pair(name)
    ids = lists(tok(TEXTS))
    assert ids == reference(TEXTS)["input_ids"]
    assert_decodes_alike(tok, reference, ids + random_rows(tok))
    assert tok.spec.roles == small_files.roles_of(reference)


@pytest.mark.parametrize(
    "name", cases([n for n in FOLDERS if n.startswith(("Marian", "M2M100"))], ["Marian"])
)
def test_the_target_side(name):
    tok, reference = kt.from_pretrained(FOLDERS[name](), target=True), pair(name)[1]
    ids = lists(tok(TEXTS))
    assert ids == reference(text_target=TEXTS)["input_ids"] != reference(TEXTS)["input_ids"]
    assert load_spec(dump_spec(tok.spec)) == tok.spec
    assert lists(kt.from_pretrained(reference, target=True)(TEXTS[-50:])) == ids[-50:]
    assert_decodes_alike(tok, reference, ids)


@pytest.mark.parametrize("name", FOLDERS)
def test_stored_saved_and_live_tokenizers_are_the_same(name, tmp_path):
    tok, reference = pair(name)
    assert load_spec(dump_spec(tok.spec)) == tok.spec
    tok.save_pretrained(tmp_path)
    saved = AutoTokenizer.from_pretrained(tmp_path)
    ids = reference(TEXTS[-300:])["input_ids"]
    assert saved(TEXTS[-300:])["input_ids"] == ids
    plain = {"skip_special_tokens": True}
    assert saved.batch_decode(ids, **plain) == reference.batch_decode(ids, **plain)
    for copy in (load(tmp_path), load(reference)):
        for field in ("added_tokens", "tokens", "post_processors", "decoders", "roles"):
            assert getattr(copy, field) == getattr(tok.spec, field), field


@pytest.mark.parametrize("name", cases(PUBLISHED, ["ByT5", "ESM"]))
def test_new_tokens_cut_pairs_and_saving(name, tmp_path):
    tok = kt.from_pretrained(FOLDERS[name](), added_tokens=ADDED, special_tokens=SPECIAL)
    reference = AutoTokenizer.from_pretrained(FOLDERS[name]())
    reference.add_tokens(ADDED)
    reference.add_tokens(SPECIAL, special_tokens=True)
    texts = [text for text in TEXTS[-300:] if text]
    options = {"truncation": True, "padding": "max_length", "max_length": 12}
    expected = reference(texts, texts[::-1], **options)
    got = kt.ModelInputs(tok, sequence_length=12)((texts, texts[::-1]))
    for key in ("input_ids", "attention_mask"):
        assert lists(got[key]) == expected[key]
    assert_decodes_alike(tok, reference, reference(texts)["input_ids"])
    assert load_spec(dump_spec(tok.spec)) == tok.spec
    tok.save_pretrained(tmp_path)
    saved = AutoTokenizer.from_pretrained(tmp_path)
    assert saved(texts, texts[::-1], **options)["input_ids"] == expected["input_ids"]


@pytest.mark.parametrize("name", cases(FOLDERS, ["M2M100", "wav2vec2"]))
def test_streamed_pieces_join_up_to_the_decoding(name):
    tok, reference = pair(name)
    rows, stream = random_rows(tok), kt.Detokenizer(tok)
    texts, emitted = [b""] * len(rows), 0
    for length in range(1, 11):
        pieces, emitted = stream.step([row[:length] for row in rows], emitted, final=length == 10)
        texts = [text + piece for text, piece in zip(texts, lists(pieces), strict=True)]
    assert [text.decode() for text in texts] == list(map(reference.decode, rows))


@pytest.mark.parametrize(
    "name, keywords",
    [
        ("Marian", {"target": True, "special_tokens": ["<new>"], "sequence_length": 16}),
        *(pytest.param(name, {}, marks=pytest.mark.exhaustive) for name in PUBLISHED),
        pytest.param("M2M100", {"add_prefix_space": False}, marks=pytest.mark.exhaustive),
    ],
)
def test_an_export_verifies(name, keywords, tmp_path):
    kt.export(kt.from_pretrained(FOLDERS[name](), **keywords), tmp_path / "1")
    report = verify(tmp_path / "1", FOLDERS[name](), TEXTS[-200:])
    assert report and not report.skipped, report.shortest


def test_a_live_object_keeps_the_languages_that_were_set_on_it():
    reference = AutoTokenizer.from_pretrained(m2m100())
    reference.src_lang, reference.tgt_lang = "fr", "ja"
    for target, keyword in [(False, "text"), (True, "text_target")]:
        first, _, last = single_template(load(reference, target=target).post_processors)
        assert [first, last] == reference(**{keyword: ""})["input_ids"]


def test_a_live_object_keeps_the_sides_that_were_set_on_it():
    reference = AutoTokenizer.from_pretrained(FOLDERS["ESM"]())
    reference.padding_side = reference.truncation_side = "left"
    texts = ["MKTAYIAK", "M"]
    expected = reference(texts, truncation=True, padding="max_length", max_length=5)
    assert lists(kt.from_pretrained(reference, sequence_length=5)(texts)) == expected["input_ids"]


def test_a_live_sentencepiece_backend_keeps_its_template(tmp_path):
    model = small_files.sentencepiece_model("unigram")
    kt.SentencePieceTokenizer(model, add_bos=True, add_eos=True).save_pretrained(tmp_path)
    reference = AutoTokenizer.from_pretrained(tmp_path)
    first, _, last = single_template(load(reference).post_processors)
    assert [first, last] == reference("")["input_ids"]


def test_a_slow_object_is_not_taken_for_its_fast_twin(tmp_path):
    class BertTokenizer(BertTokenizerLegacy):
        """Release 4 has the slow class under this name."""

    small_files.write_vocabulary_files(tmp_path, "words")
    slow = BertTokenizer(str(tmp_path / "vocab.txt"), never_split=["a.b"])
    with pytest.raises(ValueError, match=r"slow tokenizer.*pass its folder"):
        load(slow)
    slow.save_pretrained(tmp_path)
    assert load(tmp_path).vocab == slow.get_vocab()


@pytest.mark.parametrize("name, file", [("ESM", "vocab.txt"), ("Marian", "vocab.json")])
def test_a_file_from_windows_is_saved_clean(name, file, tmp_path):
    folder = shutil.copytree(FOLDERS[name](), tmp_path / "edited")
    text = (folder / file).read_text("utf-8")
    (folder / file).unlink()
    (folder / file).write_text(f"{text}\n\n", "utf-8-sig", newline="\r\n")
    kt.from_pretrained(folder).save_pretrained(tmp_path / "saved")
    saved = AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert saved.get_vocab() == pair(name)[1].get_vocab()


@pytest.mark.parametrize("name", ["tekken.json", "tokenizer.model"])
def test_a_file_that_would_hide_the_saved_ones(name, tmp_path):
    tok, reference = pair("M2M100")
    (tmp_path / name).write_bytes(small_files.sentencepiece_model("bpe"))
    with pytest.raises(ValueError, match=f"{name}: .*Remove it"):
        tok.save_pretrained(tmp_path)
    (tmp_path / name).unlink()
    tok.save_pretrained(tmp_path)
    assert AutoTokenizer.from_pretrained(tmp_path)("the").input_ids == reference("the").input_ids


def test_untrusted_text_gives_no_control_id():
    tok = kt.from_pretrained(FOLDERS["Marian"](), split_special_tokens=True)
    reference, text = pair("Marian")[1], "the </s> <pad> statement"
    assert lists(tok(text)) == reference(text, split_special_tokens=True)["input_ids"]


def test_offsets_cover_the_language_code_and_each_piece():
    text = ">>de<< the 한"
    _, starts, ends = map(lists, pair("Marian")[0].tokenize_with_offsets(text, "char"))
    spans = [text[start:end].strip() for start, end in zip(starts, ends, strict=True)]
    assert list(filter(None, spans)) == text.split()


def test_a_stated_word_delimiter_counts():
    """Release 5 drops this setting when it loads a folder, but not when it is given directly."""
    folder = wav2vec2({"word_delimiter_token": "_"}, {"<unk>": 0, "<pad>": 1, "_": 2, "|": 3})
    reference = Wav2Vec2CTCTokenizer(folder / "vocab.json", word_delimiter_token="_")
    tok = kt.from_pretrained(folder)
    assert lists(tok(TEXTS)) == reference(TEXTS)["input_ids"]
    assert_decodes_alike(tok, reference, random_rows(tok))


def test_a_hub_id_and_a_stray_tokenizer_json(tmp_path):
    shutil.copytree(FOLDERS["ESM"](), tmp_path, dirs_exist_ok=True)
    (tmp_path / "tokenizer.json").write_text("{}")
    assert load(tmp_path) == load("facebook/esm2_t6_8M_UR50D")


def without(folder, name):
    (folder / name).unlink()
    return folder


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: without(marian(), "target.spm"), "target.spm"),
        (lambda: marian({"unk_token": "?!?"}), r"tokenizer_config.json: unk_token is '\?!\?'"),
        (lambda: marian({"eos_token": None}), "eos_token is None"),
        (lambda: marian({"sp_model_kwargs": {"enable_sampling": True}}), "sp_model_kwargs"),
        (lambda: m2m100({"src_lang": "en_XX"}), "src_lang is 'en_XX'"),
        (lambda: byt5({"pad_token": {"content": "<pad>", "single_word": True}}), "single_word"),
        (lambda: wav2vec2({}, {"eng": {"<unk>": 0}}), "target_lang is None.*'eng'"),
        (lambda: wav2vec2({}, {"a": 0, "<unk>": 0}), r"vocab.json: vocab\['<unk>'\] is 0"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ValueError, match=message):
        load(make())


def test_what_these_classes_cannot_do(tmp_path):
    with pytest.raises(ValueError, match="no trainer"):
        pair("ByT5")[0].adapt(["a text"])
    with pytest.raises(ValueError, match="matched already"):
        kt.from_pretrained(FOLDERS["wav2vec2"](), added_tokens=["<s>"])
    with pytest.raises(ValueError, match="no prefix space"):
        kt.from_pretrained(byt5(), add_prefix_space=True)
    with pytest.raises(ValueError, match="without pad_token"):
        kt.from_pretrained(byt5(), pad_token="</s>").save_pretrained(tmp_path)
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "umt5"}))
    with pytest.raises(ValueError, match="Save to another folder"):
        pair("ByT5")[0].save_pretrained(tmp_path)
