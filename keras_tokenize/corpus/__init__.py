"""Whole corpora to TFRecords, on Apache Beam."""

from typing import Any

__all__ = ["TokenizeCorpus"]


def __getattr__(name: str) -> Any:
    # Beam is an optional extra, and reading records does not need it.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from keras_tokenize.corpus.transform import TokenizeCorpus

    return TokenizeCorpus
