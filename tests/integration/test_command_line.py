"""The installed command, and the commands that need a real tokenizer or an export."""

import json
import re
import shlex
import shutil
import subprocess
import sys

import pytest

import keras_tokenize as kt
from tests.support.commands import assert_mistake, run, run_installed
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS
from tests.support.served import meta_graph


def run_without_heavy_imports(*words):
    done = run_installed(*words, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split()[-1] for line in done.err.splitlines()}
    assert done.status == 0 and "argparse" in imported
    assert not imported & {"tensorflow", "keras", "numpy", "apache_beam"}
    return done.out


@pytest.mark.parametrize("command", ["", "encode", "decode", "export", "verify", "corpus"])
def test_help_imports_nothing_heavy(command):
    shown = run_without_heavy_imports(*command.split(), "--help")
    assert shown.startswith(f"usage: keras-tokenize {command}")


def test_the_version_is_the_packages():
    assert run_without_heavy_imports("--version") == f"keras-tokenize {kt.__version__}\n"


def test_the_first_command_prints_its_result_and_no_noise():
    result = run_installed("encode", "openai-community/gpt2", "Hello world")
    assert result == (0, "15496 995\nHello Ġworld\n", "")


def test_python_runs_the_package_as_the_command():
    command = [sys.executable, "-m", "keras_tokenize", "encode", FAMILIES["Word-level"]().source]
    done = subprocess.run(command, input="the\ncafé\n".encode("cp1252"), capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"Standard input, line 2: the text is not valid UTF-8" in done.stderr


def test_a_program_named_like_the_command_gets_the_registered_layers(tmp_path):
    (script := tmp_path / "keras-tokenize.py").write_text(
        "import keras, keras_tokenize as kt\n"
        "assert keras.saving.get_registered_object('keras_tokenize>Tokenizer') is kt.Tokenizer"
    )
    subprocess.run([sys.executable, script], check=True)


def test_json_goes_from_encode_to_decode():
    family = FAMILIES["Trained WordPiece"]()
    encoded = run("encode", family.source, "--json", "--", *HARD_TEXTS).out
    expected = family.reference.encode_batch(HARD_TEXTS)
    assert list(map(json.loads, encoded.splitlines())) == [
        {"text": text, "ids": row.ids, "tokens": row.tokens}
        for text, row in zip(HARD_TEXTS, expected, strict=True)
    ]
    options = "--json", "--skip-special-tokens"
    decoded = run("decode", family.source, *options, stdin=encoded.encode()).out
    texts = [json.loads(line)["text"] for line in decoded.splitlines()]
    assert texts == family.reference.decode_batch([row.ids for row in expected])


def test_the_sources_settings_apply_unless_a_flag_is_given(tmp_path):
    family = FAMILIES["RoBERTa"]()
    folder = shutil.copytree(family.source, tmp_path / "source")
    settings = {"add_prefix_space": True, "split_special_tokens": True, "truncation_side": "left"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))

    def ids(text, *flags):
        return json.loads(run("encode", folder, text, "--json", *flags).out)["ids"]

    spaced, plain, mask, first = family.ids([" Hello", "Hello", "<mask>", " Tea"])
    assert ids("Hello") == ids("Tea Hello", "--sequence-length=3") == spaced
    assert (
        ids("Hello", "--no-add-prefix-space", "--sequence-length=5", "--padding-side=left") == plain
    )
    assert ids("Tea Hello", "--sequence-length=3", "--truncation-side=right") == first
    assert ids("<mask>") != ids("<mask>", "--no-split-special-tokens") == mask


def test_verify_says_when_the_installed_transformers_differs_from_the_reference(tmp_path):
    folder = shutil.copytree(FAMILIES["Trained WordPiece"]().source, tmp_path / "source")
    # Release 5 builds BERT's own pipeline from this name alone.
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "BertTokenizer"}')
    assert run("export", folder, tmp_path / "1").status == 0
    result = run("verify", tmp_path / "1", "--reference", folder)
    assert result.status == 0
    assert re.search(r"installed transformers 5\S+ itself differs .* on [1-9]", result.out)


def test_export_prints_the_signatures_and_commands_that_a_shell_reads_back(tmp_path):
    source = FAMILIES["Word-level"]().source
    folder = tmp_path / "it's $(mine)" / "1"
    result = run("export", source, folder, "--sequence-length", 4, "--pad-token", "the")
    assert result.status == 0
    assert "out: attention_mask int32[None, 4], input_ids int32[None, 4]" in result.out
    assert "detokenize" in result.out and "detokenize" in meta_graph(folder).signature_def
    batching, _, docker, curl = map(shlex.split, result.out.splitlines()[-4:])
    assert batching == [*docker, "--enable_batching", "--enable_per_model_batching_parameters"]
    assert f"{folder.parent}:/models/it_s_mine_:ro" in docker
    assert json.loads(curl[2]) == {"instances": ["Hello world"]}
    assert curl[3].endswith("/v1/models/it_s_mine_:predict")
    assert_mistake(run("export", source, folder), "--overwrite")
