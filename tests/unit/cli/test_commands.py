"""`encode`, `decode`, and what all commands share, run in this process."""

import re

import pytest
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from keras_tokenize.corpus.records import MAX_RECORD_BYTES, SHARD_BYTES
from tests.support.commands import assert_mistake, run

HOSTILE = "\x1b]0;title\x07\x9b\u202e\r"


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A vocabulary with a control sequence in it."""
    tokenizer = Tokenizer(models.WordLevel({"a": 0, "b": 1, HOSTILE: 2, "\n": 3, "é": 4}, "b"))
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
    tokenizer.decoder = decoders.Fuse()
    path = tmp_path_factory.mktemp("source") / "words.json"
    tokenizer.save(str(path))
    return path


def test_each_line_of_standard_input_is_a_text(source):
    result = run("encode", source, stdin=b"\xef\xbb\xbfa b\r\n\r\nb")
    assert result == (0, "0 1\na b\n\n\n1\nb\n", "")
    assert run("decode", source, stdin=b"0 1\n[1, 3, 0]\n").out == "ab\nb\na\n"


def test_count_prints_the_number_of_tokens_in_each_text(source):
    assert run("encode", source, "--count", "a b a") == (0, "3\n", "")
    assert run("encode", source, "--count", stdin=b"a b\n\nb") == (0, "2\n0\n1\n", "")
    assert run("encode", source, "--count", "--json", "a b").out == '{"text": "a b", "count": 2}\n'
    assert (
        run("encode", source, "--count", "a b", "a", terminal=True).err == "3 tokens in 2 texts\n"
    )


@pytest.mark.parametrize("data", ["é a\rb\r", "é a\r\n\ufeffb"])
def test_line_ends_and_byte_order_marks_change_nothing(data, source):
    assert run("encode", source, stdin=data.encode()) == (0, "4 0\né a\n1\nb\n", "")


@pytest.mark.parametrize("command", ["encode", "decode"])
@pytest.mark.parametrize(
    ("data", "line"),
    [
        *(
            ("0 1\r\n1\r\n".encode(name), 1)
            for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ),
        ("Привет\nмир".encode("utf-16-le"), 1),
        ("0\r1\ré\r".encode("cp1252"), 3),
        (b"0\n" * 3000 + "1\n".encode("utf-16-le"), 3001),
    ],
    ids=["utf-16", "little-endian", "big-endian", "utf-32", "no ASCII", "cp1252", "appended"],
)
def test_standard_input_that_is_not_utf_8_is_refused(command, data, line, source):
    result = run(command, source, stdin=data)
    assert_mistake(result, f"Standard input, line {line}: ")
    assert "Save it as UTF-8" in result.err


def test_an_argument_that_is_not_utf_8_is_refused(source):
    text = "é".encode("cp1252").decode(errors="surrogateescape")
    assert_mistake(run("encode", source, "a", text), "TEXT 2 is not valid UTF-8")


def test_a_utf_8_argument_is_read_in_an_ascii_locale(source):
    text = "é".encode().decode("ascii", errors="surrogateescape")
    assert run("encode", source, text) == (0, "4\né\n", "")


@pytest.mark.parametrize("row", [b"0;1", b'{"ids": [0', b'{"text": "a"}', b'{"ids": null}'])
def test_a_row_that_is_not_ids_is_named(row, source):
    assert_mistake(run("decode", source, stdin=b"0\n" + row), "Standard input, line 2: ")


def test_the_help_states_the_librarys_defaults():
    stated = re.findall(r"default:\s+(\d+)\s+MiB", run("corpus", "--help").out)
    assert [int(number) << 20 for number in stated] == [SHARD_BYTES, MAX_RECORD_BYTES]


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


def test_a_mistake_gets_one_line(source, tmp_path):
    (tmp_path / "cut.json").write_text('{"model": {')
    for words, cause in [
        ([], "COMMAND"),
        (["split"], "invalid choice"),
        (["encode"], "SOURCE"),
        (["encode", source, "--jsno"], "--jsno"),
        (["encode", source, "--a\x1b\n"], r"--a\x1b\n"),
        (["encode", tmp_path / "no\x1b\nfile.json", "a"], r"no\x1b file.json: No such file"),
        (["encode", tmp_path / "cut.json", "a"], "cut.json, line 1"),
        (["encode", source, "a", "--sequence-length=0"], "sequence_length is 0"),
        (["decode", source, "one"], "'one' is not an id"),
        (["decode", source, "99"], "99 is not in the vocabulary"),
        (["verify", tmp_path, "--reference", source], "no saved_model.pb"),
    ]:
        assert_mistake(run(*words), cause)
