"""Texts for the comparisons with the references."""

import json
import random
from importlib import resources
from pydoc_data.topics import topics

from hypothesis import strategies as st

_HARD_TEXTS = resources.files("keras_tokenize") / "data" / "hard_texts.jsonl"
HARD_TEXTS = [json.loads(line)["text"] for line in _HARD_TEXTS.read_text("utf-8").splitlines()]
SHORT_TEXTS = [text for text in HARD_TEXTS if len(text) < 400]
PROSE = [line for text in topics.values() for line in text.splitlines() if line.strip()]
TRAINING_TEXTS = PROSE + [text for text in HARD_TEXTS if len(text) < 1000]

CODE_POINTS = [chr(c) for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF]

_FRAGMENTS = [
    *" \n\r\t\x00\x85\xa0\u3000\u200d\ufffd▁Ġ'’.,!/#=<>_-",
    *"aAbsStdİßſéǅʰ中한ｶﾞกั😀²٣019\u0301\u0323",
    *["  ", "'s", "'RE", "'ll", " the", "ing", "##", "123", "<s>", "</s>", "<mask>", "<unk>"],
    *["[MASK]", "[UNK]", "<|endoftext|>", "<extra_id_1>", "<0x0A>", "</w>"],
]
TEXTS = st.lists(
    st.sampled_from(_FRAGMENTS) | st.characters(codec="utf-8") | st.sampled_from(HARD_TEXTS),
    max_size=12,
).map("".join)

# What the route for small batches takes, and characters that only just keep a text from it.
_NEARLY_PLAIN = [
    *"    \n\n\r\t\xa0\u3000\u2009▁'’.,!?/#=<>_-()$`^\\\"",
    *"aAbsStdzZéÉßя中文한กั😀²٣019\u0301\x1f",
    *["  ", "'s", "'RE", "'ll", " the", " The", "ing", "said.", "##", "1234", "\r\n", "``", "''"],
    *["<s>", "<mask>", "[MASK]", "<un", "x y", "tokenization", "Zyxwv", "camelCase", "-----"],
]


def nearly_plain_texts(count):
    rng = random.Random(0)
    return ["".join(rng.choices(_NEARLY_PLAIN, k=rng.randint(0, 9))) for _ in range(count)]


_EDGE_BYTES = [
    bytes([b]) for b in b"a \x00\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe2\xed\xf0\xf4\xf5"
]
BYTE_STRINGS = st.lists(
    st.sampled_from(_EDGE_BYTES) | st.characters(codec="utf-8").map(str.encode), max_size=12
).map(b"".join)
