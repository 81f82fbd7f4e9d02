"""What a folder's configs change in its `tokenizer.json`.

Releases 4 and 5 of `transformers` each apply some settings to the file, depending on the class. A
setting that the configs state counts here if either release applies it. A class's default counts
only if both apply it. `docs/loading.md` lists the settings.
"""

from dataclasses import replace

from keras_tokenize import spec
from keras_tokenize.errors import naming
from keras_tokenize.formats.prefix_space import (
    Scheme,
    with_fields,
    with_prefix_space,
    with_prepend_scheme,
)
from keras_tokenize.formats.transformers.configs import Configs
from keras_tokenize.formats.transformers.configured_templates import with_configured_template
from keras_tokenize.formats.transformers.configured_tokens import with_configured_tokens

# The classes that read each setting.
_BERT = "Bert DPRQuestionEncoder Funnel LayoutLMv2 MPNet Splinter"
_LOWER_CASE = "Albert DebertaV2 RemBert Tipsv2 XLNet"
_KEEP_ACCENTS = "Albert RemBert"
_NO_PREFIX_BY_DEFAULT = "CodeGen Deberta GPT2 GPTNeoX MarkupLM Roberta Whisper"
_PREFIX_IN_SEQUENCE = "Bloom Cohere Qwen2 Qwen3_5"
_PREFIX_IN_METASPACE = (
    "Albert Barthez BigBird Camembert DebertaV2 LayoutXLM RemBert XGLM XLMRoberta"
)
_TRIM_OFFSETS = "Blenderbot LayoutLMv3 MarkupLM Roberta"

