"""A tokenizer object of `sentencepiece`, `tiktoken`, `tokenizers` or `transformers`."""

from dataclasses import replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import files, tokenizer_json
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.roles import with_roles
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tiktoken.encodings import is_encoding, live_encoding_spec
from keras_tokenize.formats.transformers import decoding, options
from keras_tokenize.formats.transformers.configs import KEYS_OF_ROLE


def load_object(source: Any, target: bool = False) -> spec.TokenizerSpec:
    name = type(source).__name__
    if hasattr(source, "serialized_model_proto"):
        return _from_processor(source, name)
    if is_encoding(source):
        return live_encoding_spec(source)
    backend = getattr(source, "backend_tokenizer", source)
    if not hasattr(backend, "to_str"):
        raise ValueError(
            f"Cannot load a {name}. Pass a Hub id, a folder, a file, a tiktoken.Encoding, "
            "a tokenizers.Tokenizer, or a transformers tokenizer that is backed by one."
        )
    switch_side(source, target)
    try:
        text = backend.to_str()
    except Exception as error:  # `tokenizers` raises nothing narrower.
        raise ValueError(f"{name}: {error}. A stage written in Python cannot be run.") from None
    finally:
        switch_side(source, False)
    # The object writes its scores exactly, so they are read exactly.
    tokenizer = tokenizer_json.parse(files.parse_json(text, name), name)
    if backend is not source:
        with naming(name):
            return _with_attributes(tokenizer, source, target)
    splits = bool(getattr(backend, "encode_special_tokens", False))
    return replace(tokenizer, options=replace(tokenizer.options, split_special_tokens=splits))


def switch_side(source: Any, target: bool) -> None:
    """A translation tokenizer holds the template of whichever side it was last called on."""
    if target and getattr(source, "tgt_lang", "") is None:
        raise ValueError(f"{type(source).__name__}: tgt_lang is None. Set it to a language.")
    getattr(source, f"_switch_to_{'target' if target else 'input'}_mode", lambda: None)()


def _from_processor(processor: Any, name: str) -> spec.TokenizerSpec:
    with naming(name):
        for option, effect in (("enable_sampling", "random"), ("reverse", "run backwards")):
            if getattr(processor, f"_{option}", False):
                reason = f"it makes the ids {effect}. Build the processor without it."
                raise Refusal(option, True, reason)
    # The processor has no public way to tell its options, but an empty text shows these two.
    ends = processor.encode("", out_type=int)
    add_bos, add_eos = (index in ends for index in (processor.bos_id(), processor.eos_id()))
    return sentencepiece_spec(processor.serialized_model_proto(), add_bos, add_eos, name)


def _with_attributes(
    tokenizer: spec.TokenizerSpec, source: Any, target: bool
) -> spec.TokenizerSpec:
    named = {}
    for role, keys in KEYS_OF_ROLE.items():
        tokens = (getattr(source, f"{key}_token") for key in keys)
        named[role] = next((str(token) for token in tokens if token), None)
    tokenizer = with_roles(replace(tokenizer, roles=spec.Roles()), named, source.padding_side)
    # Release 4 has no such attribute, and cleans up after any model.
    spares_bpe = not getattr(source, decoding.CLEAN_UP_BPE, True)
    tokenizer = decoding.with_final_steps(
        tokenizer,
        is_clip=any(cls.__name__.startswith("CLIPTokenizer") for cls in type(source).__mro__),
        cleans_up=source.clean_up_tokenization_spaces
        and not (spares_bpe and isinstance(tokenizer.model, spec.BPE)),
    )
    settings = {key: getattr(source, key, None) for key in options.SETTINGS}
    settings["processor_class"] = source.init_kwargs.get("processor_class")
    if settings["model_input_names"] == ["input_ids", "attention_mask"]:
        del settings["model_input_names"]  # That is the default.
    if hasattr(source, "tgt_lang"):
        settings[options.SIDE_KEY] = "target" if target else "source"
    names = {
        key.removesuffix("_token"): str(token)
        for key, token in source.special_tokens_map.items()
        if key.endswith("_token")
    }
    return options.with_options(tokenizer, Fields(settings), names)
