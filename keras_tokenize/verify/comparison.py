"""Runs an export and its reference on the same texts, and shrinks a text that they differ on."""

import itertools
import json
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from keras_tokenize.batching import batches
from keras_tokenize.formats.files import FilePath
from keras_tokenize.serving.export_folder import Settings
from keras_tokenize.verify.exported import Exported
from keras_tokenize.verify.references import Reference, load_reference

_CUTS_PER_ROUND = 64
_SHRINKING_BUDGET = 1 << 24  # Characters tokenized.


class Answer(NamedTuple):
    """`tokens` has each id decoded by itself. Where the export failed, `decoded` is its error."""

    ids: list[int] | None
    tokens: list[str]
    decoded: str | None


class Difference(NamedTuple):
    text: str
    exported: Answer
    reference: Answer


@dataclass
class Report:
    """True if nothing differed. `skipped` counts texts that the reference has no answer for.

    For a folder, `installed` names the release of `transformers` that is installed, and `disputed`
    counts the texts on which that release itself departs from the reference.
    """

    library: str
    checked: int = 0
    skipped: int = 0
    differing: int = 0
    shortest: Difference | None = None
    installed: str = ""
    disputed: int = 0

    def __bool__(self) -> bool:
        return not self.differing


def verify(
    path: FilePath,
    reference: Any,
    texts: Iterable[str] = (),
    *,
    revision: str | None = None,
    **options: Any,
) -> Report:
    """Compares an export's ids and decodings with the reference's, on hard texts and `texts`.

    Args:
        path: The folder that `export` wrote.
        reference: Anything that `from_pretrained` takes. The library that defines its ids loads
            it, and is given the export's length and special-token options.
        texts: Further texts.
        revision: The branch, tag or commit of a Hub id.
        options: `subfolder`, `token`, `cache_dir` and `local_files_only`, as in `from_pretrained`.
    """
    exported = Exported(Path(path))
    pair = _Pair(
        exported, load_reference(reference, revision, Settings.read(Path(path)), **options)
    )
    report = Report(pair.reference.name)
    shortest: list[str] = []
    for batch in batches(
        itertools.chain(_hard_texts(), [texts] if isinstance(texts, str) else texts)
    ):
        checked, differing = pair.compare(batch)
        report.checked += checked
        report.skipped += len(batch) - checked
        report.differing += len(differing)
        if other := pair.reference.second_opinion:
            report.installed = other.name
            report.disputed += sum(other.encode(t) != pair.reference.encode(t) for t in batch)
        shortest = sorted(shortest + differing, key=len)[:1]
    if shortest:
        report.shortest = pair.describe(pair.shrink(shortest[0]))
    return report


def _hard_texts() -> list[str]:
    lines = (resources.files("keras_tokenize") / "data/hard_texts.jsonl").read_bytes().splitlines()
    return [json.loads(line)["text"] for line in lines]


class _Pair(NamedTuple):
    exported: Exported
    reference: Reference

    def compare(self, texts: list[str]) -> tuple[int, list[str]]:
        """How many texts the reference answers, and those where the export answers otherwise."""
        expected = [
            (text, ids) for text in texts if (ids := self.reference.encode(text)) is not None
        ]
        if not expected:
            return 0, []
        differing, agreeing = [], []
        actual = self.exported.encode([text for text, _ in expected])
        for (text, ids), answer in zip(expected, actual, strict=True):
            if ids == answer:
                agreeing.append((text, ids))
            else:
                differing.append(text)
        if agreeing and self.exported.can_decode:
            decodings = self.exported.decode([ids for _, ids in agreeing])
            for (text, ids), decoding in zip(agreeing, decodings, strict=True):
                if decoding != self.reference.decode(ids):
                    differing.append(text)
        return len(expected), differing

    def shrink(self, text: str) -> str:
        """Cuts out ever smaller stretches for as long as the answers still differ."""
        size, start, budget = len(text) // 2, 0, _SHRINKING_BUDGET
        while size and budget > 0:
            places = range(start, len(text), size)[:_CUTS_PER_ROUND]
            shorter = (text[:at] + text[at + size :] for at in places)
            differing = (found for batch in batches(shorter) for found in self.compare(batch)[1])
            budget -= len(places) * len(text)
            if (found := next(differing, None)) is not None:
                text, size, start = found, min(size, len(found) // 2), 0
            elif places[-1] + size < len(text):
                start = places[-1] + size
            else:
                size, start = size // 2, 0
        return text

    def describe(self, text: str) -> Difference:
        (ids,), expected = self.exported.encode([text]), self.reference.encode(text) or []
        if isinstance(ids, str):
            exported = Answer(None, [], ids)
        elif self.exported.can_decode:
            *tokens, decoded = self.exported.decode([*([index] for index in ids), ids])
            exported = Answer(ids, tokens, decoded)
        else:
            exported = Answer(ids, [], None)
        tokens = [self.reference.decode([index]) for index in expected]
        return Difference(text, exported, Answer(expected, tokens, self.reference.decode(expected)))
