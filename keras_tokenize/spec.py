"""The immutable description of a tokenizer.

Classes and fields are named as in `tokenizer.json`. A `Sequence` of stages is a tuple here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

Side = Literal["left", "right"]
Behavior = Literal["Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"]


@dataclass(frozen=True)
class AddedToken:
    id: int
    content: str
    special: bool = True
    normalized: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False


@dataclass(frozen=True)
class Pattern:
    """A literal string, or a regular expression in Oniguruma's syntax."""

    text: str
    is_regex: bool = False


# Normalizers


@dataclass(frozen=True)
class UnicodeForm:
    form: Literal["NFC", "NFD", "NFKC", "NFKD"]


@dataclass(frozen=True)
class Lowercase:
    pass


@dataclass(frozen=True)
class Uppercase:
    """Python's `str.upper`."""


@dataclass(frozen=True)
class StripAccents:
    pass


@dataclass(frozen=True)
class Strip:
    strip_left: bool
    strip_right: bool


@dataclass(frozen=True)
class Replace:
    """A normalizer, and a decoder too."""

    pattern: Pattern
    content: str


@dataclass(frozen=True)
class Prepend:
    prepend: str


@dataclass(frozen=True)
class BertNormalizer:
    clean_text: bool = True
    handle_chinese_chars: bool = True
    strip_accents: bool | None = None
    lowercase: bool = True


@dataclass(frozen=True)
class Nmt:
    pass


@dataclass(frozen=True)
class ByteLevelNormalizer:
    pass


@dataclass(frozen=True)
class Precompiled:
    precompiled_charsmap: bytes = field(repr=False)


@dataclass(frozen=True)
class SentencePieceNormalizer:
    """All that `sentencepiece` does to a text before its model sees it.

    It takes the raw text: it replaces invalid UTF-8 itself, because the charsmap may rewrite a
    genuine U+FFFD but never a substituted one. With `escape_whitespaces` it leaves a plain space
    for each `▁`, so the vocabulary needs `Spelling(space="▁")`.

    The contents of `normalized` added tokens are pieces, and so are normalized already: they are
    spelled like the rest of the vocabulary, and never pass through this stage.
    """

    precompiled_charsmap: bytes = field(default=b"", repr=False)
    user_defined_symbols: tuple[str, ...] = field(default=(), repr=False)
    add_dummy_prefix: bool = True
    remove_extra_whitespaces: bool = True
    escape_whitespaces: bool = True
    treat_whitespace_as_suffix: bool = False


Normalizer = (
    UnicodeForm
    | Lowercase
    | Uppercase
    | StripAccents
    | Strip
    | Replace
    | Prepend
    | BertNormalizer
    | Nmt
    | ByteLevelNormalizer
    | Precompiled
    | SentencePieceNormalizer
)


# Pre-tokenizers


@dataclass(frozen=True)
class ByteLevel:
    """A pre-tokenizer, and a post-processor and a decoder too."""

    add_prefix_space: bool = False
    trim_offsets: bool = False
    use_regex: bool = True


@dataclass(frozen=True)
class Metaspace:
    """A pre-tokenizer, and a decoder too."""

    replacement: str = "▁"
    prepend_scheme: Literal["always", "first", "never"] = "always"
    split: bool = True


@dataclass(frozen=True)
class BertPreTokenizer:
    pass


@dataclass(frozen=True)
class Whitespace:
    pass


@dataclass(frozen=True)
class WhitespaceSplit:
    pass


@dataclass(frozen=True)
class Digits:
    individual_digits: bool = False


@dataclass(frozen=True)
class Punctuation:
    behavior: Behavior = "Isolated"


@dataclass(frozen=True)
class CharDelimiterSplit:
    delimiter: str


@dataclass(frozen=True)
class UnicodeScripts:
    pass


@dataclass(frozen=True)
class FixedLength:
    length: int = 5


@dataclass(frozen=True)
class Split:
    pattern: Pattern
    behavior: Behavior
    invert: bool = False


PreTokenizer = (
    ByteLevel
    | Metaspace
    | BertPreTokenizer
    | Whitespace
    | WhitespaceSplit
    | Digits
    | Punctuation
    | CharDelimiterSplit
    | UnicodeScripts
    | FixedLength
    | Split
)


# Models


@dataclass(frozen=True)
class BPE:
    vocab: Mapping[str, int] = field(repr=False)
    merges: tuple[tuple[str, str], ...] = field(repr=False)
    unk_token: str | None = None
    continuing_subword_prefix: str = ""
    end_of_word_suffix: str = ""
    fuse_unk: bool = False
    byte_fallback: bool = False
    ignore_merges: bool = False
    # One per merge, where SentencePiece's scores tie. By default a merge's rank is its position.
    ranks: tuple[int, ...] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class WordPiece:
    vocab: Mapping[str, int] = field(repr=False)
    unk_token: str = "[UNK]"
    continuing_subword_prefix: str = "##"
    max_input_chars_per_word: int = 100


@dataclass(frozen=True)
class WordLevel:
    vocab: Mapping[str, int] = field(repr=False)
    unk_token: str = "<unk>"


