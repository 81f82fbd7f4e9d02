"""The settings of `transformers` that are no stage of the pipeline."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, get_args

from keras_tokenize import spec
from keras_tokenize.formats.fields import Fields, typed
from keras_tokenize.limits import MAX_POSITION

# In the order in which tokens that the vocabulary lacks are numbered.
TOKEN_KEYS = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")
# These have no bearing on the ids of a text, and `save_pretrained` writes them back as they were.
CARRIED = (
    "chat_control_tokens",
    "chat_template",
    "model_input_names",
    "processor_class",
    "response_template",
    "sanitize_control_tokens",
)
# Holds the keywords of the layer that saved a folder, where no setting says the same.
OWN_KEYWORDS_KEY = "keras_tokenize_keywords"
# Says "source" or "target", where a template holds the language of only that side.
SIDE_KEY = "keras_tokenize_side"
# Beside a chat template, holds the `<key>_token`s that it can read.
NAMED_TOKENS_KEY = "named_tokens"
SETTINGS = (*CARRIED, "model_max_length", "split_special_tokens", "truncation_side")


def with_options(
    tokenizer: spec.TokenizerSpec, settings: Fields, named: Mapping[str, str]
) -> spec.TokenizerSpec:
    """`named` holds the text of each `<key>_token`."""
    carried = {key: settings.values[key] for key in CARRIED if settings.values.get(key)}
    if templates := chat_templates(settings):
        carried["chat_template"] = templates
        carried[NAMED_TOKENS_KEY] = {
            f"{key}_token": named[key] for key in TOKEN_KEYS if key in named
        }
    if own := {f"{key}_token": named[key] for key in named if key not in TOKEN_KEYS}:
        carried["extra_special_tokens"] = own
    if keywords := settings.get(OWN_KEYWORDS_KEY, dict, {}):
        carried[OWN_KEYWORDS_KEY] = keywords
    if settings.has(SIDE_KEY):
        carried[SIDE_KEY] = settings.choice(SIDE_KEY, ("source", "target"))
    side = tokenizer.options.truncation_side
    options = spec.Options(
        settings.choice("truncation_side", get_args(spec.Side), side),
        settings.get("split_special_tokens", bool, False),
        _max_length(settings),
        carried,
    )
    return replace(tokenizer, options=options)


def chat_templates(settings: Fields) -> Any:
    """One template, or a list of named ones, as a `tokenizer_config.json` holds them."""
    templates = settings.values.get("chat_template")
    if isinstance(templates, dict):
        return [{"name": name, "template": text} for name, text in templates.items()]
    return typed(templates, str, "chat_template") if isinstance(templates, str) else templates


def _max_length(settings: Fields) -> int | None:
    key = "model_max_length" if "model_max_length" in settings.values else "max_len"
    if (length := settings.values.get(key)) is None:
        return None
    if type(length) not in (int, float):
        raise settings.refusal(key, "it must be a number.")
    # `transformers` writes 1e30 for a model that has no limit.
    return int(length) if 1 <= length <= MAX_POSITION else None
