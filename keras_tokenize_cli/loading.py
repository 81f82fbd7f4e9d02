"""Turns a command's options into a tokenizer."""

import argparse

from keras_tokenize.formats.load import load
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize_cli.arguments import LAYER_KEYWORDS, given


def load_tokenizer(args: argparse.Namespace) -> Tokenizer:
    return Tokenizer(load(args.source, args.revision), **given(args, *LAYER_KEYWORDS))
