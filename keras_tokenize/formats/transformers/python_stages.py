"""What the Python code of each class does, as stages."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming, shown
from keras_tokenize.formats import files, vocabulary
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.transformers.tokenizer_classes import language_sets
from keras_tokenize.spelling import BYTE_ALPHABET

_Tokens = Sequence[spec.AddedToken]

# Python's `str.split`, whose white space includes four ASCII separators.
_AT_WHITE_SPACE = spec.Split(spec.Pattern(r"[\s\x1c-\x1f]+", is_regex=True), "Removed")


class Stages(NamedTuple):
    """A class's pipeline, which waits for its added tokens.

    Attributes:
        with_tokens: Makes the spec from the added tokens, once those have ids.
        own_vocab: The tokens that the class counts when it numbers a new one.
        language_id: The token that names the text's language, if the template has one.
    """

    with_tokens: Callable[[_Tokens], spec.TokenizerSpec]
    own_vocab: Mapping[str, int]
    language_id: int = 0


class Contents:
    """Reads a class's files and settings. `paths` holds what to call each file in a refusal."""

    def __init__(self, origin: spec.PythonClass, source: str, paths: Mapping[str, str]) -> None:
        self.settings, self.is_target = Fields(dict(origin.settings)), origin.is_target
        self.source, self.paths, self._files = source, paths, origin.files

    def text(self, name: str) -> str:
        return files.decode(self._files[name], self.paths[name])

    def json(self, name: str) -> Any:
        return files.parse_json(self.text(name), self.paths[name])

    def vocab(self, name: str, entries: Any = None) -> dict[str, int]:
        """The ids in this file, or the `entries` that were taken from it."""
        with naming(self.paths[name]):
            return vocabulary.checked_vocab(
                self.json(name) if entries is None else entries, "vocab"
            )

    def model(self, name: str) -> spec.TokenizerSpec:
        return sentencepiece_spec(self._files[name], source=self.paths[name])

    def unknown(self, vocab: Mapping[str, int]) -> str:
        if (token := self.settings.get("unk_token", str)) not in vocab:
            raise self.settings.refusal(
                "unk_token", "the vocabulary lacks it. Name one that it has."
            )
        return token


def _beside(tokenizer: spec.TokenizerSpec, tokens: _Tokens) -> spec.TokenizerSpec:
    return replace(tokenizer, added_tokens=(*tokenizer.added_tokens, *tokens))


def _with_dictionary(
    bare: spec.TokenizerSpec, dictionary: spec.Dictionary, *decoders: spec.Decoder
) -> spec.TokenizerSpec:
    """A bare SentencePiece model, with the ids of `dictionary`."""
    with naming(bare.source):
        if not isinstance(bare.model, spec.BPE | spec.Unigram):
            raise Refusal("trainer_spec.model_type", "WORD", "use a unigram or BPE model here.")
        for token in bare.added_tokens:
            if token.content not in dictionary.vocab:
                reason = "vocab.json lacks it. Use the files of one and the same tokenizer."
                raise Refusal("a user-defined piece", token.content, reason)
    own = tuple(replace(t, id=dictionary.vocab[t.content]) for t in bare.added_tokens)
    steps = (*decoders, spec.STRIP_WHITE_SPACE)
    return replace(
        bare, dictionary=dictionary, added_tokens=own, decoders=steps, roles=spec.Roles()
    )


def _piece_decoder(
    bare: spec.TokenizerSpec, vocab: Mapping[str, int], after_special: str
) -> spec.PieceDecoder:
    (decoder,) = bare.decoders or ()
    assert isinstance(decoder, spec.SentencePieceDecoder)
    return spec.PieceDecoder(decoder, tuple(p or "" for p in bare.tokens), vocab, after_special)


def marian(contents: Contents) -> Stages:
    """Both sides decode alike: with two vocabularies, every id is read as the target's."""
    is_separate = contents.settings.get("separate_vocabs", bool, False)
    source_vocab = contents.vocab("vocab.json")
    target_vocab = contents.vocab("target_vocab.json") if is_separate else source_vocab
    source, target = contents.model("source.spm"), contents.model("target.spm")
    bare, vocab = (target, target_vocab) if contents.is_target else (source, source_vocab)
    tokenizer = _with_dictionary(
        bare,
        spec.Dictionary(vocab, vocab[contents.unknown(vocab)], has_language_codes=True),
        _piece_decoder(target if is_separate else source, target_vocab, after_special=" "),
        spec.Replace(spec.Pattern("▁"), " "),
    )
    return Stages(partial(_beside, tokenizer), source_vocab)


