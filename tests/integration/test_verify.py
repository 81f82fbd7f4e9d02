"""`verify` passes a right export, and catches a wrong one."""

import gzip
import json
import shutil
from pathlib import Path

import pytest
import tokenizers

import keras_tokenize as kt
from keras_tokenize.serving.export_folder import Settings
from keras_tokenize.verify import verify
from keras_tokenize.verify.references import load_reference
from tests.support.commands import assert_mistake, run
from tests.support.exports import byte_pair_files, exported
from tests.support.families import FAMILIES, folder_without_json
from tests.support.material import HARD_TEXTS

SMALL = "Trained WordPiece"


def altered(change):
    document = json.loads(FAMILIES[SMALL]().reference.to_str())
    change(document)
    return tokenizers.Tokenizer.from_str(json.dumps(document))


def test_a_right_export_passes_on_the_hard_texts_and_the_users_files(tmp_path):
    (tmp_path / "a.txt").write_text("one\n\ntwo\n")
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(b'{"text": "three\\nfour"}\n'))
    command = "verify", exported(SMALL), "--reference", FAMILIES[SMALL]().source
    result = run(*command, tmp_path / "a.txt", tmp_path / "b.jsonl.gz")
    count = len(HARD_TEXTS) + 3
    assert result == (0, f"The export agrees with tokenizers on all {count} texts.\n", "")
    assert_mistake(run(*command, tmp_path / "a.txt", "--format=jsonl"), "a.txt, line 1: broken")


def test_a_model_from_another_tokenizer_fails_with_both_sets_of_tokens():
    other = FAMILIES["Word-level"]()
    result = run("verify", exported(SMALL), "--reference", other.source)
    assert result.status == 1
    assert "Shortest text found: ''" in result.out
    assert "export\n  ids:     2 3\n  tokens:  '[CLS]' '[SEP]'" in result.out
    assert "reference\n  ids:     \n" in result.out


def test_one_changed_entry_is_found_in_a_long_text_and_cut_down_to_its_word():
    def rename(document):
        vocab = document["model"]["vocab"]
        vocab["unheard"] = vocab.pop("dictionary")

    reference = altered(rename)
    report = verify(exported(SMALL), reference, ["a list, " * 300 + "a dictionary" + " or so" * 99])
    assert not report
    assert (report.differing, report.shortest.text) == (1, "dictionary")
    assert report.shortest.exported.tokens == ["[CLS]", "dictionary", "[SEP]"]
    assert report.shortest.reference.ids == reference.encode("dictionary").ids


def test_a_difference_in_decoding_alone_is_caught():
    shortest = verify(exported(SMALL), altered(lambda doc: doc.update(decoder=None))).shortest
    assert shortest.exported.ids == shortest.reference.ids
    assert shortest.exported.decoded != shortest.reference.decoded


def test_the_exports_options_apply_to_the_reference(tmp_path):
    options = {"sequence_length": 6, "add_special_tokens": False, "split_special_tokens": True}
    report = verify(exported(SMALL, **options), FAMILIES[SMALL]().source)
    assert report and report.checked + report.skipped == len(HARD_TEXTS)
    assert 0 < report.skipped < 10

    model = FAMILIES["Trained unigram .model"]().source
    tok = kt.SentencePieceTokenizer(model, add_eos=True)
    kt.export(kt.ModelInputs(tok, 5, stride=1, truncation_side="left"), tmp_path)
    report = verify(tmp_path, model)
    assert report and (report.library, report.checked) == ("sentencepiece", len(HARD_TEXTS))


@pytest.mark.parametrize(
    "settings",
    [
        {"added_tokens_decoder": {"3000": {"content": "world"}, "3001": {"content": "123"}}},
        {"tokenizer_class": "BertTokenizer", "do_lower_case": False},
        {"split_special_tokens": True},
        {"truncation_side": "left"},
        {"clean_up_tokenization_spaces": True},
        {"tokenizer_class": "GPTNeoXTokenizer", "add_bos_token": False},
    ],
    ids=lambda settings: list(settings)[-1],
)
def test_an_export_that_ignores_a_folders_setting_fails(settings, tmp_path):
    folder = shutil.copytree(FAMILIES[SMALL]().source, tmp_path / "source")
    config = {"tokenizer_class": "PreTrainedTokenizerFast", **settings}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    assert not verify(exported(SMALL, sequence_length=24), folder, ["[MASK] a ' b"])


def test_verify_says_where_the_installed_release_departs_from_the_reference(tmp_path):
    folder = shutil.copytree(FAMILIES[SMALL]().source, tmp_path / "source")
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "truncation_side": "left"}
    (folder / "tokenizer_config.json").write_text(json.dumps(config))
    kt.export(kt.from_pretrained(folder, sequence_length=8), tmp_path / "1")
    report = verify(tmp_path / "1", folder)
    assert report and (report.installed[:14], report.disputed) == ("transformers 5", 0)
    # Release 5 builds BERT's own pipeline from this name alone.
    (folder / "tokenizer_config.json").write_text(
        json.dumps(config | {"tokenizer_class": "BertTokenizer"})
    )
    report = verify(tmp_path / "1", folder)
    assert report and report.disputed


def test_the_prefix_space_keyword_applies_to_the_reference():
    source = FAMILIES["GPT-2"]().source
    reference = load_reference(source, None, Settings(add_prefix_space=True))
    assert reference.encode("Hello") == FAMILIES["GPT-2"]().reference.encode(" Hello").ids


def test_each_source_gets_its_own_reference(tmp_path):
    for path in byte_pair_files("RoBERTa"):
        shutil.copy(path, tmp_path)
    folder = Path(FAMILIES["RoBERTa"]().source)
    for source, library, ids in [
        (tmp_path, "tokenizers", [31414]),
        (folder, "tokenizers", [0, 31414, 2]),
        (folder / "tokenizer.json", "tokenizers", [0, 31414, 2]),
        ("FacebookAI/roberta-base", "tokenizers", [0, 31414, 2]),
        (folder_without_json("RoBERTa"), "transformers", [0, 31414, 2]),
        (FAMILIES["Mistral .model"]().source, "sentencepiece", [22557]),
    ]:
        reference = load_reference(source, None, Settings())
        assert (reference.name, reference.encode("Hello")) == (library, ids)


@pytest.mark.parametrize("contents", [b"", b"\x0a\xff\xff"])
def test_a_damaged_export_is_named(contents, tmp_path):
    (tmp_path / "saved_model.pb").write_bytes(contents)
    with pytest.raises(ValueError, match="damaged"):
        verify(tmp_path, FAMILIES[SMALL]().source)
