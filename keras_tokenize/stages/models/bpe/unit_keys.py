"""The tokens that a word starts as under BPE: one per character, with its affixes."""

from keras_tokenize import spec
from keras_tokenize.spelling import Spelling

# A unit's key is its code point times four, plus these.
CONTINUES_WORD = 1
ENDS_WORD = 2


def unit_ids(model: spec.BPE, spelling: Spelling) -> dict[int, int]:
    """By unit key, those that a text can hold."""
    prefix, suffix = model.continuing_subword_prefix, model.end_of_word_suffix
    affixes = {0: ("", "")}
    if prefix:
        affixes[CONTINUES_WORD] = (prefix, "")
    if suffix:
        affixes |= {flags | ENDS_WORD: (head, suffix) for flags, (head, _) in affixes.items()}
    return {
        ord(token[len(head)]) * 4 + flags: index
        for flags, (head, tail) in affixes.items()
        for size in [len(head) + 1 + len(tail)]
        for token, index in model.vocab.items()
        if len(token) == size
        and token.startswith(head)
        and token.endswith(tail)
        and index not in spelling.reserved_ids
        and spelling.spell(token[len(head)])
    }


def word_keys(model: spec.BPE, word: str) -> list[int]:
    """The unit keys of a word that is not empty."""
    inner = CONTINUES_WORD if model.continuing_subword_prefix else 0
    keys = [ord(char) * 4 + inner for char in word]
    keys[0] -= inner
    keys[-1] += ENDS_WORD if model.end_of_word_suffix else 0
    return keys
