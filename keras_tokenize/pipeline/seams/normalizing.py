"""Follows each character through the normalizers, as the left or the right side of a seam.

A character stays a candidate while its fate does not depend on its other neighbour. Under NFC, `e`
can be a left side but not a right side, because an accent after it would turn it into `é`.
"""

from collections.abc import Iterable, Mapping

import numpy as np

from keras_tokenize import spec
from keras_tokenize.pipeline.seams import patterns
from keras_tokenize.spelling import BYTE_ALPHABET
from keras_tokenize.stages.normalizers import NMT_RULES
from keras_tokenize.stages.normalizers import unicode_data as data
from keras_tokenize.stages.normalizers.charsmap_file import read_charsmap
from keras_tokenize.text.char_sets import CharSet, named
from keras_tokenize.text.trie_table import inner_positions

# Later code points are too rare to matter. This one stands for "no candidate".
NONE = 0x20000
_POINTS = np.arange(NONE + 1, dtype=np.int32)
_NO = chr(NONE)
_SPACE = ord(" ")
_SHORT_CLUSTER_BYTES = 5
# The two characters that normalize to several words. Each has a surrogate, which no text holds, to
# stand for the two sides of the last break between its words.
PHRASES = {0xFDFA: 0xD800, 0xFDFB: 0xD801}
# What a token with `lstrip` or `rstrip` can swallow, in `tokenizers` or in Python.
BLANKS = named("whitespace") | CharSet.of("\x1c\x1d\x1e\x1f")


class Sides:
    """What each code point is when it reaches the next stage, or `NONE`.

    Attributes:
        left: The last character that it has become.
        right: The first character that it has become, as two rows. They differ where a `Replace`
            may or may not have matched.
        deleted: The characters that a `Precompiled` step deletes. A text that starts with one has
            all its offsets shifted.
        written: The characters that `Replace` and `Prepend` steps write.
    """

    def __init__(self) -> None:
        self.left, self.right = _POINTS.copy(), np.stack([_POINTS, _POINTS])
        self.left[[*PHRASES.values()]] = NONE
        self.deleted: set[str] = set()
        self.written: set[str] = set()

    def drop(self, left: np.ndarray | None = None, right: np.ndarray | None = None) -> None:
        """Gives up the candidates that have become a character in these masks."""
        if left is not None:
            self.left[left[self.left]] = NONE
        if right is not None:
            self.right[right[self.right]] = NONE

    def normalize(self, stage: spec.Normalizer) -> None:
        match stage:
            case spec.UnicodeForm(form):
                self._decompose(compatible="K" in form)
                if form.endswith("C"):
                    self._compose()
            case spec.Lowercase():
                self._rewrite(data.lowercase())
            case spec.Uppercase():
                self._rewrite(data.uppercase())
            case spec.StripAccents():
                self._rewrite_set("marks", NONE)
            case spec.Strip():
                self.drop(left=mask_of(BLANKS))
            case spec.Prepend(prefix):
                self.written.update(prefix)
            case spec.Replace():
                self._replace(stage)
            case spec.BertNormalizer():
                self._bert(stage)
            case spec.Nmt():
                self._rewrite(NMT_RULES)
            case spec.ByteLevelNormalizer():
                self._respell_bytes()
            case spec.Precompiled(charsmap):
                self._precompiled(read_charsmap(charsmap, _SHORT_CLUSTER_BYTES))
            case spec.SentencePieceNormalizer():
                self._sentencepiece(stage)
            case _:
                raise TypeError(f"{stage!r} has no rule for seams.")

    def _rewrite(self, rules: data.CharRules) -> None:
        keys = code_points("".join(map(chr, rules)))
        phrases = [point for point in PHRASES if self.left[point] == point]
        for sides, edge in ((self.left, -1), (self.right, 0)):
            table = _POINTS.copy()
            table[keys] = code_points("".join(new[edge] if new else _NO for new in rules.values()))
            table[NONE] = NONE
            sides[:] = table[sides]
        for point in phrases:
            if head := rules.get(point, "").rpartition(" ")[0]:
                self.left[PHRASES[point]] = code_points(head)[-1]
                self.right[:, PHRASES[point]] = _SPACE

    def _rewrite_set(self, name: str, new: int) -> None:
        members = _named_mask(name)
        for sides in (self.left, self.right):
            sides[members[sides]] = new

    def _decompose(self, compatible: bool) -> None:
        """Marks move, so they are no candidates. Nothing moves across a starter."""
        self._rewrite(data.decompositions(compatible))
        is_mark = data.combining_classes()[: NONE + 1] > 0
        self.drop(is_mark, is_mark)

    def _compose(self) -> None:
        firsts, seconds = map(marked, zip(*data.composites().values(), strict=True))
        self.drop(seconds, firsts | seconds)

    def _respell_bytes(self) -> None:
        encoded = (chr(point).encode(errors="surrogatepass") for point in range(NONE))
        self._rewrite(
            {
                at: BYTE_ALPHABET[each[0]] + BYTE_ALPHABET[each[-1]]
                for at, each in enumerate(encoded)
            }
        )

    def _bert(self, stage: spec.BertNormalizer) -> None:
        if stage.clean_text:
            self._rewrite_set("bert_controls", NONE)
            self._rewrite_set("bert_spaces", _SPACE)
        if stage.handle_chinese_chars:
            self._rewrite_set("bert_chinese", _SPACE)
        if stage.lowercase if stage.strip_accents is None else stage.strip_accents:
            self._decompose(compatible=False)
            self._rewrite_set("bert_accents", NONE)
        if stage.lowercase:
            self.normalize(spec.Lowercase())

    def _replace(self, stage: spec.Replace) -> None:
        """No match may read the left side. One may then start at the right side, as usual."""
        pattern, content = stage.pattern, stage.content
        self.written.update(content)
        if not pattern.is_regex and len(pattern.text) == 1:
            self._rewrite({ord(pattern.text): content})
            return
        node = patterns.tree(pattern)
        is_read = mask_of(CharSet.union(patterns.classes(node)))
        self.drop(left=is_read)
        new = code_points(content or _NO)[0]
        unmatched, matched = self.right
        has_two_fates = is_read[self.right].any(0) & (unmatched != matched)
        unmatched[mask_of(patterns.sure_starts(node))[unmatched]] = new
        matched[is_read[matched]] = new
        self.right[:, has_two_fates] = NONE

    def _precompiled(self, rules: Mapping[bytes, bytes]) -> None:
        """A short grapheme cluster is replaced as a whole, if it starts with a key."""
        singles, firsts, _ = _sorted_rules(rules)
        self.deleted.update(key.decode(errors="replace")[0] for key in rules if not rules[key])
        prepends = _named_mask("grapheme_prepend")
        joins = _named_mask("grapheme_joiner") | prepends
        if (prepends & (firsts | marked(map(chr, singles)))).any():
            joins[:] = True
        self.drop(joins | marked("\r\n"), joins | firsts)
        self._rewrite(singles)

    def _sentencepiece(self, stage: spec.SentencePieceNormalizer) -> None:
        """The longest key is replaced, and a user-defined symbol is a key that stays as it is."""
        singles, firsts, laters = _sorted_rules(read_charsmap(stage.precompiled_charsmap))
        symbols = stage.user_defined_symbols
        firsts |= marked(symbol[0] for symbol in symbols)
        laters |= marked("".join(symbol[1:] for symbol in symbols))
        self.drop(laters | marked(s for s in symbols if len(s) == 1), firsts | laters)
        self._rewrite(singles)
        self.drop(marked(" ▁"), marked("▁"))


