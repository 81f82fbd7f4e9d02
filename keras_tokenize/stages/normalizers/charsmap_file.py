"""Reads SentencePiece's `precompiled_charsmap`: rules that rewrite one byte string as another.

The blob holds a length, then a double-array trie of that many bytes, then the replacements, each
ending in a NUL. The trie is an array of 32-bit cells. A node's child for a byte is the cell at
`base ^ byte`, if that cell has the byte as its label. The cell at `base` itself says where the
node's replacement starts. Equal subtrees are stored once, so a small blob can spell any number of
keys, and reading needs limits.
"""

from collections.abc import Iterator

import numpy as np

from keras_tokenize.errors import Refusal

MAX_KEY_BYTES = 256
MAX_PREFIX_BYTES = 64 << 20
MAX_REPLACEMENT_BYTES = 64 << 20

_VALUE_BIT = 1 << 31


def read_charsmap(blob: bytes, max_key_bytes: int | None = None) -> dict[bytes, bytes]:
    """Every rule, or those with keys of up to `max_key_bytes`. Shorter keys come first."""
    if not blob:
        return {}
    trie_bytes = int.from_bytes(blob[:4], "little")
    if not 4 <= trie_bytes <= len(blob) - 4 or trie_bytes % 4:
        raise _damaged(blob, "its trie is cut short")
    cells = np.frombuffer(blob, "<u4", trie_bytes // 4, 4).astype(np.int64)
    keys: list[bytes] = []
    starts: list[int] = []
    for level_keys, value_cells in _levels(blob, cells, max_key_bytes):
        if (value_cells >= len(cells)).any():
            raise _damaged(blob, "a rule points outside the trie")
        keys += level_keys
        starts += (cells[value_cells] & (_VALUE_BIT - 1)).tolist()
    replacements = _replacements(blob, blob[4 + trie_bytes :], set(starts))
    return dict(zip(keys, map(replacements.__getitem__, starts), strict=True))


def _levels(
    blob: bytes, cells: np.ndarray, max_key_bytes: int | None
) -> Iterator[tuple[list[bytes], np.ndarray]]:
    """For each length in turn, the keys and the cells that hold their values."""
    labels = cells & (_VALUE_BIT | 0xFF)
    bases = np.arange(len(cells)) ^ ((cells >> 10) << ((cells & 0x200) >> 6))
    children = np.flatnonzero((labels > 0) & (labels <= 0xFF))
    children = children[np.argsort(children ^ labels[children], kind="stable")]
    parent_bases = children ^ labels[children]

    nodes, prefixes, spelled = np.zeros(1, np.int64), np.zeros((1, 0), np.uint8), 0
    while len(nodes) and prefixes.shape[1] != max_key_bytes:
        length = prefixes.shape[1] + 1
        firsts = np.searchsorted(parent_bases, bases[nodes])
        counts = np.searchsorted(parent_bases, bases[nodes], "right") - firsts
        total = int(counts.sum())
        spelled += total * length
        if total and (length > MAX_KEY_BYTES or spelled > MAX_PREFIX_BYTES):
            raise _damaged(
                blob,
                f"its trie loops, has a key over {MAX_KEY_BYTES} bytes "
                f"or spells over {MAX_PREFIX_BYTES >> 20} MiB",
            )
        nodes = children[np.repeat(firsts - counts.cumsum() + counts, counts) + np.arange(total)]
        prefixes = np.column_stack([prefixes.repeat(counts, 0), labels[nodes].astype(np.uint8)])
        ends_key = (cells[nodes] & 0x100) > 0
        yield prefixes[ends_key].view(f"S{length}").ravel().tolist(), bases[nodes[ends_key]]


def _replacements(blob: bytes, pool: bytes, starts: set[int]) -> dict[int, bytes]:
    replacements, total = {}, 0
    for start in starts:
        end = pool.find(b"\0", start)
        total += end - start
        if end < 0:
            raise _damaged(blob, "a replacement is cut short")
        if total > MAX_REPLACEMENT_BYTES:
            raise _damaged(blob, f"its replacements exceed {MAX_REPLACEMENT_BYTES >> 20} MiB")
        replacements[start] = pool[start:end]
    try:
        b"\0".join(replacements.values()).decode()
    except UnicodeDecodeError:
        raise _damaged(blob, "a replacement is not UTF-8") from None
    return replacements


def _damaged(blob: bytes, cause: str) -> Refusal:
    return Refusal("precompiled_charsmap", blob[:16], f"{cause}. Save the tokenizer again.")
