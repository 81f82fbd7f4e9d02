"""The classes that `transformers` runs in Python, and that no `tokenizer.json` can describe.

A spec of such a class keeps its files and settings in `python_class`. It is stored and saved as
those, and `build` makes the stages from them again.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import files, vocabulary
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.transformers import python_stages
from keras_tokenize.formats.transformers.class_templates import templates
from keras_tokenize.formats.transformers.configs import Configs, Token, plain
from keras_tokenize.formats.transformers.decoding import with_final_steps
from keras_tokenize.formats.transformers.options import TOKEN_KEYS
from keras_tokenize.formats.transformers.python_stages import Contents, Stages


class _Class(NamedTuple):
    """`settings` are the keys of the config that `stages` reads, beside the `<key>_token`s.

    In `single` and `pair`, a part is a text or the key of a token, with its type id.
    """

    stages: Callable[[Contents], Stages]
    files: tuple[str, ...]
    single: str
    pair: str
    settings: tuple[str, ...] = ()


CLASSES = {
    "ByT5": _Class(python_stages.byt5, (), "A eos", "A eos B eos"),
    "Esm": _Class(python_stages.esm, ("vocab.txt",), "cls A eos", "cls A eos B:1 eos:1"),
    "M2M100": _Class(
        python_stages.m2m100,
        ("vocab.json", "sentencepiece.bpe.model"),
        "language A eos",
        "language A B eos",
        ("src_lang", "tgt_lang", "language_codes", "num_madeup_words"),
    ),
    "Marian": _Class(
        python_stages.marian,
        ("vocab.json", "source.spm", "target.spm"),
        "A eos",
        "A B eos",
        ("separate_vocabs", "source_lang", "target_lang"),
    ),
    "Wav2Vec2CTC": _Class(
        python_stages.wav2vec2,
        ("vocab.json",),
        "A",
        "A B:1",
        ("do_lower_case", "replace_word_delimiter_char", "target_lang"),
    ),
}


def _file_names(name: str, settings: Mapping[str, Any]) -> tuple[str, ...]:
    return CLASSES[name].files + ("target_vocab.json",) * bool(settings.get("separate_vocabs"))


def read(name: str, folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    """The tokenizer of the class called `name`, but for its roles and options."""
    with naming(configs.path):
        stated = configs.settings
        for key in ("sp_model_kwargs", "split_special_tokens"):
            if stated.values.get(key):
                raise stated.refusal(key, "this class cannot be run with it. Remove it.")
        named = _named_tokens(name, configs)
        settings = {key: stated.values[key] for key in CLASSES[name].settings if stated.has(key)}
        settings |= {f"{key}_token": token and token.content for key, token in named.items()}
        settings["clean_up_tokenization_spaces"] = bool(
            configs.flag("clean_up_tokenization_spaces")
        )
        paths = {file: folder.require(file) for file in _file_names(name, settings)}
        data = {file: _clean_contents(path) for file, path in paths.items()}
        origin = spec.PythonClass(name, data, settings, is_target=configs.is_target)
        stages = CLASSES[name].stages(Contents(origin, folder.location, paths))

        specials = [*filter(None, named.values()), *_further_tokens(name, configs)]
        contents = {token.content for token in specials}
        listed = [
            replace(token.added(), id=index, special=token.content in contents)
            for index, token in sorted(configs.added.items())
        ]
        known = {token.content for token in listed}
        unlisted = [replace(t.added(), special=True) for t in specials if t.content not in known]
        return _finished(stages, _with_added(origin, stages, listed, unlisted))


def _clean_contents(path: str) -> bytes:
    """A saved folder gets these bytes, where a byte order mark or blank lines would be data."""
    data = files.read_bytes(path)
    return files.decode(data, path).rstrip().encode() if path.endswith((".json", ".txt")) else data


def _named_tokens(name: str, configs: Configs) -> dict[str, Token | None]:
    assert configs.tokenizer_class is not None
    if name == "ByT5":
        for key in ("pad", "eos", "unk"):
            configs.restyle(key, lstrip=True, rstrip=True)
    keys = [*configs.named, *configs.tokenizer_class.tokens]
    in_order = dict.fromkeys([*(key for key in TOKEN_KEYS if key in keys), *keys])
    return {key: configs.token(key) for key in in_order}


def _further_tokens(name: str, configs: Configs) -> list[Token]:
    stated = [*(configs.extra or ()), *configs.additional]
    if name == "ByT5" and not stated:
        return [plain(f"<extra_id_{number}>") for number in range(configs.count("extra_ids", 125))]
    return stated


def build(
    origin: spec.PythonClass, source: str, new_tokens: Sequence[spec.AddedToken] = ()
) -> spec.TokenizerSpec:
    """What `read` gave, with `new_tokens` added. `source` is what a refusal names."""
    with naming(source):
        paths = dict.fromkeys(_file_names(origin.name, origin.settings), source)
        if absent := sorted(paths.keys() - origin.files.keys()):
            raise Refusal("a missing file", absent[0], "the class needs it. Save the model again.")
        stages = CLASSES[origin.name].stages(Contents(origin, source, paths))
        for token in new_tokens if origin.name == "Wav2Vec2CTC" else ():
            # Adding it again would change how it strips spaces, until the next load undoes that.
            if len(token.content) > 1 and token.content in stages.own_vocab:
                raise Refusal("a new token", token.content, "it is matched already. Leave it out.")
        return _finished(stages, _with_added(origin, stages, origin.added_tokens, new_tokens))


def rebuilt(
    tokenizer: spec.TokenizerSpec,
    origin: spec.PythonClass,
    new_tokens: Sequence[spec.AddedToken] = (),
) -> spec.TokenizerSpec:
    """`tokenizer`, with the stages of a changed `origin`."""
    changed = build(origin, tokenizer.source, new_tokens)
    return replace(changed, roles=tokenizer.roles, options=tokenizer.options)


def _with_added(
    origin: spec.PythonClass,
    stages: Stages,
    numbered: Sequence[spec.AddedToken],
    new_tokens: Sequence[spec.AddedToken],
) -> spec.PythonClass:
    size = len(stages.own_vocab.keys() | {token.content for token in numbered})
    added = vocabulary.matched_in_python(numbered, new_tokens, stages.own_vocab, size)
    return replace(origin, added_tokens=added)


def _finished(stages: Stages, origin: spec.PythonClass) -> spec.TokenizerSpec:
    tokenizer = replace(stages.with_tokens(origin.added_tokens), python_class=origin)
    settings, described = Fields(dict(origin.settings)), CLASSES[origin.name]

    def id_of(key: str) -> int:
        if key == "language":
            return stages.language_id
        if (token := settings.get(f"{key}_token", str, None)) not in tokenizer.vocab:
            raise settings.refusal(f"{key}_token", "this tokenizer needs one. Name it.")
        return tokenizer.vocab[token]

    template = templates(described.single, described.pair, id_of)
    tokenizer = replace(
        tokenizer, post_processors=(replace(template, ends_once=origin.name == "ByT5"),)
    )
    cleans_up = settings.get("clean_up_tokenization_spaces", bool, False)
    return with_final_steps(tokenizer, is_clip=False, cleans_up=cleans_up)
