"""`keras-tokenize decode`."""

import argparse
import json
import re
from itertools import starmap

from keras_tokenize.display import escaped
from keras_tokenize.errors import shown
from keras_tokenize_cli.lines import input_batches, input_lines
from keras_tokenize_cli.loading import load_tokenizer
from keras_tokenize_cli.terminal import in_colour, token_line

_IDS = re.compile(r"\s*+(?:-?[0-9]{1,18}+(?:\s++|\Z))*+")
_SEPARATORS = str.maketrans(",[]", "   ")


def run(args: argparse.Namespace) -> int:
    given = [_parse_ids("The arguments", " ".join(args.ids))] if args.ids else None
    tok = load_tokenizer(args)
    vocabulary = tok.get_vocabulary()
    for rows in [given] if given else input_batches(starmap(_parse_ids, input_lines())):
        # This raises on an id that has no token, so every id can be looked up below.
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


def _parse_ids(place: str, line: str) -> list[int]:
    """Ids between spaces, commas or brackets, or a line from `encode --json`."""
    if line.lstrip().startswith("{"):
        try:
            line = json.dumps(json.loads(line)["ids"])
        except (KeyError, RecursionError, ValueError):
            raise ValueError(
                f'{place}: this is not a JSON object with "ids". Put one object on each line, '
                "as `encode --json` does."
            ) from None
    if not _IDS.fullmatch(spaced := line.translate(_SEPARATORS)):
        word = next(word for word in spaced.split() if not _IDS.fullmatch(word))
        raise ValueError(
            f"{place}: {shown(word)} is not an id. Give whole numbers, as in 15496 995."
        )
    return list(map(int, spaced.split()))
