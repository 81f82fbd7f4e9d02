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

_ID = re.compile(r"-?[0-9]{1,18}")


def run(args: argparse.Namespace) -> int:
    given = [_parse_ids(" ".join(args.ids))] if args.ids else None
    tok = load_tokenizer(args)
    import tensorflow as tf

    for rows in [given] if given else input_batches(map(_parse_ids, input_lines())):
        tokens = [[tok.id_to_token(index) for index in ids] for ids in rows]
        ragged = tf.ragged.constant(rows, tf.int64, ragged_rank=1)
        texts = [text.decode() for text in tok.detokenize(ragged, args.skip_special_tokens).numpy()]
        for text, ids, row in zip(texts, rows, tokens, strict=True):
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
    words = re.findall(r"[^\s,\[\]]+", line)
    for word in words:
        if not _ID.fullmatch(word):
            raise ValueError(f"{shown(word)} is not an id. Give whole numbers, as in 15496 995.")
    return list(map(int, words))
