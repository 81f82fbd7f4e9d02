"""Writes `keras_tokenize/data/char_classes.json` by probing `tokenizers` at every code point.

Oniguruma, Rust's standard library and two Rust crates each bring their own Unicode tables, so
each class is probed through a stage that uses it. A class is stored as the distances between
the code points at which membership flips.
"""

import json
from pathlib import Path

import numpy as np
import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

TARGET = Path(__file__).parents[1] / "keras_tokenize" / "data" / "char_classes.json"
EVERYTHING = "".join(chr(c) for c in range(0x110000) if not 0xD800 <= c <= 0xDFFF)
CATEGORIES = "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf"
SCRIPTS = """Arabic Armenian Bengali Bopomofo Cherokee Common Cyrillic Devanagari Ethiopic Georgian
Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Inherited Kannada Katakana Khmer Lao Latin
Malayalam Mongolian Myanmar Oriya Sinhala Syriac Tamil Telugu Thaana Thai Tibetan Yi"""
POSIX = "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit"
OTHERS = "Alpha Digit Emoji Extended_Pictographic Punct Space White_Space"


def matching(char_class: str, chars: str = EVERYTHING) -> set[str]:
    remove = normalizers.Replace(Regex(char_class + "+"), "")
    return set(chars) - set(remove.normalize_str(chars))


def removed_by(stage: pre_tokenizers.PreTokenizer) -> set[str]:
    return set(EVERYTHING) - set("".join(piece for piece, _ in stage.pre_tokenize_str(EVERYTHING)))


def joining_a_letter(stage: pre_tokenizers.PreTokenizer) -> set[str]:
    """The characters that `stage` leaves in one piece with an `a` on each side."""
    joined: set[str] = set()
    for start in range(0, len(EVERYTHING), 4096):
        pieces = stage.pre_tokenize_str("a" + "a".join(EVERYTHING[start : start + 4096]) + "a")
        joined.update(*(piece for piece, _ in pieces if len(piece) > 1))
    return joined


def flips(chars: set[str]) -> list[int]:
    members = np.zeros(0x110001, np.int8)
    members[list(map(ord, chars))] = 1
    return np.diff(np.flatnonzero(np.diff(members, prepend=0)), prepend=0).tolist()


def main() -> None:
    properties = {name: matching(rf"\p{{{name}}}") for name in ("Cn", "Co")}
    assigned = "".join(sorted(set(EVERYTHING) - properties["Cn"] - properties["Co"]))
    for name in (CATEGORIES + " " + SCRIPTS).split():
        properties[name] = matching(rf"\p{{{name}}}", assigned)
    for name in OTHERS.split():
        properties[name.replace("_", "")] = matching(rf"\p{{{name}}}")
    classes = {
        **{f"posix_{name}": matching(f"[[:{name}:]]") for name in POSIX.split()},
        "onig_space": matching(r"\s"),
        "onig_word": matching(r"\w"),
        "onig_word_in_brackets": matching(r"[\w]"),
        "whitespace": removed_by(pre_tokenizers.WhitespaceSplit()),
        "punctuation": removed_by(pre_tokenizers.Punctuation("removed")),
        "numeric": set(EVERYTHING) - joining_a_letter(pre_tokenizers.Digits(True)),
        "word": joining_a_letter(pre_tokenizers.Whitespace()),
        "regex_space": removed_by(pre_tokenizers.Whitespace()),
    }
    document = {
        "tokenizers": tokenizers.__version__,
        "classes": {name: flips(chars) for name, chars in classes.items()},
        "properties": {name.lower(): flips(chars) for name, chars in properties.items()},
    }
    TARGET.write_text(json.dumps(document, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
