"""`vocab.json`, `merges.txt` and `vocab.txt`, however people saved them."""

import json

import numpy as np
import pytest
import tokenizers

from keras_tokenize import spec
from keras_tokenize.formats.load import load
from keras_tokenize.formats.new_tokens import read_keywords, with_new_tokens
from keras_tokenize.formats.prefix_space import with_prefix_space
from keras_tokenize.formats.vocab_files import byte_pair_spec, word_piece_spec
from tests.support import families, small_files

SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "no final newline": lambda text: text.rstrip("\n"),
    "blank lines at the end": lambda text: text + "\n  \n",
    "trailing blanks": lambda text: text.replace("\n", " \t\n"),
}
MERGES_SAVED_AS = SAVED_AS | {
    "no header": lambda text: text.partition("\n")[2],
    "longer header": lambda text: text.replace("0.2", "0.2 - Trained by `tokenizers`", 1),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n"),
    "JSON strings": lambda text: json.dumps(text.split("\n")[1:-1]),
    "JSON pairs": lambda text: json.dumps([m.split() for m in text.split("\n")[1:-1]], indent=1),
}


@pytest.fixture
def paths(tmp_path):
    small_files.write_vocabulary_files(tmp_path, "bytes")
    return tmp_path / "vocab.json", tmp_path / "merges.txt"


def rewrite(path, change):
    path.write_bytes(change(path.read_text("utf-8")).encode())


def byte_level_reference(**options):
    return tokenizers.ByteLevelBPETokenizer(*small_files.byte_pairs(), **options)


@pytest.mark.parametrize("add_prefix_space", [False, True])
def test_gpt2s_files(add_prefix_space):
    folder = families.hub_folder("openai-community/gpt2")
    files = str(folder / "vocab.json"), str(folder / "merges.txt")
    specials = ["<new>", "<|endoftext|>", "<new>", "<other>"]
    reference = tokenizers.ByteLevelBPETokenizer(*files, add_prefix_space=add_prefix_space)
    reference.add_special_tokens(specials)
    ours = with_prefix_space(byte_pair_spec(*files, specials), add_prefix_space)
    assert ours == load(reference)
    assert ours.vocab == reference.get_vocab()
    assert ours.roles == spec.Roles(start=50256, end=50256)


@pytest.mark.parametrize("way", MERGES_SAVED_AS)
def test_merges_load_however_they_were_saved(way, paths):
    rewrite(paths[1], MERGES_SAVED_AS[way])
    rewrite(paths[0], lambda text: SAVED_AS.get(way, str)(json.dumps(json.loads(text), indent=1)))
    assert byte_pair_spec(*paths) == load(byte_level_reference())


def test_contents_and_other_paths(paths):
    vocab, merges = small_files.byte_pairs()
    assert any(left.startswith("#") for left, _ in merges)
    expected = load(byte_level_reference())
    openai = (
        paths[0].rename(paths[0].with_name("encoder.json")),
        paths[1].rename(paths[1].with_name("vocab.bpe")),
    )
    for arguments in [
        (vocab, merges),
        (vocab, [" ".join(merge) for merge in merges]),
        ({token: np.int64(index) for token, index in vocab.items()}, map(list, merges)),
        openai,
        [f"file://{path}" for path in openai],
    ]:
        assert byte_pair_spec(*arguments) == expected


def test_a_merge_that_is_listed_twice_has_the_later_rank():
    vocab, merges = {"a": 0, "b": 1, "ab": 2, "ba": 3}, [("a", "b"), ("b", "a"), ("a", "b")]
    assert byte_pair_spec(vocab, merges) == load(tokenizers.ByteLevelBPETokenizer(vocab, merges))


def test_a_token_made_by_a_merge_has_no_role():
    vocab = {"<": 0, "s": 1, ">": 2, "<s": 3, "<s>": 4, "<pad>": 5}
    assert byte_pair_spec(vocab, ["< s", "<s >"]).roles == spec.Roles(pad=5)


@pytest.mark.parametrize(
    "which, change, message",
    [
        (0, lambda text: "\n\n" + text[:-9], r"vocab.json, line 3, column \d+: broken JSON.*Mend"),
        (0, lambda text: text.replace('"<pad>": 1', '"<pad>": 0'), r"vocab.json.*'<pad>'.*'<s>'"),
        (0, lambda text: text.replace('"<pad>": 1', '"<pad>": -1'), r"vocab.json.*is -1"),
        (0, lambda text: text.replace('"<pad>": 1', '"<pad>": 4000000000'), r"from 0 to"),
        (0, lambda text: text.replace("<pad>", "\\ud800"), r"vocab.json.*surrogate"),
        (0, lambda text: '{"model": {}}', r"vocab.json.*from_pretrained"),
        (1, lambda text: "#version: 0.2\n\nq Q\n", r"merges.txt: line 3.*'qQ' is not in the vocab"),
        (1, lambda text: "a b c\n", r"merges.txt: line 1 is 'a b c'.*two tokens"),
        (1, lambda text: "\n".join(text.split("\n")[:20]), r"merges.txt: line 20.*cut short"),
    ],
)
def test_broken_files_are_named(which, change, message, paths):
    rewrite(paths[which], change)
    with pytest.raises(ValueError, match=message):
        byte_pair_spec(*paths)


def test_swapped_arguments(paths):
    with pytest.raises(ValueError, match=r"merges.txt: line 1.*vocabulary \(vocab.json\) first"):
        byte_pair_spec(*reversed(paths))
    vocab, merges = small_files.byte_pairs()
    for arguments in [(merges, vocab), ([" ".join(m) for m in merges], vocab), paths[:1] * 2]:
        with pytest.raises(ValueError, match="first and the merges"):
            byte_pair_spec(*arguments)


def test_an_added_token_never_shares_an_id():
    assert byte_pair_spec({"a": 0, "b": 2}, [], ["<new>"]).vocab == {"a": 0, "b": 2, "<new>": 3}
    word_pieces = word_piece_spec({"[UNK]": 0, "[CLS]": 1, "[SEP]": 3})
    with pytest.raises(ValueError, match="would take id 3"):
        with_new_tokens(word_pieces, read_keywords(["<new>"], ()))


@pytest.mark.parametrize("way", SAVED_AS)
def test_word_pieces_load_however_they_were_saved(way, tmp_path):
    path = tmp_path / "vocab.txt"
    tokens = ["{", '"', *small_files.word_pieces(), "a\u2028b", "\x1c", "", "the", "last"]
    path.write_text("\n".join([*tokens, ""]), "utf-8")
    reference = tokenizers.BertWordPieceTokenizer(str(path), lowercase=False, strip_accents=True)
    rewrite(path, SAVED_AS[way])
    assert word_piece_spec(path, strip_accents=True) == load(reference)


def test_word_pieces_need_berts_tokens(paths):
    with pytest.raises(ValueError, match=r"merges.txt: the vocabulary has no \[UNK\]"):
        word_piece_spec(paths[1])
