"""`encode`, `decode`, `export`, and what all commands share."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from tests.support.commands import assert_mistake, run
from tests.support.families import FAMILIES
from tests.support.material import HARD_TEXTS
from tests.support.served import meta_graph

HOSTILE = "\x1b]0;title\x07\x9b\u202e\r"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A vocabulary with a control sequence in it."""
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1, HOSTILE: 2, "\n": 3}, "b"))
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
    tokenizer.decoder = decoders.Fuse()
    path = tmp_path_factory.mktemp("source") / "words.json"
    tokenizer.save(str(path))
    return path


@pytest.mark.parametrize("command", ["", "encode", "decode", "export", "verify", "corpus"])
def test_help_imports_nothing_heavy(command):
    words = [sys.executable, "-X", "importtime", "-m", "keras_tokenize", *command.split(), "--help"]
    done = subprocess.run(words, capture_output=True, text=True, check=True)
    assert done.stdout.startswith(f"usage: keras-tokenize {command}")
    imported = {line.split()[-1] for line in done.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"tensorflow", "keras", "numpy", "apache_beam"}


def test_the_first_command_prints_its_result_and_no_noise():
    environment = {name: value for name, value in os.environ.items() if name[:3] != "TF_"}
    command = [sys.executable, "-m", "keras_tokenize", "encode", "openai-community/gpt2"]
    done = subprocess.run([*command, "Hello world"], capture_output=True, env=environment)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.decode() == "15496 995\nHello Ġworld\n"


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


def test_each_line_of_standard_input_is_a_text(source):
    result = run("encode", source, stdin=b"\xef\xbb\xbfa b\r\n\r\nb")
    assert result == (0, "0 1\na b\n\n\n1\nb\n", "")
    assert run("decode", source, stdin=b"0 1\n[1, 3, 0]\n").out == "ab\nb\na\n"


def test_a_terminal_gets_alternating_colours_and_no_control_characters(source):
    shown = r"\x1b]0;title\x07\x9b\u202e\r"
    for result in (
        run("encode", source, f"a {HOSTILE} b", terminal=True),
        run("decode", source, 0, 2, 1, terminal=True),
    ):
        colours = re.findall(r"\x1b\[30;\d+m", result.out)
        assert colours[0] == colours[2] != colours[1]
        plain = re.sub(r"\x1b\[[\d;]+m", "", result.out)
        assert f"a {shown} b" in plain
        assert plain.replace("\n", "").isprintable()


def test_export_prints_the_signatures_and_commands_that_a_shell_reads_back(source, tmp_path):
    folder = tmp_path / "it's $(mine)" / "1"
    result = run("export", source, folder, "--sequence-length", 4, "--pad-token", "b")
    assert result.status == 0
    assert "out: attention_mask int32[None, 4], input_ids int32[None, 4]" in result.out
    assert "detokenize" in result.out and "detokenize" in meta_graph(folder).signature_def
    docker, curl = map(shlex.split, result.out.splitlines()[-2:])
    assert f"{folder.parent}:/models/it_s_mine_:ro" in docker
    assert json.loads(curl[2]) == {"instances": ["Hello world"]}
    assert curl[3].endswith("/v1/models/it_s_mine_:predict")
    assert_mistake(run("export", source, folder), "--overwrite")


def test_a_mistake_gets_one_line(source, tmp_path):
    (tmp_path / "cut.json").write_text('{"model": {')
    for words, cause in [
        ([], "COMMAND"),
        (["split"], "invalid choice"),
        (["encode"], "SOURCE"),
        (["encode", source, "--jsno"], "--jsno"),
        (["encode", tmp_path / "no\x1b\nfile.json", "a"], r"no\x1b file.json: No such file"),
        (["encode", tmp_path / "cut.json", "a"], "cut.json, line 1"),
        (["encode", source, "a", "--sequence-length=0"], "sequence_length is 0"),
        (["decode", source, "one"], "'one' is not an id"),
        (["decode", source, "99"], "99 is not in the vocabulary"),
        (["verify", tmp_path, "--reference", source], "no saved_model.pb"),
    ]:
        assert_mistake(run(*words), cause)
