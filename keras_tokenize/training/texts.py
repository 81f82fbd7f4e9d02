"""The texts in what `adapt` is given: a list, files or a `tf.data.Dataset`."""

import itertools
import os
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from keras_tokenize.errors import shown
from keras_tokenize.formats import files

_INFINITE_CARDINALITY = -1


def texts_in(data: Any) -> Iterator[str]:
    """Streams the texts. A file gives its lines, with their line ends."""
    if isinstance(data, str | os.PathLike):
        return _lines([data])
    if isinstance(data, list | tuple | Set | np.ndarray) and _could_name_files(data):
        raise ValueError(
            f"The strings {shown(data)} could be texts or the names of files. Pass files as "
            "pathlib.Path objects or as a tf.data.TextLineDataset, and texts as iter(texts)."
        )
    if hasattr(data, "element_spec"):
        if isinstance(data.element_spec, tuple | Mapping):
            raise ValueError(
                "The dataset's elements have several parts. "
                "Keep only the text, as in `dataset.map(lambda text, label: text)`."
            )
        if data.cardinality() == _INFINITE_CARDINALITY:
            raise ValueError("The dataset never ends. Limit it with `dataset.take(count)`.")
    return _flatten(data)


def _could_name_files(items: Any) -> bool:
    """Strings in a list are texts. Learning from a list of file names would go unnoticed."""

    def is_file(item: Any) -> bool:
        if not isinstance(item, str):
            return False
        if item.startswith(("gs://", "s3://", "hdfs://", "ram://")):
            return not any(map(str.isspace, item))
        return os.path.isfile(item)

    sample = list(itertools.islice(getattr(items, "flat", items), 100))
    return bool(sample) and 2 * sum(map(is_file, sample)) >= len(sample)


def _flatten(value: Any) -> Iterator[str]:
    if hasattr(value, "numpy"):
        value = getattr(value, "flat_values", value).numpy()
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if isinstance(value, str):
        value = value.encode(errors="surrogatepass")
    if isinstance(value, bytes):
        yield value.decode(errors="replace")
    elif isinstance(value, os.PathLike):
        yield from _lines([value])
    elif isinstance(value, Iterable) and not isinstance(value, Mapping):
        for item in value:
            yield from _flatten(item)
    else:
        raise ValueError(f"Training data must be texts or files, but it holds {shown(value)}.")


def _lines(paths: Iterable[files.FilePath]) -> Iterator[str]:
    for path in paths:
        with files.opened(path) as (file, _):
            # A file object ends lines at LF only, and `splitlines` of bytes also at CR.
            lines = (line for stretch in file for line in stretch.splitlines(keepends=True))
            for number, line in enumerate(lines, 1):
                if number == 1:
                    files.check_contents(line, os.fspath(path))
                text = files.decode(line, os.fspath(path), number)
                yield text.replace("\r\n", "\n").replace("\r", "\n")
