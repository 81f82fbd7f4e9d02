"""The flat byte representation, against Python's own UTF-8 codec."""

import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize.ops import arrays, chains
from keras_tokenize.ops.edits import Edits, splice
from keras_tokenize.ops.text import Text
from tests.material import BYTE_STRINGS
from tests.texts import numbered


@given(st.lists(BYTE_STRINGS, max_size=5))
def test_wide_chars_are_those_that_python_decodes(rows):
    text = Text.from_strings(tf.constant(rows, tf.string))
    chars = "".join(row.decode(errors="surrogateescape") for row in rows)
    wide = [char for char in chars if ord(char) > 0x7F and not 0xDC80 <= ord(char) <= 0xDCFF]
    assert text.wide_chars.code_points.numpy().tolist() == [ord(char) for char in wide]
    assert text.wide_chars.lengths.numpy().tolist() == [len(char.encode()) for char in wide]
    assert (~text.inside_char).numpy().sum() == len(chars)
    assert text.strings().numpy().tolist() == rows


def test_splice_keeps_rows_and_origins():
    text = numbered(["abc", "", "de"])
    edits = Edits(tf.constant([1, 3, 4]), tf.constant([3, 3, 5]), tf.constant(["X", "__", ""]))
    result = splice(text, edits)
    assert result.strings().numpy().tolist() == [b"aX", b"", b"__d"]
    assert result.origin.numpy().tolist() == [0, 1, 3, 3, 3]


def test_follow_marks_each_chain():
    reached = chains.follow(tf.constant([2, 2, 3, 7, 6, 6, 7]), tf.constant([0, 4]))
    assert arrays.positions(reached).numpy().tolist() == [0, 2, 3, 4, 6]


def test_shifts_wrap_around():
    assert arrays.before(tf.range(4)).numpy().tolist() == [3, 0, 1, 2]
    assert arrays.after(tf.range(4), 3).numpy().tolist() == [3, 0, 1, 2]
    assert arrays.after(tf.range(0)).numpy().tolist() == []
