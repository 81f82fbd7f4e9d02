"""Showing a user's text so that it cannot act on a terminal or a page."""

import unicodedata

# Controls, surrogates, line separators, and the invisible marks that reorder text, among others.
_HIDDEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
# Persian, the Indic scripts and emoji are spelled with these.
_JOINERS = "\u200c\u200d"


def escaped(text: str, keep: str = "") -> str:
    """`text` with its control characters, but for those in `keep`, written as Python would."""
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char) in _HIDDEN and char not in keep + _JOINERS
        else char
        for char in text
    )
