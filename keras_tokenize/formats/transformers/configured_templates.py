"""How a folder's configs change the template of its `tokenizer.json`."""

from collections.abc import Mapping
from dataclasses import replace

from keras_tokenize import spec
from keras_tokenize.formats.transformers import class_templates
from keras_tokenize.formats.transformers.configs import Configs
from keras_tokenize.formats.transformers.options import SIDE_KEY

_ADDS_ENDS = "CodeLlama Cohere Gemma GPTNeoX Llama"
DEFAULT_LANGUAGES = {
    "MBart": "en_XX",
    "MBart50": "en_XX",
    "Nllb": "eng_Latn",
    "SeamlessM4T": "eng",
}
# The keys that name a template's first and last token, and the classes that read them.
_END_KEYS = {
    ("cls", "sep"): "Bert BigBird Deberta DebertaV2 DPRQuestionEncoder Funnel LayoutLMv2 "
    "LayoutLMv3 MPNet RemBert Roberta Splinter",
    ("bos", "eos"): "Camembert CLIP Nougat XLMRoberta",
    ("sep", "cls"): "XLNet",
    ("eos", "eos"): "Pegasus XGLM",
}


def with_configured_template(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    vocab, settings = tokenizer.vocab, configs.settings
    single = spec.single_template(tokenizer.post_processors)
    first, last = single[0], single[-1]
    template: spec.PostProcessor | None = None
    if name := next((name for name in DEFAULT_LANGUAGES if configs.either_is(name)), None):
        template = language_template(name, configs, vocab)
    elif configs.either_is("Whisper"):
        if any(settings.has(key) for key in ("language", "task", "predict_timestamps")):
            template = class_templates.post_processor("Whisper", configs, vocab)
    elif configs.either_is(_ADDS_ENDS):
        if settings.has("add_bos_token") or settings.has("add_eos_token"):
            ends = _end(configs, "bos", first, vocab), _end(configs, "eos", last, vocab)
            template = class_templates.between(*ends) if ends != (first, last) else None
    else:
        return _with_named_ends(tokenizer, configs)
    if template is None:
        return tokenizer
    trims = [stage for stage in tokenizer.post_processors if isinstance(stage, spec.ByteLevel)]
    return replace(tokenizer, post_processors=(*trims, template))


def _end(configs: Configs, key: str, in_file: int | None, vocab: Mapping[str, int]) -> int | None:
    """The token that `add_<key>_token` asks for. Without that setting, the file's."""
    if (wanted := configs.flag(f"add_{key}_token")) is None:
        return in_file
    token = configs.token(key) or configs.token(key, release="4")
    if wanted and (not token or token.content not in vocab):
        reason = f"there is no {key}_token in the vocabulary. Name one, or set this to false."
        raise configs.settings.refusal(f"add_{key}_token", reason)
    return vocab[token.content] if wanted and token else None


def language_template(name: str, configs: Configs, vocab: Mapping[str, int]) -> spec.PostProcessor:
    """Also notes the side in `configs`, since a saved folder will hold only this template."""
    configs.settings.values[SIDE_KEY] = "target" if configs.is_target else "source"
    key, usual = "tgt_lang" if configs.is_target else "src_lang", DEFAULT_LANGUAGES[name]
    language = configs.settings.get(key, str, "" if configs.is_target else usual)
    if name == "SeamlessM4T" and "__" not in language:
        language = f"__{language}__"
    if language not in vocab:
        raise configs.settings.refusal(key, f"set it to a language's token, such as {usual}.")
    code, end = vocab[language], vocab[configs.content("eos")]
    goes_last = name == "MBart" or (name == "Nllb" and configs.flag("legacy_behaviour"))
    layout = f"{{}} {end} {code}" if goes_last else f"{code} {{}} {end}"
    if name == "SeamlessM4T" and configs.is_target:
        layout = f"{end} {layout}"
    return class_templates.templates(layout.format("A"), layout.format("A B"), int)


def _with_named_ends(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    """Release 5 builds the template from the tokens that the configs name."""
    keys = next((keys for keys, names in _END_KEYS.items() if configs.either_is(names)), ())
    ids = [index for index in spec.single_template(tokenizer.post_processors) if index is not None]
    new_ids = {
        old: tokenizer.vocab[token.content]
        for key, old in zip(keys, ids[:1] + ids[-1:], strict=False)
        if (token := configs.named.get(key)) and token.content
    }
    stages = (
        spec.renumbered(stage, lambda old: new_ids.get(old, old))
        for stage in tokenizer.post_processors
    )
    return replace(tokenizer, post_processors=tuple(stages))
