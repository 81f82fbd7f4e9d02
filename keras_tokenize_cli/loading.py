"""Turns a command's options into a tokenizer."""

import argparse

from keras_tokenize.formats.load import load
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize_cli.arguments import LAYER_KEYWORDS, SOURCE_KEYWORDS, given


def load_tokenizer(args: argparse.Namespace) -> Tokenizer:
    spec = load(args.source, target=args.target, **given(args, *SOURCE_KEYWORDS))
    return Tokenizer(spec, **given(args, *LAYER_KEYWORDS))
