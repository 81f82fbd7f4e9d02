"""Highlighting shows the whole text, and shows it as text."""

from xml.etree import ElementTree

import keras_tokenize as kt
from keras_tokenize import highlight
from tests.support.exports import layer
from tests.support.families import FAMILIES


def parsed(tok, text):
    return ElementTree.fromstring(highlight(tok, text)._repr_html_())


def test_tokens_that_share_a_character_share_a_span():
    page = parsed(layer("GPT-2"), "Hello🙂 world")
    assert [span.text for span in page] == ["Hello", "🙂", " world"]
    encoding = FAMILIES["GPT-2"]().reference.encode("🙂")
    tokens = zip(encoding.ids, encoding.tokens, strict=True)
    assert page[1].get("title") == ", ".join(f"{index} {token}" for index, token in tokens)
    assert page[0].get("style") != page[1].get("style")


def test_markup_and_control_characters_stay_text():
    attack = '"><script>alert(1)</script>&amp;'
    vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *set(attack)]
    page = parsed(kt.WordPieceTokenizer(vocab, sequence_length=60), f"{attack}\x1b\u202e\n")
    assert {element.tag for element in page.iter()} == {"pre", "span"}
    assert "".join(page.itertext()) == f"[CLS]{attack}[SEP]\\x1b\\u202e\n"
    assert page[1].get("title") == f"{vocab.index(attack[0])} {attack[0]}"