def m2m100(contents: Contents) -> Stages:
    """The tokens of the languages follow the vocabulary."""
    settings, own = contents.settings, contents.vocab("vocab.json")
    codes = language_sets()[settings.choice("language_codes", language_sets(), "m2m100")].split()
    languages = {f"__{code}__": len(own) + number for number, code in enumerate(codes)}
    key = "tgt_lang" if contents.is_target else "src_lang"
    if (code := settings.get(key, str, None if contents.is_target else "en")) not in codes:
        raise settings.refusal(key, 'set it to one of the model\'s languages, such as "en".')
    bare, vocab = contents.model("sentencepiece.bpe.model"), own | languages
    dictionary = spec.Dictionary(vocab, own[contents.unknown(own)])
    tokenizer = _with_dictionary(bare, dictionary, _piece_decoder(bare, vocab, after_special=""))
    return Stages(partial(_beside, tokenizer), own, languages[f"__{code}__"])


def esm(contents: Contents) -> Stages:
    """Every entry is matched wherever it stands. Any other run of characters is one unknown."""
    lines = (line.strip() for line in contents.text("vocab.txt").rstrip().splitlines())
    vocab = contents.vocab("vocab.txt", vocabulary.numbered(lines))
    with naming(contents.paths["vocab.txt"]):
        for token, index in vocab.items():
            if len(token.split()) > 1:
                reason = "ESM's tokens hold no white space. Put one token on each line."
                raise Refusal(f"line {index + 1}", token, reason)
    # Splitting finds single letters faster than the search for added tokens would.
    letters = "".join(rf"\x{{{ord(token):x}}}" for token in vocab if len(token) == 1)
    at_letters = spec.Split(spec.Pattern(f"[{letters}]", is_regex=True), "Isolated")
    tokenizer = spec.TokenizerSpec(
        spec.WordLevel(vocab, contents.unknown(vocab)),
        pre_tokenizers=(_AT_WHITE_SPACE, at_letters) if letters else (_AT_WHITE_SPACE,),
        source=contents.paths["vocab.txt"],
    )

    def with_tokens(added: _Tokens) -> spec.TokenizerSpec:
        longer = [spec.AddedToken(0, token, special=False) for token in vocab if len(token) > 1]
        return _beside(tokenizer, vocabulary.matched_in_python(added, longer, vocab, len(vocab)))

    return Stages(with_tokens, vocab)


def byt5(contents: Contents) -> Stages:
    """Three special tokens, and then the 256 bytes."""
    first = [contents.settings.get(f"{key}_token", str) for key in ("pad", "eos", "unk")]
    tokenizer = spec.TokenizerSpec(
        spec.BPE(vocabulary.numbered([*first, *BYTE_ALPHABET]), ()),
        pre_tokenizers=(spec.ByteLevel(use_regex=False),),
        decoders=(spec.Utf8Decoder(),),
        source=contents.source,
    )
    return Stages(partial(_beside, tokenizer), vocabulary.numbered([*first, *map(chr, range(256))]))


def wav2vec2(contents: Contents) -> Stages:
    """A token for each character. Longer entries are matched first, and strip white space."""
    settings, vocab = contents.settings, _alphabet_of_language(contents)
    delimiter = settings.get("word_delimiter_token", str)
    unknown = contents.unknown(vocab)
    # The class reads `do_lower_case` to mean that its users write in lower case and it does not.
    changes_case = settings.get("do_lower_case", bool, False)
    if changes_case and any("Σ" in token for token in vocab):
        reason = "the lower case of Σ depends on its neighbours. Set this to false."
        raise settings.refusal("do_lower_case", reason)
    frames = spec.FrameDecoder(
        settings.get("pad_token", str, None),
        delimiter,
        settings.get("replace_word_delimiter_char", str, " "),
        changes_case,
    )
    delimit = spec.Replace(spec.Pattern(" "), delimiter)
    longer = [
        spec.AddedToken(0, token, special=False, lstrip=True, rstrip=True)
        for token in vocab
        if len(token) > 1
    ]

    def with_tokens(added: _Tokens) -> spec.TokenizerSpec:
        letters = {token.content: token.id for token in added if len(token.content) == 1}
        # The delimiter is text like any letter, though the configs call it a special token.
        matched = [
            replace(token, special=token.special and token.content != delimiter)
            for token in added
            if token.content not in letters.keys() & {delimiter} or token.lstrip or token.rstrip
        ]
        return spec.TokenizerSpec(
            spec.BPE(vocab | letters, (), unknown),
            vocabulary.matched_in_python(matched, longer, vocab, len(vocab)),
            (spec.Uppercase(), delimit) if changes_case else (delimit,),
            decoders=(frames, spec.Fuse(), spec.STRIP_WHITE_SPACE),
            source=contents.paths["vocab.json"],
        )

    return Stages(with_tokens, vocab)


def _alphabet_of_language(contents: Contents) -> dict[str, int]:
    """A multilingual model's `vocab.json` holds a vocabulary for each language."""
    entries = contents.json("vocab.json")
    language = contents.settings.get("target_lang", str, None)
    is_nested = isinstance(entries, dict) and any(isinstance(v, dict) for v in entries.values())
    if is_nested and language not in entries:
        reason = f"set it to a language of vocab.json, such as {shown(next(iter(entries)))}."
        raise contents.settings.refusal("target_lang", reason)
    return contents.vocab("vocab.json", entries[language] if is_nested else entries)
