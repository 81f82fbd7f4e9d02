"""Folders without a `tokenizer.json`, where the pipeline is that of a `transformers` class."""

from dataclasses import replace

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import vocabulary
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.new_tokens import with_tokens_beside_model
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tokenizer_json.models import dump_model, parse_model
from keras_tokenize.formats.transformers import (
    class_templates,
    python_classes,
    sentencepiece_classes,
    vocab_classes,
)
from keras_tokenize.formats.transformers.configs import Configs, Token, plain
from keras_tokenize.formats.transformers.options import TOKEN_KEYS
from keras_tokenize.formats.transformers.tokenizer_classes import SENTENCEPIECE
from keras_tokenize.formats.vocab_files import byte_pair_spec

# Whether each `special_tokens_pattern` adds the start and the end token.
SENTENCEPIECE_PATTERNS = {
    "none": (False, False),
    "bos": (True, False),
    "eos": (False, True),
    "bos_eos": (True, True),
}
# Holds the tokens that a saved config names only because its template needs them.
UNMATCHED_KEY = "keras_tokenize_unmatched"
_PIPELINES = vocab_classes.PIPELINES | sentencepiece_classes.PIPELINES
_CONVERT = (
    "Run `AutoTokenizer.from_pretrained(folder).save_pretrained(folder)` to get a tokenizer.json, "
    "or pass the files to BytePairTokenizer, WordPieceTokenizer or SentencePieceTokenizer."
)


def load_by_class(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """The tokenizer that `transformers.AutoTokenizer` builds from the folder."""
    name = configs.tokenizer_class.name if configs.tokenizer_class else ""
    if name in python_classes.CLASSES:
        return configs.finish(python_classes.read(name, folder, configs))
    if name not in (*_PIPELINES, SENTENCEPIECE):
        return _without_class(folder, configs)
    with naming(configs.path):
        if name == SENTENCEPIECE:
            return _sentencepiece_backend(folder, configs)
        bare = _PIPELINES[name](folder, configs)
    with naming(f"{bare.source} (with its configs)"):
        model = parse_model(Fields(dump_model(bare.model), "model"), bare.pre_tokenizers)
        added_tokens = vocabulary.with_ids(_added_tokens(configs, name), model)
        tokenizer = replace(bare, model=model, added_tokens=added_tokens)
    with naming(configs.path):
        post_processor = class_templates.post_processor(name, configs, tokenizer.vocab)
    return configs.finish(replace(tokenizer, post_processors=(post_processor,)))


def _added_tokens(configs: Configs, class_name: str) -> list[spec.AddedToken]:
    """The stated added tokens, then the named special tokens, then the further ones."""
    stated = [token for _, token in sorted(configs.added.items())]
    named = [t for key in dict.fromkeys([*TOKEN_KEYS, *configs.named]) if (t := configs.token(key))]
    further = configs.additional if configs.extra is None else configs.extra
    stated_contents, named_contents = {t.content for t in stated}, {t.content for t in named}
    unstated = dict.fromkeys(t for t in named + further if t.content not in stated_contents)
    tokens: list[Token] = [
        replace(token, special=True) if token.content in named_contents else token
        for token in [*stated, *unstated]
    ]
    if class_name == "Qwen2":
        tokens += [plain(token.content) for token in named + further]
    return [token.added() for token in tokens]


def _sentencepiece_backend(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """This class, which `save_pretrained` writes, is `sentencepiece` between added tokens."""
    settings = configs.settings
    if not settings.get("legacy", bool, True):
        raise settings.refusal("legacy", "it must be true. Or pass the `.model` file itself.")
    for key in ("sp_model_kwargs", "clean_up_tokenization_spaces"):
        if settings.values.get(key):
            raise settings.refusal(key, "a `.model` cannot be run with it. Remove it.")
    pattern = settings.choice("special_tokens_pattern", SENTENCEPIECE_PATTERNS, "none")
    path = folder.require("tokenizer.model")
    tokenizer = sentencepiece_spec(path, *SENTENCEPIECE_PATTERNS[pattern])
    if not configs.flag("split_special_tokens"):
        unmatched = settings.get(UNMATCHED_KEY, list, [])
        added = [t for t in _added_tokens(configs, SENTENCEPIECE) if t.content not in unmatched]
        tokenizer = with_tokens_beside_model(tokenizer, added)
    tokenizer = configs.finish(tokenizer)
    # Here that setting only keeps `transformers` from cutting the text before `sentencepiece` does.
    return replace(tokenizer, options=replace(tokenizer.options, split_special_tokens=False))


def _without_class(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """Files that come with no config mean what they mean alone, where that is unambiguous."""
    models = folder.sentencepiece_models()
    if not models:
        folder.require("vocab.json", "vocab.txt")
    if not (configs.declared_class or configs.model_type or configs.settings.values):
        has_tokens = configs.named or configs.added or configs.additional
        if len(models) == 1 and not has_tokens:
            return sentencepiece_spec(folder.path(models[0]))
        if folder.names >= {"vocab.json", "merges.txt"} and not has_tokens:
            tokenizer = byte_pair_spec(folder.path("vocab.json"), folder.path("merges.txt"))
            if {"Ġ", "Ċ"} <= tokenizer.vocab.keys() and "a</w>" not in tokenizer.vocab:
                return tokenizer
    with naming(configs.class_path):
        raise Refusal(
            *configs.class_field,
            f"there is no tokenizer.json, and this does not tell the pipeline. {_CONVERT}",
        )
