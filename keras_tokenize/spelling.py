"""Which bytes each token of a vocabulary stands for, in the text that reaches the model."""

from collections.abc import Mapping
from dataclasses import dataclass


def _byte_alphabet() -> str:
    """Printable Latin-1 bytes stand for themselves; the rest take U+0100 onwards, in order."""
    stand_ins = map(chr, range(0x100, 0x200))
    return "".join(
        chr(byte) if chr(byte).isprintable() and byte != 0x20 else next(stand_ins)
        for byte in range(256)
    )


BYTE_ALPHABET = _byte_alphabet()
# Latin-1 characters outside the alphabet become one that Latin-1 cannot encode.
_TO_LATIN1 = dict.fromkeys(range(256), 0xFFFF) | {ord(c): b for b, c in enumerate(BYTE_ALPHABET)}


def alphabet_to_bytes(token: str) -> bytes | None:
    """The bytes of a byte-level token, or `None` if it has a character outside the alphabet."""
    try:
        return token.translate(_TO_LATIN1).encode("latin-1")
    except UnicodeEncodeError:
        return None


@dataclass(frozen=True)
class Spelling:
    """Maps a vocabulary back to plain bytes once, so that no call has to rewrite its text.

    Attributes:
        byte_level: Tokens are written in ByteLevel's alphabet, and the model's unit is the byte.
            Otherwise its unit is the character.
        space: The character, such as `▁`, that the vocabulary has where the text has a plain space.
        reserved_ids: Ids that no text may produce, even by spelling out their token.
    """

    byte_level: bool = False
    space: str = " "
    reserved_ids: frozenset[int] = frozenset()

    def spell(self, token: str) -> bytes | None:
        """The bytes of `token`, or `None` if no text can hold it."""
        if self.byte_level:
            return alphabet_to_bytes(token)
        if self.space != " " and " " in token:
            return None
        return token.replace(self.space, " ").encode()

    def spell_all(self, vocab: Mapping[str, int]) -> dict[bytes, int]:
        """The part of `vocab` that a text can spell."""
        return {
            spelled: index
            for token, index in vocab.items()
            if index not in self.reserved_ids and (spelled := self.spell(token))
        }
