"""The Keras layers: configs, shapes and masks."""

import contextlib

# tf-keras finds a stored layer only if it is registered before `load_model` is called. Most users
# have no tf-keras, and one that does not match their TensorFlow fails in ways of its own.
with contextlib.suppress(Exception):
    from keras_tokenize.layers import keras_2  # noqa: F401
