"""The tokenizer classes of `transformers`: which one a folder asks for, and its defaults.

`scripts/make_tokenizer_classes.py` records these facts from releases 4 and 5.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any, Literal

from keras_tokenize import spec

Release = Literal["4", "5"]

GENERIC = "TokenizersBackend"
SENTENCEPIECE = "SentencePieceBackend"

# Classes that behave as another does.
_ALIASES = {
    **dict.fromkeys(("Bart", "LED", "Longformer", "Mvp"), "Roberta"),
    **dict.fromkeys(("ConvBert", "DistilBert", "Electra", "LayoutLM", "Lxmert"), "Bert"),
    **dict.fromkeys(("MobileBert", "Realm", "RetriBert", "SqueezeBert"), "Bert"),
    **dict.fromkeys(("DPRContextEncoder", "DPRReader"), "DPRQuestionEncoder"),
    "MT5": "T5",
    "PreTrained": GENERIC,
}
# These load a `tokenizer.json`, but first split Chinese text with the Python package `jieba`.
_SPLIT_IN_PYTHON = ("Cpm", "RoFormer")


@dataclass(frozen=True)
class TokenizerClass:
    """`tokens` holds the default of each `<key>_token`; `languages` are its language tokens."""

    name: str
    tokens: Mapping[str, str] = field(default_factory=dict)
    padding_side: spec.Side | None = None
    languages: str = ""
    has_token_types: bool = False


@cache
def _facts(release: Release) -> dict[str, Any]:
    path = resources.files("keras_tokenize") / "data/tokenizer_classes.json"
    return json.loads(path.read_bytes())[release]


def _class_name(release: Release, declared: str | None, model_type: str | None) -> str | None:
    facts = _facts(release)
    by_type = (name for name, types in facts["model_types"].items() if model_type in types.split())
    registered = next(by_type, None)
    # For some model types release 5 overrules the class that the folder declares.
    overrules = registered == GENERIC or model_type in facts["overruling_types"].split()
    name = registered if overrules or not declared else declared
    if not name and model_type == "llama":  # Release 5 has no class for this type.
        name = GENERIC
    name = name and name.removesuffix("Fast").removesuffix("Tokenizer")
    return _ALIASES.get(name or "", name)


def choose_class(
    declared: str | None, model_type: str | None, release: Release = "5"
) -> TokenizerClass | None:
    """The class that `AutoTokenizer` takes, or `None` if nothing is recorded of it."""
    name = _class_name(release, declared, model_type)
    if name in (GENERIC, SENTENCEPIECE):
        return TokenizerClass(name)
    facts = _facts(release)["classes"].get(name) or _facts(release)["python_classes"].get(name)
    return TokenizerClass(name, **facts) if name and facts else None


def language_sets() -> dict[str, str]:
    """For each value of M2M100's `language_codes`, its languages, which spaces separate."""
    return _facts("5")["language_sets"]


def runs_in_python(declared: str | None, model_type: str | None) -> bool:
    """Whether both releases tokenize with Python code that no `tokenizer.json` describes."""
    releases: tuple[Release, ...] = ("4", "5")
    return all(
        _class_name(release, declared, model_type)
        in (*_facts(release)["python_only"].split(), *_SPLIT_IN_PYTHON)
        for release in releases
    )
