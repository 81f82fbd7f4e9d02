"""Reading charsmaps, against `sentencepiece`'s own decompiler."""

import struct

import pytest
import sentencepiece

from keras_tokenize.errors import Refusal
from keras_tokenize.stages.normalizers.charsmap_file import read_charsmap
from tests.support.charsmaps import compile_charsmap

SMALL = compile_charsmap(norm_map=[("a", "é"), ("abc", "")])


def test_the_usual_rules():
    rules = sentencepiece.SentencePieceNormalizer(rule_name="nmt_nfkc").Decompile()
    expected = {key.encode(): result.encode() for key, result in rules}
    assert read_charsmap(compile_charsmap(rule_name="nmt_nfkc")) == expected


def test_long_keys_can_be_left_out():
    assert read_charsmap(SMALL) == {b"a": "é".encode(), b"abc": b""}
    assert read_charsmap(SMALL, max_key_bytes=2) == {b"a": "é".encode()}
    assert read_charsmap(b"") == {}


def looping(labels):
    """A trie whose root is its own child by each label."""
    units = [(i << 10 | i) * (i in labels) for i in range(256)]
    return struct.pack("<257I", 1024, *units)


@pytest.mark.parametrize(
    ("blob", "cause"),
    [
        (SMALL[:2], "trie is cut short"),
        (SMALL[:100], "trie is cut short"),
        (SMALL[:-1], "replacement is cut short"),
        (SMALL[:-2] + b"\xff\0", "not UTF-8"),
        (struct.pack("<3I", 8, 0, 999 << 10 | 0x101), "outside the trie"),
        (looping([1]), "loops"),
        (looping(range(256)), "loops"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_refused(blob, cause):
    with pytest.raises(Refusal, match=f"precompiled_charsmap is .*{cause}"):
        read_charsmap(blob)
