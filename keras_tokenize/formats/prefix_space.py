"""Turns on or off the space that a tokenizer puts before a text.

With that space, a text's first word gets the tokens that it has in mid-sentence. Each kind of
pipeline adds it in a stage of its own, and some decoders take it off again.
"""

from dataclasses import replace
from typing import Any, Literal

from keras_tokenize import spec
from keras_tokenize.formats.sentencepiece_model import read_proto, sentencepiece_spec
from keras_tokenize.formats.transformers import python_classes

Scheme = Literal["always", "first", "never"]

PREPEND = spec.Prepend("▁")
ESCAPE_SPACES = spec.Replace(spec.Pattern(" "), "▁")
DROP_FIRST_SPACE = spec.StripDecoder(" ", start=1, stop=0)
_SPACE_FIRST = spec.Metaspace(" ", "always", split=False)
# Like `PREPEND`, these add `▁` even before a space, but only at the start of the whole text.
PREPEND_AT_START = (spec.Metaspace(" ", "first", False), spec.Metaspace("▁", "never", False))


def with_prefix_space(tokenizer: spec.TokenizerSpec, wanted: bool) -> spec.TokenizerSpec:
    """A tokenizer whose tokens do not hold spaces, such as BERT's, comes back unchanged."""
    if tokenizer.python_class is not None:
        return _in_class_files(tokenizer, tokenizer.python_class, wanted)
    if tokenizer.sentencepiece_proto is not None:
        return _with_dummy_prefix(tokenizer, tokenizer.sentencepiece_proto, wanted)
    if getattr(tokenizer.model, "end_of_word_suffix", ""):
        return tokenizer
    if tokenizer.is_byte_level:
        return _with_space_byte(tokenizer, wanted)
    if wanted == (prepend_scheme(tokenizer) != "never"):
        return tokenizer
    return with_prepend_scheme(tokenizer, "always" if wanted else "never")


def _in_class_files(
    tokenizer: spec.TokenizerSpec, origin: spec.PythonClass, wanted: bool
) -> spec.TokenizerSpec:
    """Of the classes that run in Python, only those with a SentencePiece model have that space."""
    changed = {}
    for name in (name for name in origin.files if name.endswith((".model", ".spm"))):
        model = read_proto(origin.files[name], tokenizer.source)
        if model.normalizer_spec.add_dummy_prefix != wanted:
            model.normalizer_spec.add_dummy_prefix = wanted
            changed[name] = model.SerializeToString()
    if not changed:
        return tokenizer
    return python_classes.rebuilt(tokenizer, replace(origin, files={**origin.files, **changed}))


def _with_dummy_prefix(
    tokenizer: spec.TokenizerSpec, proto: bytes, wanted: bool
) -> spec.TokenizerSpec:
    model = read_proto(proto, tokenizer.source)
    if model.normalizer_spec.add_dummy_prefix == wanted:
        return tokenizer
    model.normalizer_spec.add_dummy_prefix = wanted
    changed = sentencepiece_spec(model.SerializeToString(), source=tokenizer.source)
    kept = ("added_tokens", "post_processors", "roles", "options")
    return replace(changed, **{name: getattr(tokenizer, name) for name in kept})


def _with_space_byte(tokenizer: spec.TokenizerSpec, wanted: bool) -> spec.TokenizerSpec:
    stages = tokenizer.pre_tokenizers
    if wanted == any(s == _SPACE_FIRST or getattr(s, "add_prefix_space", False) for s in stages):
        return tokenizer
    if wanted and not isinstance(stages[0], spec.ByteLevel):
        # ByteLevel would add a space to every piece that an earlier stage has cut.
        stages = (_SPACE_FIRST, *stages)
    else:
        stages = tuple(stage for stage in stages if stage != _SPACE_FIRST)
        stages = with_fields(stages, spec.ByteLevel, add_prefix_space=wanted)
    # Trimming offsets must know of the space, or it would cut off a text's first character.
    trimming = spec.RobertaProcessing | spec.ByteLevel if wanted else spec.RobertaProcessing
    post_processors = with_fields(tokenizer.post_processors, trimming, add_prefix_space=wanted)
    return replace(tokenizer, pre_tokenizers=stages, post_processors=post_processors)


def prepend_scheme(tokenizer: spec.TokenizerSpec) -> Scheme:
    """Where a pipeline that writes spaces as `▁` adds one: also after added tokens, or not."""
    if PREPEND in tokenizer.normalizers:
        return "always"
    stages = (stage for stage in tokenizer.pre_tokenizers if isinstance(stage, spec.Metaspace))
    return next((stage.prepend_scheme for stage in stages), "never")


def with_prepend_scheme(tokenizer: spec.TokenizerSpec, scheme: Scheme) -> spec.TokenizerSpec:
    normalizers, stages = tokenizer.normalizers, tokenizer.pre_tokenizers
    if scheme == prepend_scheme(tokenizer):
        return tokenizer
    if any(isinstance(s, spec.Metaspace) for s in stages) and stages != PREPEND_AT_START:
        stages = with_fields(stages, spec.Metaspace, prepend_scheme=scheme)
        if spec.WhitespaceSplit() in stages and scheme != "always":
            # That stage drops every space, and relied on Metaspace to put one before each word.
            stages = tuple(stage for stage in stages if stage != spec.WhitespaceSplit())
            one_space = spec.Replace(spec.Pattern(r"\s+", is_regex=True), " ")
            normalizers += (spec.Strip(strip_left=False, strip_right=True), one_space)
    elif ESCAPE_SPACES in normalizers:
        kept = [stage for stage in normalizers if stage != PREPEND]
        if scheme == "always":
            kept.insert(kept.index(ESCAPE_SPACES), PREPEND)
        normalizers = tuple(kept)
        stages = tuple(stage for stage in stages if stage not in PREPEND_AT_START)
        stages = (*PREPEND_AT_START, *stages) if scheme == "first" else stages
    else:
        return tokenizer
    decoders = tokenizer.decoders and _decoders_for(tokenizer.decoders, scheme)
    return replace(tokenizer, normalizers=normalizers, pre_tokenizers=stages, decoders=decoders)


def _decoders_for(steps: tuple[spec.Decoder, ...], scheme: Scheme) -> tuple[spec.Decoder, ...]:
    if any(isinstance(step, spec.Metaspace) for step in steps) or spec.Fuse() not in steps:
        return with_fields(steps, spec.Metaspace, prepend_scheme=scheme)
    kept = [step for step in steps if step != DROP_FIRST_SPACE]
    if scheme != "never":
        kept.insert(kept.index(spec.Fuse()) + 1, DROP_FIRST_SPACE)
    return tuple(kept)


def with_fields(stages: tuple[Any, ...], kind: Any, **fields: Any) -> tuple[Any, ...]:
    """`stages`, with these fields set in each stage of the class `kind`."""
    return tuple(replace(stage, **fields) if isinstance(stage, kind) else stage for stage in stages)
