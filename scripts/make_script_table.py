"""Writes `keras_tokenize/data/scripts.json` by probing the pre-tokenizer `UnicodeScripts`.

It has a table of its own, older than Oniguruma's. The file lists runs of code points: the distance
from each run's start to the start before, and the number of its script, where 0 is no script.
"""

import json
from pathlib import Path

import numpy as np
import tokenizers

TARGET = Path(__file__).parents[1] / "keras_tokenize" / "data" / "scripts.json"
EVERYTHING = [chr(c) for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF]


def main() -> None:
    split = tokenizers.pre_tokenizers.UnicodeScripts().pre_tokenize_str
    # A character of no script is dropped at the start of a text.
    known = "".join(char for char in EVERYTHING if split(char))
    scripts, examples = np.zeros(0x110000, int), []
    for run, _ in split(known):
        alike = [example for example in examples if len(split(example + run[0])) == 1]
        if not alike:
            examples += (alike := [run[0]])
        scripts[list(map(ord, run))] = examples.index(alike[0]) + 1
    starts = np.flatnonzero(np.diff(scripts, prepend=-1))
    document = {
        "tokenizers": tokenizers.__version__,
        "steps": np.diff(starts, prepend=0).tolist(),
        "scripts": scripts[starts].tolist(),
    }
    TARGET.write_text(json.dumps(document, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
