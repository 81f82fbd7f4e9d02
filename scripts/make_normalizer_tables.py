"""Writes the normalizers' Unicode tables by probing `tokenizers` at every code point.

Its crates follow different versions of Unicode, so no one database would do.
Run from the repository's root: python scripts/make_normalizer_tables.py
"""

import functools
import itertools
import json
from collections.abc import Iterable
from pathlib import Path

import sentencepiece
from sentencepiece import sentencepiece_model_pb2
from tokenizers import normalizers

CHARS = [chr(c) for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF]
WIDE = CHARS[0x80:]
OUTPUT = Path("keras_tokenize/data/normalizers.json")

HIGHEST_MARK = "\u0345"
KA, VIRAMA, JOINER, VOWEL, TRAILER = "\u0915", "\u094d", "\u200d", "\u1161", "\u11a8"
GRAVE, ACUTE = "\u0300", "\u0301"


def probe(normalizer, chars: list[str], template: str = "{}", gap: str = "\n") -> dict[str, str]:
    """What becomes of each character, set in `template`. No character may turn into `gap`."""
    results = {}
    for start in range(0, len(chars), 4096):
        batch = chars[start : start + 4096]
        text = gap.join(map(template.format, batch))
        results.update(zip(batch, normalizer.normalize_str(text).split(gap), strict=True))
    return results


def changes(normalizer, gap: str = "\n") -> dict[str, str]:
    results = {char: normalizer.normalize_str(char) for char in CHARS[:0x80]}
    results |= probe(normalizer, WIDE, gap=gap)
    return {char: result for char, result in results.items() if result != char}


def as_ranges(chars: Iterable[str]) -> list[int]:
    """The code points at which the set starts and stops, in turn."""
    points = set(map(ord, chars))
    return sorted(points ^ {point + 1 for point in points})


def bert_step(name: str) -> dict[str, str]:
    steps = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents"], False)
    return changes(normalizers.BertNormalizer(lowercase=False, **steps | {name: True}), gap="|")


def combining_classes(undecomposed: list[str]) -> list[list[int]]:
    """The marks of each non-zero class, lowest first. Only the order shows, and only it matters."""
    nfd = normalizers.NFD()
    below = probe(nfd, undecomposed, HIGHEST_MARK + "{}")
    marks = [char for char, result in below.items() if result[0] != HIGHEST_MARK] + [HIGHEST_MARK]

    def compare(a: str, b: str) -> int:
        return (nfd.normalize_str(a + b) != a + b) - (nfd.normalize_str(b + a) != b + a)

    key = functools.cmp_to_key(compare)
    return [as_ranges(group) for _, group in itertools.groupby(sorted(marks, key=key), key)]


def normal_forms() -> dict[str, object]:
    canonical, compatible = changes(normalizers.NFD()), changes(normalizers.NFKD())
    nfc = normalizers.NFC().normalize_str
    pairs = {c: nfc(parts[:-1]) + parts[-1] for c, parts in canonical.items() if nfc(c) == c}
    firsts, seconds = map(set, zip(*pairs.values(), strict=True))
    if firsts & seconds:
        raise SystemExit("A character composes both ways, which stages/normalizers cannot run.")

    def without_hangul(table: dict[str, str]) -> dict[str, str]:
        return {char: parts for char, parts in table.items() if not "\uac00" <= char <= "\ud7a3"}

    return {
        "canonical": without_hangul(canonical),
        "compatible": {c: parts for c, parts in compatible.items() if canonical.get(c) != parts},
        "composites": without_hangul(pairs),
        "combining_classes": combining_classes([c for c in WIDE if c not in canonical]),
    }


def character_maps() -> dict[str, object]:
    cleaned = bert_step("clean_text")
    decomposable = changes(normalizers.NFD())
    return {
        "lowercase": changes(normalizers.Lowercase()),
        "marks": as_ranges(changes(normalizers.StripAccents())),
        "bert_controls": as_ranges(char for char, result in cleaned.items() if not result),
        "bert_spaces": as_ranges(char for char, result in cleaned.items() if result),
        "bert_chinese": as_ranges(bert_step("handle_chinese_chars")),
        "bert_accents": as_ranges(bert_step("strip_accents").keys() - decomposable.keys()),
    }


def grapheme_classes() -> dict[str, object]:
    """Where a short grapheme starts with a key, `Precompiled` drops the rest of the grapheme."""
    rules = [(key, "!") for key in ("a", "©", KA, VOWEL, TRAILER, ACUTE)]
    proto = sentencepiece.SentencePieceNormalizer(norm_map=rules).serialized_normalizer_spec()
    charsmap = sentencepiece_model_pb2.NormalizerSpec.FromString(proto).precompiled_charsmap
    normalizer = normalizers.Precompiled(charsmap)

    def joined(chars: Iterable[str], template: str) -> set[str]:
        """The characters for which the key that ends `template` starts no grapheme."""
        results = probe(normalizer, sorted(chars), template + GRAVE)
        return {char for char, result in results.items() if result.endswith(GRAVE)}

    joiners = {char for char, result in probe(normalizer, WIDE, "a{}").items() if result == "!"}
    prepends = joined(WIDE, "{}a")
    others = set(WIDE) - joiners - prepends
    takes_vowel, takes_trailer = joined(others, "{}" + VOWEL), joined(others, "{}" + TRAILER)
    linkers = joined(joiners, KA + "{}" + KA)
    classes = {
        "joiner": joiners,
        "prepend": prepends,
        "control": others - joined(others, "{}" + ACUTE),
        "takes_vowel": takes_vowel,
        "takes_trailer": takes_trailer,
        "pictograph": joined(others, "{}" + JOINER + "©"),
        "extends_pictograph": joined(joiners, "©{}" + JOINER + "©"),
        "consonant": joined(others, "{}" + VIRAMA + KA),
        "linker": linkers,
        "extends_consonant": joined(joiners, KA + VIRAMA + "{}" + KA),
    }
    return {f"grapheme_{name}": as_ranges(chars) for name, chars in classes.items()}


def main() -> None:
    tables = normal_forms() | character_maps() | grapheme_classes()
    lines = [f'"{name}":{json.dumps(tables[name], separators=(",", ":"))}' for name in tables]
    OUTPUT.write_text("{\n" + ",\n".join(lines) + "\n}\n", "ascii")


if __name__ == "__main__":
    main()
