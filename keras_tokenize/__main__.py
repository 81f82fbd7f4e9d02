"""`python -m keras_tokenize` is the command too, though it loads TensorFlow before it starts."""

import runpy

runpy.run_module("keras_tokenize_cli", run_name="__main__")
