"""Folders without a `tokenizer.json`, where the pipeline is that of a `transformers` class."""

import fnmatch
from dataclasses import replace

from keras_tokenize import spec
from keras_tokenize.errors import naming
from keras_tokenize.formats import bare_files, vocabulary
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.folders import VOCABULARY_FILES, Folder
from keras_tokenize.formats.new_tokens import with_tokens_beside_model
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tokenizer_json.models import dump_model, parse_model
from keras_tokenize.formats.transformers import (
    python_classes,
    sentencepiece_classes,
    vocab_classes,
)
from keras_tokenize.formats.transformers.class_templates import post_processor
from keras_tokenize.formats.transformers.configs import Configs, Token, plain
from keras_tokenize.formats.transformers.configured_templates import (
    DEFAULT_LANGUAGES,
    language_template,
)
from keras_tokenize.formats.transformers.installed import (
    load_with_transformers,
)
from keras_tokenize.formats.transformers.options import TOKEN_KEYS
from keras_tokenize.formats.transformers.tokenizer_classes import SENTENCEPIECE, runs_in_python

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


def load_by_class(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """The tokenizer that `transformers.AutoTokenizer` builds from the folder."""
    name = configs.tokenizer_class.name if configs.tokenizer_class else ""
    if name in python_classes.CLASSES:
        return configs.finish(python_classes.read(name, folder, configs))
    readable = folder.names.difference(folder.ending_in(".tiktoken"))
    has_vocabulary = any(fnmatch.filter(readable, pattern) for pattern in VOCABULARY_FILES)
    if not has_vocabulary and not runs_in_python(configs.declared_class, configs.model_type):
        bare_files.refuse_folder(folder)
    if name not in (*_PIPELINES, SENTENCEPIECE):
        return _of_another_class(folder, configs)
    with naming(configs.path):
        if name == SENTENCEPIECE:
            return _sentencepiece_backend(folder, configs)
        bare = _PIPELINES[name](folder, configs)
    with naming(f"{bare.source} (with its configs)"):
        model = parse_model(Fields(dump_model(bare.model), "model"), bare.pre_tokenizers)
        added_tokens = vocabulary.with_ids(_added_tokens(configs, name), model)
        tokenizer = replace(bare, model=model, added_tokens=added_tokens)
    with naming(configs.path):
        template_of = language_template if name in DEFAULT_LANGUAGES else post_processor
        template = template_of(name, configs, tokenizer.vocab)
    return configs.finish(replace(tokenizer, post_processors=(template,)))


def _added_tokens(configs: Configs, class_name: str) -> list[spec.AddedToken]:
    """The stated added tokens, then the named special tokens, then the further ones."""
    stated = [token for _, token in sorted(configs.added.items())]
    if class_name == "Nllb" and not configs.extra:
        stated = _unlisted_languages(configs) + stated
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


def _unlisted_languages(configs: Configs) -> list[Token]:
    """NLLB's published models have these right after the pieces. Release 5 would add none."""
    languages = configs.languages()
    if any(token.content in languages for token in configs.added.values()):
        return []
    mask = configs.token("mask")
    return [*map(plain, languages), *([mask] if mask else [])]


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


def _of_another_class(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    if configs.declared_class or configs.model_type:
        return load_with_transformers(folder, configs)
    is_configured = configs.settings.values or configs.named or configs.added or configs.additional
    if is_configured or not (tokenizer := bare_files.load_alone(folder)):
        bare_files.refuse_folder(folder)
    return tokenizer
