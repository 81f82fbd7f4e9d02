"""Texts go through a tokenizer in batches, which is many times faster than one by one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from keras_tokenize.layers.tokenizer import Tokenizer

Item = TypeVar("Item")

_MAX_ROWS = 4096
_MAX_PADDED_SIZE = 1 << 22


def batches(items: Iterable[Item], size_of: Callable[[Any], int] = len) -> Iterator[list[Item]]:
    """Batches that stay small even when padded to their longest text."""
    batch: list[Item] = []
    longest = 0
    for item in items:
        size = size_of(item)
        if len(batch) == _MAX_ROWS or len(batch) * max(longest, size) > _MAX_PADDED_SIZE:
            yield batch
            batch, longest = [], 0
        batch.append(item)
        longest = max(longest, size)
    if batch:
        yield batch


def id_lists(tok: "Tokenizer", texts: Sequence[str | bytes]) -> list[list[int]]:
    """Each text's ids, without padding."""
    from keras_tokenize.layers.base import attached_mask
    from keras_tokenize.layers.shapes import flat_ids

    output = tok.tokenize(texts)
    ids, splits = (column.numpy().tolist() for column in flat_ids(output, attached_mask(output)))
    return [ids[start:end] for start, end in pairwise(splits)]
