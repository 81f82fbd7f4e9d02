import numpy as np
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from keras_tokenize.ops.trie import Trie

_BYTES = st.sampled_from(b"\x00a\xff")
_KEYS = st.lists(_BYTES, min_size=1, max_size=4).map(bytes)


@given(st.dictionaries(_KEYS, st.integers(0, 99)), st.lists(_BYTES, max_size=12).map(bytes))
def test_longest_key_in_every_span(keys, data):
    spans = [(s, e) for e in range(len(data) + 1) for s in range(e + 1)]
    starts, limits = np.array(spans, np.int32).T
    ends, values = Trie(keys).longest(
        tf.constant(list(data), tf.uint8), tf.constant(starts), tf.constant(limits)
    )
    for (start, limit), end, value in zip(spans, ends.numpy(), values.numpy(), strict=True):
        key = max(filter(data[start:limit].startswith, keys), key=len, default=b"")
        assert (end, value) == (start + len(key), keys.get(key, -1))
