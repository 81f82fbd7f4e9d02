"""Unigram scores in JSON, as `tokenizers` reads them.

Its parser rounds twice: the digits to a double, then their quotient by a power of ten. About one
score in four so ends up a bit away from the nearest double, and that bit decides between
segmentations that would otherwise tie.
"""

import math
from fractions import Fraction

_POWERS_OF_TEN = [float(f"1e{exponent}") for exponent in range(309)]
_DIGITS_LIMIT = 1 << 64


def read_score(text: str) -> float:
    whole, _, fraction = text.partition(".")
    if len(text) <= 20 and fraction.isdecimal():  # No exponent, and the digits fit.
        return float(whole + fraction) / _POWERS_OF_TEN[len(fraction)]
    mantissa, _, exponent_text = text.lower().partition("e")
    whole, _, fraction = mantissa.lstrip("-").partition(".")
    digits, exponent = int(whole + fraction), int(exponent_text or 0) - len(fraction)
    while digits >= _DIGITS_LIMIT:
        digits, exponent = digits // 10, exponent + 1
    if abs(exponent) >= len(_POWERS_OF_TEN):
        return float(text)
    power = _POWERS_OF_TEN[abs(exponent)]
    size = float(digits) / power if exponent < 0 else float(digits) * power
    return -size if text[0] == "-" else size


def spell_score(score: float) -> str:
    """A number that `read_score` reads as `score`, or the usual spelling if there is none."""
    usual = repr(score)
    if read_score(usual) == score:
        return usual
    size, sign = abs(score), "-" if score < 0 else ""
    most_places = 19 - math.floor(math.log10(size))
    for places in range(max(most_places - 5, 0), min(most_places + 1, len(_POWERS_OF_TEN))):
        nearest = round(Fraction(size) * Fraction(_POWERS_OF_TEN[places]))
        if read_score(text := f"{sign}{nearest}e-{places}") == score:
            return text
    return usual