NO_ACCENTS = (spec.UnicodeForm("NFKD"), spec.StripAccents())
_MISTRAL_TYPES = ("ministral", "mistral", "mistral3", "pixtral", "voxtral", None)
_MISTRAL_PATTERN = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def with_settings(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    """The stages and added tokens of `tokenizer`, as the configs beside its file set them."""
    with naming(configs.path):
        if configs.settings.get("fast_tokenizer_files", list, []):
            reason = "it picks a file by the release of transformers. Pass that file itself."
            raise configs.settings.refusal("fast_tokenizer_files", reason)
        for apply in (
            with_configured_tokens,
            _with_bert_flags,
            _with_case_and_accents,
            _with_byte_level_prefix,
            _with_trimming,
            _with_metaspace_prefix,
            _with_split_punctuation,
            _with_mistral_fix,
            with_configured_template,
        ):
            tokenizer = apply(tokenizer, configs)
    return tokenizer


def _with_bert_flags(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    if not configs.either_is(_BERT):
        return tokenizer
    keys = {
        "lowercase": "do_lower_case",
        "strip_accents": "strip_accents",
        "handle_chinese_chars": "tokenize_chinese_chars",
    }
    if configs.either_is("Funnel"):
        keys["clean_text"] = "clean_text"
        if (prefix := configs.settings.get("wordpieces_prefix", str, None)) is not None:
            steps = with_fields(tokenizer.decoders or (), spec.WordPieceDecoder, prefix=prefix)
            tokenizer = replace(tokenizer, decoders=steps or tokenizer.decoders)
    flags = {flag: configs.flag(key) for flag, key in keys.items() if configs.flag(key) is not None}
    steps = tokenizer.normalizers
    if len(steps) == 1 and isinstance(steps[0], spec.BertNormalizer):
        defaults = {"lowercase": True, "strip_accents": None} if configs.both_are(_BERT) else {}
        if defaults and not configs.either_is("MPNet Splinter"):
            defaults["handle_chinese_chars"] = True
        return replace(tokenizer, normalizers=with_fields(steps, object, **defaults | flags))
    undone = {spec.Lowercase(): "lowercase", spec.StripAccents(): "strip_accents"}
    steps = tuple(step for step in steps if flags.get(undone.get(step, "")) is not False)
    if any(flags.values()) and spec.BertNormalizer not in map(type, steps):
        steps += (spec.BertNormalizer(False, False, None, False),)
    return replace(tokenizer, normalizers=with_fields(steps, spec.BertNormalizer, **flags))


def _with_case_and_accents(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    steps = tokenizer.normalizers
    if configs.either_is(_LOWER_CASE) and (lower := configs.flag("do_lower_case")) is not None:
        steps = _switched(steps, (spec.Lowercase(),), lower)
    if configs.either_is(_KEEP_ACCENTS) and (keep := configs.flag("keep_accents")) is not None:
        steps = _switched(steps, NO_ACCENTS, not keep)
    return replace(tokenizer, normalizers=steps)


def _switched(
    steps: tuple[spec.Normalizer, ...], group: tuple[spec.Normalizer, ...], is_on: bool
) -> tuple[spec.Normalizer, ...]:
    """`steps` with or without `group`, which goes before lowercasing and the charsmap."""
    if is_on == (group[-1] in steps):
        return steps
    if not is_on:
        return tuple(step for step in steps if step not in group)
    later = spec.Lowercase | spec.Precompiled
    at = next((i for i, step in enumerate(steps) if isinstance(step, later)), len(steps))
    return (*steps[:at], *group, *steps[at:])


def _byte_level_prefix(configs: Configs) -> bool | None:
    if (stated := configs.flag("add_prefix_space")) is not None:
        return stated
    if configs.both_are("LayoutLMv3"):
        return True
    return False if configs.both_are(_NO_PREFIX_BY_DEFAULT) else None


def _with_byte_level_prefix(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    """Release 4 sets it in a lone ByteLevel stage for any class."""
    stages, wanted = tokenizer.pre_tokenizers, _byte_level_prefix(configs)
    if wanted is None or not (len(stages) == 1 or configs.either_is(_PREFIX_IN_SEQUENCE)):
        return tokenizer
    stages = with_fields(stages, spec.ByteLevel, add_prefix_space=wanted)
    return replace(tokenizer, pre_tokenizers=stages)


def _with_trimming(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    if not configs.either_is(_TRIM_OFFSETS):
        return tokenizer
    trims = configs.flag("trim_offsets")
    if trims is None and configs.both_are("LayoutLMv3 Roberta"):
        trims = True
    flags = {"add_prefix_space": _byte_level_prefix(configs), "trim_offsets": trims}
    stages = with_fields(
        tokenizer.post_processors,
        spec.RobertaProcessing | spec.ByteLevel,
        **{name: value for name, value in flags.items() if value is not None},
    )
    return replace(tokenizer, post_processors=stages)


def _with_metaspace_prefix(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    wanted = configs.flag("add_prefix_space")
    scheme: Scheme
    if configs.either_is(_PREFIX_IN_METASPACE) and wanted is not None:
        scheme = "always" if wanted else "first" if configs.either_is("DebertaV2") else "never"
        stages = with_fields(tokenizer.pre_tokenizers, spec.Metaspace, prepend_scheme=scheme)
        steps = with_fields(tokenizer.decoders or (), spec.Metaspace, prepend_scheme=scheme)
        return replace(tokenizer, pre_tokenizers=stages, decoders=steps or tokenizer.decoders)
    if not configs.either_is("CodeLlama Llama T5") or tokenizer.is_byte_level:
        return tokenizer
    # `legacy` says whether text after an added token gets a space too. Release 4 reads it only
    # when it converts the `.model` again, which `add_prefix_space` and `from_slow` make it do.
    converts = (wanted is not None or configs.flag("from_slow")) and configs.either_is("Llama T5")
    is_llama = configs.tokenizer_class is not None and configs.tokenizer_class.name == "Llama"
    legacy = configs.flag("legacy") if converts or is_llama else None
    if wanted is False:
        return with_prepend_scheme(tokenizer, "never")
    if legacy is not None:
        return with_prepend_scheme(tokenizer, "always" if legacy else "first")
    return with_prefix_space(tokenizer, True) if wanted else tokenizer


def _with_split_punctuation(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    if not configs.either_is("DebertaV2") or (splits := configs.flag("split_by_punct")) is None:
        return tokenizer
    others = tuple(stage for stage in tokenizer.pre_tokenizers if stage != spec.Punctuation())
    return replace(tokenizer, pre_tokenizers=(spec.Punctuation(),) * splits + others)


def _with_mistral_fix(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    """Some of Mistral's files were converted with another model's pattern."""
    stages = tokenizer.pre_tokenizers
    is_mistral = configs.model_type in _MISTRAL_TYPES and len(tokenizer.tokens) > 100_000
    if not (configs.flag("fix_mistral_regex") and is_mistral and configs.is_before_5 and stages):
        return tokenizer
    if len(stages) == 1 and isinstance(stages[0], spec.Metaspace):
        stages = (spec.ByteLevel(trim_offsets=True, use_regex=False),)
    split = spec.Split(spec.Pattern(_MISTRAL_PATTERN, is_regex=True), "Isolated")
    return replace(tokenizer, pre_tokenizers=(split, *(stages[1:] or stages)))
