import tensorflow as tf

from keras_tokenize.text import code_points
from tests.support.material import CODE_POINTS


def test_every_code_point_is_encoded_as_python_does():
    strings = code_points.as_strings(tf.constant(list(map(ord, CODE_POINTS))))
    assert strings.numpy().tolist() == [char.encode() for char in CODE_POINTS]
    assert code_points.as_strings(tf.zeros([0], tf.int32)).shape == [0]