def marked(chars: Iterable[str]) -> np.ndarray:
    mask = np.zeros(NONE + 1, bool)
    mask[code_points("".join(chars))] = True
    mask[NONE] = False
    return mask


def mask_of(chars: CharSet) -> np.ndarray:
    mask = np.zeros(NONE + 1, bool)
    for start, stop in chars.ranges:
        mask[start : min(stop, NONE)] = True
    return mask


def code_points(text: str) -> np.ndarray:
    return np.minimum(np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<i4"), NONE)


def pairs_within(strings: Iterable[str]) -> np.ndarray:
    """The neighbouring code points inside the strings, as a row of firsts and one of seconds."""
    kept = [string for string in strings if len(string) > 1]
    points = code_points("".join(kept))
    seconds = inner_positions(np.fromiter(map(len, kept), np.int64, len(kept)))
    return np.stack([points[seconds - 1], points[seconds]])


def _named_mask(name: str) -> np.ndarray:
    return np.append(data.char_set(name)[:NONE], False)


def _sorted_rules(rules: Mapping[bytes, bytes]) -> tuple[data.CharRules, np.ndarray, np.ndarray]:
    """The rules for one character, and masks of the first and the later ones of the other keys."""
    keys = b"\0".join(rules).decode(errors="replace").split("\0") if rules else []
    singles = {
        ord(key): result.decode()
        for key, result in zip(keys, rules.values(), strict=True)
        if len(key) == 1
    }
    longer = [key for key in keys if len(key) > 1]
    return singles, marked(key[0] for key in longer), marked(key[1:] for key in longer)
