"""The `keras-tokenize` command.

Importing `keras_tokenize` loads TensorFlow, which takes seconds and writes to the terminal. The
command therefore lives outside that package: it parses its arguments and silences TensorFlow
first, and `main` imports the package only to run a subcommand.
"""
