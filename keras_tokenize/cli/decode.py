"""`keras-tokenize decode`."""

import argparse
import json
import re

from keras_tokenize.cli.lines import input_batches, input_lines
from keras_tokenize.cli.loading import load_tokenizer
from keras_tokenize.cli.terminal import in_colour, token_line
from keras_tokenize.display import escaped
from keras_tokenize.errors import shown
from keras_tokenize.formats.files import parse_json

_IDS = re.compile(r"\s*+(?:-?[0-9]{1,18}+(?:\s++|\Z))*+")
_SEPARATORS = str.maketrans(",[]", "   ")


def run(args: argparse.Namespace) -> int:
    given = [_parse_ids(" ".join(args.ids))] if args.ids else None
    tok = load_tokenizer(args)
    vocabulary = tok.get_vocabulary()
    for rows in [given] if given else input_batches(map(_parse_ids, input_lines())):
        # This fails on an id that has no token.
        texts = [text.decode() for text in tok.detokenize(rows, args.skip_special_tokens).numpy()]
        for text, ids in zip(texts, rows, strict=True):
            row = [vocabulary[index] for index in ids]
            if args.json:
                print(json.dumps({"text": text, "ids": ids, "tokens": row}))
                continue
            if in_colour():
                print(token_line(row))
            print(escaped(text, keep="\n\t"))
    return 0


def _parse_ids(line: str) -> list[int]:
    """Ids between spaces, commas or brackets, or a line from `encode --json`."""
    if line.lstrip().startswith("{"):
        line = json.dumps(parse_json(line, "The input").get("ids", line))
    if not _IDS.fullmatch(spaced := line.translate(_SEPARATORS)):
        word = next(word for word in spaced.split() if not _IDS.fullmatch(word))
        raise ValueError(f"{shown(word)} is not an id. Give whole numbers, as in 15496 995.")
    return list(map(int, spaced.split()))
