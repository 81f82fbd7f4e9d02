"""The single-unit tokens that a word starts as under BPE.

With a prefix such as `##` or a suffix such as `</w>`, one unit has different tokens at different
places in a word. So tokens are found by a *unit key*, which holds the unit and its place.
"""

from keras_tokenize import spec
from keras_tokenize.spelling import Spelling

# A unit's key is its code point times four, plus these.
CONTINUES_WORD = 1
ENDS_WORD = 2


def unit_ids(model: spec.BPE, spelling: Spelling) -> dict[int, int]:
    """The id of each unit key that a text can produce."""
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
