"""Tokenizers and exports that several tests share, each made once."""

import functools
import tempfile
from pathlib import Path

import keras_tokenize as kt
from tests.support.families import FAMILIES

_FOLDER = tempfile.TemporaryDirectory()

# One family for each kind of model. The others are exhaustive.
DEFAULT_FAMILIES = ("GPT-2", "Trained WordPiece", "Trained unigram .model")


@functools.cache
def layer(name, **options):
    return kt.from_pretrained(FAMILIES[name]().source, **options)


@functools.cache
def exported(name, **options):
    path = Path(tempfile.mkdtemp(dir=_FOLDER.name), "1")
    kt.export(layer(name, **options), path)
    return path


def byte_pair_files(name):
    folder = Path(FAMILIES[name]().source)
    return folder / "vocab.json", folder / "merges.txt"
