"""`keras-tokenize encode`."""

import argparse
import json

from keras_tokenize.batching import id_lists
from keras_tokenize.cli.lines import input_batches, input_lines
from keras_tokenize.cli.loading import load_tokenizer
from keras_tokenize.cli.terminal import token_line


def run(args: argparse.Namespace) -> int:
    tok = load_tokenizer(args)
    vocabulary = tok.get_vocabulary()
    for batch in [args.texts] if args.texts else input_batches(input_lines()):
        texts = [text.encode(errors="surrogateescape") for text in batch]
        for text, ids in zip(texts, id_lists(tok, texts), strict=True):
            tokens = [vocabulary[index] for index in ids]
            if args.json:
                print(
                    json.dumps(
                        {"text": text.decode(errors="replace"), "ids": ids, "tokens": tokens}
                    )
                )
            else:
                print(token_line(ids), token_line(tokens), sep="\n")
    return 0
