"""`keras-tokenize encode`."""

import argparse
import json
import sys

from keras_tokenize.batching import id_lists
from keras_tokenize_cli.lines import input_batches, input_lines
from keras_tokenize_cli.loading import load_tokenizer
from keras_tokenize_cli.terminal import note, token_line


def run(args: argparse.Namespace) -> int:
    given = [_checked(number, text) for number, text in enumerate(args.texts, 1)]
    tok = load_tokenizer(args)
    vocabulary = tok.get_vocabulary()
    lines = (line for _, line in input_lines())
    count = total = 0
    for texts in [given] if given else input_batches(lines):
        for text, ids in zip(texts, id_lists(tok, texts), strict=True):
            count, total = count + 1, total + len(ids)
            if args.count:
                print(json.dumps({"text": text, "count": len(ids)}) if args.json else len(ids))
                continue
            tokens = [vocabulary[index] for index in ids]
            if args.json:
                print(json.dumps({"text": text, "ids": ids, "tokens": tokens}))
            else:
                print(token_line(ids), token_line(tokens), sep="\n")
    if args.count and count > 1 and sys.stderr.isatty():
        note(f"{total:,} tokens in {count:,} texts")
    return 0


def _checked(number: int, text: str) -> str:
    """Python keeps the bytes that the locale cannot decode as surrogates. They must be UTF-8."""
    try:
        return text.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise ValueError(
            f"TEXT {number} is not valid UTF-8. Convert it, for example with iconv, "
            "or set the locale that it is written in."
        ) from None
