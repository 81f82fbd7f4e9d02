"""The classes that rebuild a SentencePiece `.model` from `tokenizers` stages, as data."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from keras_tokenize import spec
from keras_tokenize.formats.transformers.settings import NO_ACCENTS


class If(NamedTuple):
    """Stages that depend on a setting, which is `default` where the configs do not state it."""

    setting: str
    default: bool
    then: tuple[Any, ...]
    otherwise: tuple[Any, ...] = ()


class Charsmap(NamedTuple):
    """The model's own normalization rules followed by `then`, or `otherwise` if it has none."""

    then: tuple[spec.Normalizer, ...] = ()
    otherwise: tuple[spec.Normalizer, ...] = ()


@dataclass(frozen=True)
class ModelClass:
    """What a class makes of its `.model`.

    Attributes:
        file: What the class calls that file.
        layout: The vocabulary in the order of its ids. `3:` is the model's pieces from the fourth
            on. A word is a `<key>_token`, or one of the groups in `sentencepiece_classes`. Any
            other part is the token itself. A score follows an `=`, and is 0 without one.
        unk_id: For Unigram. `"model"` is the id that the model states, and `"named"` is that of
            `unk_token`, or else the model's if no id has moved.
        metaspace: The pre-tokenizer that comes last, and the decoder too.
        further: The groups of special tokens that the class adds, unless the configs list some.
        mask: The flags of a `mask_token` that the configs give none.
    """

    file: str
    layout: str = "0:"
    model: Literal["Unigram", "BPE", "BPE with bytes"] = "Unigram"
    unk_id: int | Literal["model", "named"] = "named"
    normalizers: tuple[Any, ...] = (Charsmap(),)
    pre_tokenizers: tuple[Any, ...] = (spec.WhitespaceSplit(),)
    metaspace: tuple[Any, ...] = (spec.Metaspace(),)
    decoders: tuple[spec.Decoder, ...] = ()
    further: str = "controls"
    mask: tuple[str, ...] = ()


def replacing(old: str, new: str, is_regex: bool = False) -> spec.Replace:
    return spec.Replace(spec.Pattern(old, is_regex), new)


def _prefix_space(otherwise: Literal["first", "never"]) -> tuple[If]:
    return (If("add_prefix_space", True, (spec.Metaspace(),), (spec.Metaspace("▁", otherwise),)),)


def _lowercase(default: bool) -> If:
    return If("do_lower_case", default, (spec.Lowercase(),))


FROM_BYTES = (replacing("▁", " "), spec.ByteFallback(), spec.Fuse())
_STRAIGHT_QUOTES = (replacing("``", '"'), replacing("''", '"'))
_STRIP_RIGHT = spec.Strip(strip_left=False, strip_right=True)
_ONE_SPACE = replacing(" {2,}", " ", is_regex=True)
_FAIRSEQ_FILE = "sentencepiece.bpe.model"

CLASSES = {
    "Albert": ModelClass(
        "spiece.model",
        unk_id=1,
        normalizers=(
            *_STRAIGHT_QUOTES,
            If("keep_accents", False, (), NO_ACCENTS),
            _lowercase(True),
            Charsmap(),
        ),
        metaspace=_prefix_space("never"),
    ),
    "Camembert": ModelClass(
        _FAIRSEQ_FILE,
        "<s>NOTUSED pad </s>NOTUSED unk <unk>NOTUSED=-100 1: mask",
        metaspace=_prefix_space("never"),
        mask=("lstrip",),
    ),
    "DebertaV2": ModelClass(
        "spm.model",
        normalizers=(
            _lowercase(False),
            Charsmap(
                (_STRIP_RIGHT, _ONE_SPACE),
                (replacing(r"\s{2,}|[\n\r\t]", " ", True), spec.UnicodeForm("NFC"), _STRIP_RIGHT),
            ),
        ),
        pre_tokenizers=(If("split_by_punct", False, (spec.Punctuation(),)),),
        metaspace=_prefix_space("first"),
    ),
    "Gemma": ModelClass(
        "tokenizer.model",
        model="BPE with bytes",
        normalizers=(replacing(" ", "▁"),),
        pre_tokenizers=(spec.Split(spec.Pattern(" "), "MergedWithPrevious"),),
        metaspace=(),
        decoders=FROM_BYTES,
        further="symbols",
    ),
    "MBart": ModelClass(
        _FAIRSEQ_FILE,
        "bos pad eos unk 3: languages mask",
        unk_id=3,
        normalizers=(Charsmap(), _STRIP_RIGHT, replacing(" {2,}", "▁", is_regex=True)),
        further="languages controls",
        mask=("lstrip",),
    ),
    "MBart50": ModelClass(
        _FAIRSEQ_FILE,
        "cls pad eos unk 3: languages mask",
        unk_id=3,
        normalizers=(Charsmap(), _STRIP_RIGHT, _ONE_SPACE),
        pre_tokenizers=(),
        further="controls languages",
        mask=("lstrip",),
    ),
    "Nllb": ModelClass(
        _FAIRSEQ_FILE,
        "bos pad eos unk 0:",
        model="BPE",
        normalizers=(Charsmap((_ONE_SPACE,)),),
        pre_tokenizers=(),
        further="symbols",
        mask=("lstrip", "normalized"),
    ),
    "Pegasus": ModelClass(
        "spiece.model",
        "pad eos masks reserved=-100 2:",
        normalizers=(Charsmap(otherwise=(replacing(r"\n", " ", is_regex=True),)), _ONE_SPACE),
        pre_tokenizers=(),
        further="masks reserved",
    ),
    "T5": ModelClass("spiece.model", "0: sentinels", unk_id=2, further="controls sentinels"),
    # fairseq puts four tokens where the model has three, which shifts every other id by one.
    "XLMRoberta": ModelClass(
        _FAIRSEQ_FILE, "bos pad eos unk 3: mask", unk_id=3, metaspace=_prefix_space("never")
    ),
    "XLNet": ModelClass(
        "spiece.model",
        unk_id="model",
        normalizers=(*_STRAIGHT_QUOTES, *NO_ACCENTS, _lowercase(False), Charsmap()),
        mask=("lstrip",),
    ),
}