@dataclass(frozen=True)
class Unigram:
    """With `float32_sums`, a whole text has one running score, as in `sentencepiece`.

    No pre-tokenizer may then remove text.
    """

    pieces: tuple[str, ...] = field(repr=False)
    scores: tuple[float, ...] = field(repr=False)
    unk_id: int | None = None
    byte_fallback: bool = False
    float32_sums: bool = False

    @cached_property
    def vocab(self) -> Mapping[str, int]:
        return {piece: index for index, piece in enumerate(self.pieces)}


@dataclass(frozen=True)
class SentencePieceWords:
    """The word model of `sentencepiece`, which splits at `▁` by itself. Only a `.model` has it."""

    vocab: Mapping[str, int] = field(repr=False)
    unk_token: str = "<unk>"
    byte_fallback: bool = False


Model = BPE | WordPiece | WordLevel | Unigram | SentencePieceWords


@dataclass(frozen=True)
class Dictionary:
    """Other ids for the pieces of a SentencePiece model. Only the model itself keeps its own.

    Attributes:
        unk_id: The id of a piece that `vocab` lacks.
        has_language_codes: Whether a text that opens with `>>` is one token up to the first `<<`.
        hidden_ids: Ids that no text may give. It gives `unk_id` in their place.
    """

    vocab: Mapping[str, int] = field(repr=False)
    unk_id: int
    has_language_codes: bool = False
    hidden_ids: frozenset[int] = frozenset()


# Post-processors


@dataclass(frozen=True)
class TemplateSequence:
    id: Literal["A", "B"]
    type_id: int = 0


@dataclass(frozen=True)
class TemplateToken:
    id: int
    type_id: int = 0


@dataclass(frozen=True)
class TemplateProcessing:
    """With `ends_once`, a text that ends in the template's last token does not get a second."""

    single: tuple[TemplateSequence | TemplateToken, ...]
    pair: tuple[TemplateSequence | TemplateToken, ...]
    ends_once: bool = False


@dataclass(frozen=True)
class BertProcessing:
    cls_id: int
    sep_id: int


@dataclass(frozen=True)
class RobertaProcessing:
    cls_id: int
    sep_id: int
    trim_offsets: bool = True
    add_prefix_space: bool = True


PostProcessor = TemplateProcessing | BertProcessing | RobertaProcessing | ByteLevel


