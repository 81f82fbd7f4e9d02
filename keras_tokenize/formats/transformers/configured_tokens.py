"""The tokens that a folder's configs add to its `tokenizer.json`, or make special."""

from dataclasses import replace

from keras_tokenize import spec
from keras_tokenize.formats import vocabulary
from keras_tokenize.formats.transformers.configs import Configs, Token, plain
from keras_tokenize.formats.transformers.options import TOKEN_KEYS

_MASK_TAKES_SPACE = "Barthez BigBird Blenderbot Camembert MBart MBart50 MPNet Nllb XLNet"
_NAMES_UNKNOWN = (
    "Bert CLIP CodeLlama DPRQuestionEncoder Funnel Gemma Herbert LayoutLMv2 MPNet Nllb OpenAIGPT "
    "Reformer SeamlessM4T Splinter"
)


def with_configured_tokens(tokenizer: spec.TokenizerSpec, configs: Configs) -> spec.TokenizerSpec:
    """A token that the vocabulary lacks takes the next id, in the order of `transformers`."""
    in_file = {token.content for token in tokenizer.added_tokens}
    listed = [token for _, token in sorted(configs.added.items())]
    has_decoder = "added_tokens_decoder" in configs.settings.values
    if not has_decoder:
        # The file's own entries overrule those of `added_tokens.json`.
        file_ids = {token.id for token in tokenizer.added_tokens}
        listed = [
            token
            for index, token in sorted(configs.added.items())
            if index not in file_ids and token.content not in in_file
        ]
    mask = configs.token("mask")
    if configs.both_are(_MASK_TAKES_SPACE) and mask and mask.content not in in_file:
        configs.restyle("mask", lstrip=True)
    specials = _named_tokens(configs) + _further_tokens(configs)
    known = {token.content for token in listed}
    unlisted = [
        token
        for token in specials
        if token.content not in known
        and (token.content not in in_file or (has_decoder and not token.is_plain))
    ]
    contents = {token.content for token in specials}
    tokens = [
        replace(token, special=True) if token.content in contents else token
        for token in (*tokenizer.added_tokens, *(t.added() for t in listed + unlisted))
    ]
    model = tokenizer.model
    unknown = configs.named.get("unk") if configs.either_is(_NAMES_UNKNOWN) else None
    if unknown and unknown.content in model.vocab and not isinstance(model, spec.Unigram):
        model = replace(model, unk_token=unknown.content)
    if configs.either_is("DebertaV2 XLNet") and isinstance(model, spec.Unigram):
        model = replace(model, unk_id=configs.settings.id("unk_id", model.unk_id))
    return replace(tokenizer, model=model, added_tokens=vocabulary.with_ids(tokens, model))


def _named_tokens(configs: Configs) -> list[Token]:
    """Each `<key>_token` that the configs state, or that is the default of both releases."""
    shared = configs.shared_defaults
    keys = dict.fromkeys([*TOKEN_KEYS, *configs.named, *shared])
    return [
        t for key in keys if (key in configs.named or key in shared) and (t := configs.token(key))
    ]


def _further_tokens(configs: Configs) -> list[Token]:
    stated = [*(configs.extra or ()), *configs.additional]
    contents = {token.content for token in stated}
    own: list[str] = []
    if configs.both_are("MBart MBart50") or (configs.both_are("Nllb") and not stated):
        own = configs.languages()
    elif configs.both_are("T5") and not any("<extra_id_" in content for content in contents):
        own = configs.sentinels()
    elif configs.both_are("XGLM"):
        own = [f"<madeupword{number}>" for number in range(7)]
    elif configs.both_are("Pegasus"):
        masks = [configs.settings.get("mask_token_sent", str, "<mask_1>")]
        own = masks + configs.reserved()
    elif configs.both_are("Camembert") and not stated:
        own = ["<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"]
    elif configs.both_are("XLNet") and not stated:
        own = ["<eop>", "<eod>"]
    unstated = [plain(content) for content in own if content not in contents]
    return unstated + stated if configs.both_are("MBart") else stated + unstated
