"""The flat byte representation, against Python's own UTF-8 codec."""

import itertools

import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize import arrays
from keras_tokenize.arrays import chains
from keras_tokenize.runtime.functions import SerialFunction
from keras_tokenize.text import Text
from keras_tokenize.text.edits import Edits, splice
from keras_tokenize.text.utf8 import replace_invalid
from tests.support.material import BYTE_STRINGS
from tests.support.texts import numbered


@given(st.lists(BYTE_STRINGS, max_size=5))
def test_wide_chars_are_those_that_python_decodes(rows):
    text = Text.from_strings(tf.constant(rows, tf.string))
    chars = "".join(row.decode(errors="surrogateescape") for row in rows)
    wide = [char for char in chars if ord(char) > 0x7F and not 0xDC80 <= ord(char) <= 0xDCFF]
    assert text.wide_chars.code_points.numpy().tolist() == [ord(char) for char in wide]
    assert text.wide_chars.lengths.numpy().tolist() == [len(char.encode()) for char in wide]
    assert (~text.inside_char).numpy().sum() == len(chars)
    assert text.strings().numpy().tolist() == rows


@given(st.binary(max_size=40), st.sampled_from([tf.int32, tf.int64]))
def test_windows_start_at_any_byte(data, dtype):
    windows = Text.from_strings(tf.constant([data])).windows(tf.range(len(data)), dtype)
    expected = [data[at : at + dtype.size].ljust(dtype.size, b"\0") for at in range(len(data))]
    assert [window.tobytes() for window in windows.numpy()] == expected


def test_each_way_to_be_ill_formed_is_replaced_even_as_the_only_fault():
    edges = [0x41, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC2]
    leads = [0x80, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1, 0xED, 0xF0, 0xF1, 0xF4, 0xF5, 0xFF]
    replace = SerialFunction(lambda x: replace_invalid(Text.from_strings(x)).strings(), tf.string)
    for lead, second, length, cut in itertools.product(leads, edges, range(1, 6), range(3)):
        data = bytes([lead, second, 0x80, 0x80, 0x80][:length])
        rows = [data[:cut], data[cut:]]
        expected = [row.decode(errors="replace").encode() for row in rows]
        assert replace(tf.constant(rows)).numpy().tolist() == expected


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
