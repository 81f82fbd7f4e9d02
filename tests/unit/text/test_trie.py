import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize.text import Text
from keras_tokenize.text.trie import Trie

_BYTES = st.sampled_from(b"\x00a\xff")
_KEYS = st.lists(_BYTES, min_size=1, max_size=4).map(bytes)


@given(
    st.dictionaries(_KEYS, st.integers(0, 99)),
    st.lists(_BYTES, max_size=12).map(bytes),
    st.sampled_from([1, 50]),
)
def test_longest_key_in_every_span(keys, data, copies):
    """Each span of `data` is a row. Many copies make enough walkers for the other filter."""
    rows = [data[start:end] for end in range(len(data) + 1) for start in range(end + 1)] * copies
    text = Text.from_strings(tf.constant(rows))
    ends, values = Trie(keys).longest(text, tf.range(text.size))
    tails = [row[start:] for row in rows for start in range(len(row))]
    expected = [max(filter(tail.startswith, keys), key=len, default=b"") for tail in tails]
    assert (ends - tf.range(text.size)).numpy().tolist() == [len(key) for key in expected]
    assert values.numpy().tolist() == [keys.get(key, -1) for key in expected]
