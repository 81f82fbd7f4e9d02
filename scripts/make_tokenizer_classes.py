"""Records what the installed `transformers` says of its tokenizer classes.

Run it once with release 4.57 and once with release 5. Each run rewrites its own release's part of
`keras_tokenize/data/tokenizer_classes.json`.
"""

import inspect
import json
import sys
from pathlib import Path

import transformers
from transformers.models.auto import tokenization_auto
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

TARGET = Path(__file__).parents[1] / "keras_tokenize/data/tokenizer_classes.json"
# Those of the classes that run in Python whose stages this package has.
PYTHON_CLASSES = ("ByT5", "Esm", "M2M100", "Marian", "Wav2Vec2CTC")


def short(name):
    return name.removesuffix("Fast").removesuffix("Tokenizer")


def default_tokens(cls):
    """The defaults of the nearest constructor that names tokens."""
    for base in cls.__mro__:
        parameters = inspect.signature(base.__init__).parameters.values()
        tokens = {
            parameter.name.removesuffix("_token"): parameter.default
            for parameter in parameters
            if parameter.name.endswith("_token") and isinstance(parameter.default, str)
        }
        if tokens:
            return tokens
    return {}


def describe(cls):
    facts = {"tokens": default_tokens(cls)}
    if cls.padding_side != "right":
        facts["padding_side"] = cls.padding_side
    if "token_type_ids" in cls.model_input_names:
        facts["has_token_types"] = True
    codes = getattr(sys.modules[cls.__module__], "FAIRSEQ_LANGUAGE_CODES", None)
    if isinstance(codes, list):
        facts["languages"] = " ".join(codes)
    return facts


def main():
    fast, python_only = {}, set()
    for name in sorted(n for n in dir(transformers) if n.endswith(("Tokenizer", "TokenizerFast"))):
        cls = getattr(transformers, name, None)
        if not (inspect.isclass(cls) and ".models." in cls.__module__):
            continue
        if issubclass(cls, transformers.PreTrainedTokenizerFast):
            fast[short(name)] = describe(cls)
        elif issubclass(cls, transformers.PreTrainedTokenizerBase):
            python_only.add(short(name))
    model_types = {}
    for model_type, names in sorted(tokenization_auto.TOKENIZER_MAPPING_NAMES.items()):
        # Release 4 registers a slow and a fast class, and prefers the fast one.
        if name := (names[1] or names[0]) if isinstance(names, tuple) else names:
            model_types.setdefault(short(name), []).append(model_type)
    overruling = getattr(tokenization_auto, "MODELS_WITH_INCORRECT_HUB_TOKENIZER_CLASS", ())
    releases = json.loads(TARGET.read_text()) if TARGET.exists() else {}
    releases[transformers.__version__.partition(".")[0]] = {
        "version": transformers.__version__,
        "classes": fast,
        "python_classes": {
            name: describe(getattr(transformers, f"{name}Tokenizer")) for name in PYTHON_CLASSES
        },
        "language_sets": {name: " ".join(codes) for name, codes in FAIRSEQ_LANGUAGE_CODES.items()},
        "python_only": " ".join(sorted(python_only - fast.keys())),
        "model_types": {name: " ".join(types) for name, types in sorted(model_types.items())},
        "overruling_types": " ".join(sorted(overruling)),
    }
    TARGET.write_text(json.dumps(releases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
