"""What `trim_offsets` takes off a token."""

from collections.abc import Sequence

import numpy as np

# Unicode's white space, and the byte alphabet's space.
_TRIMMED = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000Ġ" + "".join(
    map(chr, range(0x2000, 0x200B))
)


def edge_spaces(tokens: Sequence[str]) -> np.ndarray:
    """A row per token: how many trimmed characters it starts with, and ends with."""
    counts = [(len(t) - len(t.lstrip(_TRIMMED)), len(t) - len(t.rstrip(_TRIMMED))) for t in tokens]
    return np.array(counts, np.int32).reshape(-1, 2)