def renumbered(stage: PostProcessor, new_id: Callable[[int], int]) -> PostProcessor:
    """`stage` with `new_id(id)` in place of each token that it adds."""

    def template(parts: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(
            replace(part, id=new_id(part.id)) if isinstance(part, TemplateToken) else part
            for part in parts
        )

    if isinstance(stage, TemplateProcessing):
        return TemplateProcessing(template(stage.single), template(stage.pair))
    if isinstance(stage, BertProcessing | RobertaProcessing):
        return replace(stage, cls_id=new_id(stage.cls_id), sep_id=new_id(stage.sep_id))
    return stage


def single_template(stages: Sequence[PostProcessor]) -> list[int | None]:
    """The ids that `stages` put around one text, with `None` in the text's place."""
    for stage in stages:
        if isinstance(stage, TemplateProcessing):
            return [part.id if isinstance(part, TemplateToken) else None for part in stage.single]
        if isinstance(stage, BertProcessing | RobertaProcessing):
            return [stage.cls_id, None, stage.sep_id]
    return [None]


# Decoders


@dataclass(frozen=True)
class WordPieceDecoder:
    prefix: str = "##"
    cleanup: bool = True


@dataclass(frozen=True)
class BPEDecoder:
    suffix: str = "</w>"


@dataclass(frozen=True)
class ByteFallback:
    pass


@dataclass(frozen=True)
class Fuse:
    pass


@dataclass(frozen=True)
class StripDecoder:
    content: str
    start: int
    stop: int


@dataclass(frozen=True)
class SentencePieceDecoder:
    """All of `sentencepiece`'s decoding. Only a whole text is rewritten after it.

    `leading_spaces` says which pieces lose a leading `▁` while the text is still empty.
    """

    unk_id: int
    unk_surface: str = " ⁇ "
    control_ids: tuple[int, ...] = ()
    byte_fallback: bool = False
    leading_spaces: Literal["none", "first", "all"] = "all"


@dataclass(frozen=True)
class PieceDecoder:
    """Looks ids up in `vocab`, and has `sentencepiece` join the pieces between special tokens.

    `model` and `pieces` describe the model that does so. It leaves other tokens as they are.
    """

    model: SentencePieceDecoder
    pieces: tuple[str, ...] = field(repr=False)
    vocab: Mapping[str, int] = field(repr=False)
    after_special: str = ""


@dataclass(frozen=True)
class Utf8Decoder:
    """Joins bytes and added tokens, and drops what is not UTF-8. It can only be the first step."""


@dataclass(frozen=True)
class CTC:
    """Keeps one of each run of equal tokens, and removes `pad_token`. It must be the first step."""

    pad_token: str = "<pad>"
    word_delimiter_token: str = "|"
    cleanup: bool = True


@dataclass(frozen=True)
class FrameDecoder:
    """CTC as the class of wav2vec2 has it, which rewrites only whole tokens."""

    blank: str | None
    word_delimiter: str
    space: str
    lowercase: bool


Decoder = (
    ByteLevel
    | Metaspace
    | Replace
    | WordPieceDecoder
    | BPEDecoder
    | ByteFallback
    | Fuse
    | StripDecoder
    | SentencePieceDecoder
    | PieceDecoder
    | Utf8Decoder
    | CTC
    | FrameDecoder
)
# Python's `str.strip`, whose white space includes four ASCII separators.
STRIP_WHITE_SPACE = Replace(Pattern(r"\A[\s\x1c-\x1f]+|[\s\x1c-\x1f]+\z", is_regex=True), "")


@dataclass(frozen=True)
class Roles:
    """The ids of the tokens that have a job, and the side that padding goes on."""

    pad: int | None = None
    start: int | None = None
    end: int | None = None
    mask: int | None = None
    unk: int | None = None
    padding_side: Side = "right"


@dataclass(frozen=True)
class Options:
    """What a source says beside its stages.

    Attributes:
        truncation_side: Which end of a long text is cut off.
        split_special_tokens: Whether special added tokens are left in the text, as ordinary text.
        model_max_length: The most tokens that the model takes, if that is known.
        carried: Settings that are only kept for `save_pretrained`, such as the chat template.
        new_tokens: What the layer's keywords added, so that `verify` can add the same.
        is_target: Whether this is the target side of a translation tokenizer.
    """

    truncation_side: Side = "right"
    split_special_tokens: bool = False
    model_max_length: int | None = None
    carried: Mapping[str, Any] = field(default_factory=dict, repr=False)
    new_tokens: tuple[AddedToken, ...] = field(default=(), repr=False, compare=False)
    is_target: bool = field(default=False, compare=False)


@dataclass(frozen=True)
class PythonClass:
    """A class that `transformers` runs in Python, with all that its stages are built from."""

    name: str
    files: Mapping[str, bytes] = field(repr=False)
    settings: Mapping[str, Any]
    added_tokens: tuple[AddedToken, ...] = field(default=(), repr=False)
    is_target: bool = False


@dataclass(frozen=True)
class TokenizerSpec:
    model: Model
    added_tokens: tuple[AddedToken, ...] = ()
    normalizers: tuple[Normalizer, ...] = ()
    pre_tokenizers: tuple[PreTokenizer, ...] = ()
    post_processors: tuple[PostProcessor, ...] = ()
    # With `None`, tokens are joined by spaces; with no steps, by nothing.
    decoders: tuple[Decoder, ...] | None = None
    roles: Roles = Roles()
    options: Options = field(default_factory=Options)
    # Ids in the model's vocabulary that no text spells, such as SentencePiece's control pieces.
    reserved_ids: frozenset[int] = frozenset()
    # The `.model` file that this was read from, if `sentencepiece` is the reference.
    sentencepiece_proto: bytes | None = field(default=None, repr=False)
    # Renumbers what the model gives. `reserved_ids` stay the model's, and all other ids are these.
    dictionary: Dictionary | None = None
    python_class: PythonClass | None = None
    # The file to name in a refusal. It is never stored and never opened.
    source: str = field(default="tokenizer", compare=False)

    @property
    def is_byte_level(self) -> bool:
        return any(isinstance(stage, ByteLevel) for stage in self.pre_tokenizers)

    @property
    def matches_in_python(self) -> bool:
        """Whether the reference finds added tokens with Python code, and not with `tokenizers`."""
        return self.sentencepiece_proto is not None or self.python_class is not None

    @cached_property
    def vocab(self) -> Mapping[str, int]:
        """Every token's id, added tokens included."""
        own = (self.dictionary or self.model).vocab
        return {**own, **{token.content: token.id for token in self.added_tokens}}

    @property
    def aliases(self) -> tuple[AddedToken, ...]:
        """The added tokens that share the id of a later one, as tiktoken allows."""
        return tuple(token for token in self.added_tokens if self.tokens[token.id] != token.content)

    @cached_property
    def special_ids(self) -> frozenset[int]:
        """The control ids: special added tokens, and every token that has a role."""
        roles = self.roles
        with_roles = {roles.pad, roles.start, roles.end, roles.mask, roles.unk}
        added = {token.id for token in self.added_tokens if token.special}
        controls = {
            index
            for step in self.decoders or ()
            if isinstance(step, SentencePieceDecoder)
            for index in step.control_ids
        }
        return frozenset(index for index in added | with_roles | controls if index is not None)

    @cached_property
    def tokens(self) -> tuple[str | None, ...]:
        """Every id's token, and `None` for an id that the vocabulary skips."""
        model = self.dictionary or self.model
        by_id = (
            dict(enumerate(model.pieces))
            if isinstance(model, Unigram)
            else {index: token for token, index in model.vocab.items()}
        )
        by_id.update((token.id, token.content) for token in self.added_tokens)
        return tuple(map(by_id.get, range(max(by_id, default=-1) + 1)))
