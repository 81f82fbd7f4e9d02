"""The `keras-tokenize` command."""
