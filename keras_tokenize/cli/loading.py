"""Loads TensorFlow and the tokenizer, without their logging."""

import argparse
import logging
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keras_tokenize.layers.tokenizer import Tokenizer

_LAYER_OPTIONS = ("sequence_length", "pad_token", "add_special_tokens", "split_special_tokens")
# Beam's worker processes inherit these.
_QUIET = {
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # oneDNN announces itself before the log level applies, and no tokenizer op uses it.
    "TF_ENABLE_ONEDNN_OPTS": "0",
    "GRPC_VERBOSITY": "NONE",
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "TRANSFORMERS_NO_ADVISORY_WARNINGS": "1",
}


def quieten() -> None:
    """Call this before TensorFlow is imported. A variable that the user has set is kept."""
    for name, value in _QUIET.items():
        os.environ.setdefault(name, value)
    os.environ["KERAS_BACKEND"] = "tensorflow"
    logging.disable(logging.WARNING)


def load_tokenizer(args: argparse.Namespace) -> "Tokenizer":
    from keras_tokenize.formats.load import load

    # A wrong source is reported before the wait for TensorFlow.
    spec = load(args.source, args.revision)
    from keras_tokenize.layers.tokenizer import Tokenizer

    return Tokenizer(spec, **{name: getattr(args, name) for name in _LAYER_OPTIONS if name in args})
