"""The pipelines of the classes that read `vocab.json` and `merges.txt`, or `vocab.txt`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from keras_tokenize import spec
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.transformers.configs import Configs
from keras_tokenize.formats.vocab_files import read_byte_pair, read_word_pieces

Pipelines = dict[str, Callable[[Folder, Configs], spec.TokenizerSpec]]

_CLIP_PATTERN = (
    r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
)
QWEN_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_NFC = spec.UnicodeForm("NFC")


def _gpt2(folder: Folder, configs: Configs, prefix_space: bool = False) -> spec.TokenizerSpec:
    vocab, merges = folder.require("vocab.json"), folder.require("merges.txt")
    prefix_space = configs.settings.get("add_prefix_space", bool, prefix_space)
    return spec.TokenizerSpec(
        read_byte_pair(vocab, merges),
        pre_tokenizers=(spec.ByteLevel(prefix_space, trim_offsets=True),),
        decoders=(spec.ByteLevel(add_prefix_space=True, trim_offsets=True),),
        source=vocab,
    )


def _gpt_neox(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    prefix_space = configs.settings.get("add_prefix_space", bool, False)
    byte_level = spec.ByteLevel(prefix_space, configs.settings.get("trim_offsets", bool, True))
    return replace(_gpt2(folder, configs), normalizers=(_NFC,), pre_tokenizers=(byte_level,))


def _qwen(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    prefix_space = configs.settings.get("add_prefix_space", bool, False)
    split = spec.Split(spec.Pattern(QWEN_PATTERN, is_regex=True), "Isolated")
    byte_level = spec.ByteLevel(prefix_space, trim_offsets=True, use_regex=False)
    return replace(_gpt2(folder, configs), normalizers=(_NFC,), pre_tokenizers=(split, byte_level))


def _clip(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    base = _gpt2(folder, configs)
    assert isinstance(base.model, spec.BPE)
    one_space = spec.Replace(spec.Pattern(r"\s+", is_regex=True), " ")
    split = spec.Split(spec.Pattern(_CLIP_PATTERN, is_regex=True), "Removed", invert=True)
    return replace(
        base,
        model=replace(base.model, unk_token=configs.content("unk"), end_of_word_suffix="</w>"),
        normalizers=(_NFC, one_space, spec.Lowercase()),
        pre_tokenizers=(split, spec.ByteLevel(trim_offsets=True)),
    )


def _gpt1(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    vocab, merges = folder.require("vocab.json"), folder.require("merges.txt")
    model = read_byte_pair(vocab, merges)
    return spec.TokenizerSpec(
        replace(model, unk_token=configs.content("unk"), end_of_word_suffix="</w>"),
        normalizers=(spec.BertNormalizer(),),
        pre_tokenizers=(spec.BertPreTokenizer(),),
        decoders=(spec.BPEDecoder(),),
        source=vocab,
    )


def _bert(folder: Folder, configs: Configs, always_lowercase: bool = False) -> spec.TokenizerSpec:
    path, settings = folder.require("vocab.txt"), configs.settings
    normalizer = spec.BertNormalizer(
        handle_chinese_chars=settings.get("tokenize_chinese_chars", bool, True),
        strip_accents=settings.get("strip_accents", bool, None),
        lowercase=always_lowercase or settings.get("do_lower_case", bool, True),
    )
    return spec.TokenizerSpec(
        spec.WordPiece(read_word_pieces(path), configs.content("unk")),
        normalizers=(normalizer,),
        pre_tokenizers=(spec.BertPreTokenizer(),),
        decoders=(spec.WordPieceDecoder(),),
        source=path,
    )


def _mpnet(folder: Folder, configs: Configs) -> spec.TokenizerSpec:
    configs.restyle("mask", lstrip=True)
    return _bert(folder, configs)


PIPELINES: Pipelines = {
    **dict.fromkeys(("CodeGen", "GPT2", "Roberta", "Whisper"), _gpt2),
    "Bert": _bert,
    "CLIP": _clip,
    "DPRQuestionEncoder": partial(_bert, always_lowercase=True),
    "GPTNeoX": _gpt_neox,
    "LayoutLMv3": partial(_gpt2, prefix_space=True),
    "MPNet": _mpnet,
    "OpenAIGPT": _gpt1,
    "Qwen2": _qwen,
}
