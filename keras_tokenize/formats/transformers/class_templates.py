"""The special tokens that each `transformers` class puts around a text."""

from collections.abc import Callable, Mapping

from keras_tokenize import spec
from keras_tokenize.errors import Refusal
from keras_tokenize.formats.transformers.configs import Configs

# The template of one text and of a pair. A part is a text or a `<key>_token`, with its type id.
_BERT = "cls A sep", "cls A sep B:1 sep:1"
_FAIRSEQ = "bos A eos", "bos A eos eos B eos"
_TEMPLATES = {
    "Albert": _BERT,
    "Bert": _BERT,
    "Camembert": _FAIRSEQ,
    "DebertaV2": _BERT,
    "DPRQuestionEncoder": _BERT,
    "Pegasus": ("A eos", "A B eos"),
    "T5": ("A eos", "A eos B eos"),
    "XLMRoberta": _FAIRSEQ,
    "XLNet": ("A sep cls:2", "A sep B:1 sep:1 cls:2"),
}
# In the order of their tokens, which follow <|startoftranscript|>.
_WHISPER_LANGUAGES = (
    "english,chinese/mandarin,german,spanish/castilian,russian,korean,french,japanese,portuguese,"
    "turkish,polish,catalan/valencian,dutch/flemish,arabic,swedish,italian,indonesian,hindi,"
    "finnish,vietnamese,hebrew,ukrainian,greek,malay,czech,romanian/moldavian/moldovan,danish,"
    "hungarian,tamil,norwegian,thai,urdu,croatian,bulgarian,lithuanian,latin,maori,malayalam,welsh,"
    "slovak,telugu,persian,latvian,bengali,serbian,azerbaijani,slovenian,kannada,estonian,"
    "macedonian,breton,basque,icelandic,armenian,nepali,mongolian,bosnian,kazakh,albanian,swahili,"
    "galician,marathi,punjabi/panjabi,sinhala/sinhalese,khmer,shona,yoruba,somali,afrikaans,"
    "occitan,georgian,belarusian,tajik,sindhi,gujarati,amharic,yiddish,lao,uzbek,faroese,"
    "haitian creole/haitian,pashto/pushto,turkmen,nynorsk,maltese,sanskrit,"
    "luxembourgish/letzeburgesch,myanmar/burmese,tibetan,tagalog,malagasy,assamese,tatar,hawaiian,"
    "lingala,hausa,bashkir,javanese,sundanese,cantonese"
)
WHISPER_LANGUAGE_OFFSETS = {
    name: offset
    for offset, names in enumerate(_WHISPER_LANGUAGES.split(","), 1)
    for name in names.split("/")
}


def post_processor(name: str, configs: Configs, vocab: Mapping[str, int]) -> spec.PostProcessor:
    """The post-processor of the class called `name`."""
    settings = configs.settings

    def id_of(key: str) -> int:
        return int(key) if key.isdecimal() else vocab[configs.content(key)]

    sets_own_ends = "add_bos_token" in settings.values or "add_eos_token" in settings.values
    match name:
        case "Roberta" | "LayoutLMv3":
            trims = name == "LayoutLMv3" or settings.get("trim_offsets", bool, True)
            prefix_space = settings.get("add_prefix_space", bool, name == "LayoutLMv3")
            return spec.RobertaProcessing(id_of("cls"), id_of("sep"), trims, prefix_space)
        case "MPNet":
            return spec.RobertaProcessing(id_of("cls"), id_of("sep"), True, False)
        case "CLIP":
            return spec.RobertaProcessing(id_of("bos"), id_of("eos"), False, False)
        case "CodeGen" if not sets_own_ends:
            return spec.ByteLevel(add_prefix_space=True, trim_offsets=False)
        case "Whisper":
            prompt = " ".join(map(str, _whisper_prompt(configs, vocab)))
            return templates(f"{prompt} A eos", f"{prompt} A B:1 eos:1", id_of)
    if name in _TEMPLATES and not (name == "Albert" and sets_own_ends):
        return templates(*_TEMPLATES[name], id_of)
    bos, eos = (
        id_of(key) if configs.flag(f"add_{key}_token") and configs.token(key) else None
        for key in ("bos", "eos")
    )
    return between(bos, eos)


def between(start: int | None, end: int | None) -> spec.TemplateProcessing:
    """The template that puts these ids before and after each text."""
    single, second = (
        " ".join(f"{part}:{type_id}" for part in (start, text, end) if part is not None)
        for type_id, text in enumerate("AB")
    )
    return templates(single, f"{single} {second}", int)


def templates(single: str, pair: str, id_of: Callable[[str], int]) -> spec.TemplateProcessing:
    """Reads templates such as `"cls A sep B:1"`, where a number after a colon is a type id."""

    def parse(part: str) -> spec.TemplateSequence | spec.TemplateToken:
        key, _, type_id = part.partition(":")
        if key in ("A", "B"):
            return spec.TemplateSequence("A" if key == "A" else "B", int(type_id or 0))
        return spec.TemplateToken(id_of(key), int(type_id or 0))

    one, two = (tuple(map(parse, text.split())) for text in (single, pair))
    return spec.TemplateProcessing(one, two)


def _whisper_prompt(configs: Configs, vocab: Mapping[str, int]) -> list[int]:
    settings = configs.settings

    def id_of(word: str) -> int:
        if (token := f"<|{word}|>") not in vocab:
            raise Refusal("Whisper's token", token, "it is missing. Copy added_tokens.json too.")
        return vocab[token]

    prompt = [id_of("startoftranscript")]
    if language := settings.get("language", str, "").lower():
        if language in WHISPER_LANGUAGE_OFFSETS:
            prompt.append(prompt[0] + WHISPER_LANGUAGE_OFFSETS[language])
        elif len(language) <= 3 and f"<|{language}|>" in vocab:
            prompt.append(id_of(language))
        else:
            raise settings.refusal("language", 'it must be a name or a code, as "german" or "de".')
    if settings.has("task"):
        prompt.append(id_of(settings.choice("task", ("transcribe", "translate"))))
    if not settings.get("predict_timestamps", bool, False):
        prompt.append(id_of("notimestamps"))
    return prompt
