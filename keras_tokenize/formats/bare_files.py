"""Vocabulary files that no config gives a class: they load, or a refusal says what is missing."""

import re
from collections.abc import Collection
from typing import Any, NoReturn

from keras_tokenize import spec
from keras_tokenize.errors import shown
from keras_tokenize.formats import files
from keras_tokenize.formats.folders import Folder
from keras_tokenize.formats.other_formats import GGUF, describe_json
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tiktoken.rank_file import refuse_rank_file
from keras_tokenize.formats.vocab_files import byte_pair_spec, read_word_pieces, token_lines

_BRACKETED = re.compile(r"\[.*\]|<.*>")
_SCORED_PIECE = re.compile(r"[^\t]+\t-?\d[\d.e-]*")
_COPY_CONFIG = "Copy the model's tokenizer_config.json into the folder."
_USUAL_SUBFOLDERS = ("tokenizer", "assets/tokenizer")


def load_alone(folder: Folder) -> spec.TokenizerSpec | None:
    """What the files mean by themselves, where that is unambiguous."""
    if len(models := folder.sentencepiece_models()) == 1:
        tokenizer = sentencepiece_spec(folder.path(models[0]))
        # M2M100 and its kin take their ids from that file, and only the pieces from the model.
        agrees = "vocab.json" not in folder.names or folder.json("vocab.json") == tokenizer.vocab
        return tokenizer if agrees else None
    if folder.names >= {"vocab.json", "merges.txt"} and _is_byte_level(_json_tokens(folder)):
        return byte_pair_spec(folder.path("vocab.json"), folder.path("merges.txt"))
    return None


def refuse_folder(folder: Folder) -> NoReturn:
    refuse_rank_files(folder)
    if description := _describe_files(folder):
        raise ValueError(f"{folder.location}: no config names the tokenizer's class. {description}")
    if models := folder.ending_in(".gguf"):
        raise ValueError(f"{folder.path(models[0])}: {GGUF}")
    advice = "Pass the tokenizer's file itself, or copy all of its files into the folder."
    if name := next(filter(folder.subfolder, _USUAL_SUBFOLDERS), None):
        advice = f'Pass subfolder="{name}".'
    raise ValueError(
        f"{folder.location}: the folder has neither a tokenizer.json nor a vocabulary under a "
        f"usual name. {advice}"
    )


def refuse_rank_files(folder: Folder) -> None:
    for path in map(folder.path, folder.ending_in(".tiktoken", ".model")):
        refuse_rank_file(files.read_bytes(path), path)


def describe_text_file(data: bytes) -> str:
    """For a file that is neither JSON nor a SentencePiece model."""
    lines = token_lines(data.decode("utf-8-sig", "replace"))
    if description := _describe_word_pieces(lines):
        return f"this is a list of tokens, which does not hold the settings. {description}"
    if lines[0].startswith("#version"):
        return (
            "this is a list of merges. Pass a folder that holds it as merges.txt, beside its "
            "vocab.json. For byte-level BPE, BytePairTokenizer(vocab, merges) takes any names."
        )
    if _SCORED_PIECE.fullmatch(lines[0]):
        return (
            "this is the listing that SentencePiece's trainer writes beside a model. Pass the "
            "model, whose name ends in .model."
        )
    return (
        "this is neither a tokenizer.json in UTF-8 nor a SentencePiece model. If it is one of a "
        "tokenizer's files, pass its folder."
    )


def describe_json_file(document: Any) -> str:
    """For a JSON file that is no `tokenizer.json`, though it may have that name."""
    ids = document.values() if isinstance(document, dict) else ()
    if set(map(type, ids)) != {int}:
        return describe_json(document)
    advice = "Pass a folder that holds it as vocab.json, beside the tokenizer's other files."
    if _is_byte_level(document):
        advice = "Pass it and its merges to BytePairTokenizer(vocab, merges), or pass its folder."
    return f"this is a vocabulary alone. {_describe_word_pieces(document) or advice}"


def _describe_files(folder: Folder) -> str | None:
    """Whose files these seem to be, and how to load them."""
    tokens, models = _json_tokens(folder), folder.sentencepiece_models()
    if tokens and folder.names >= {"source.spm", "target.spm"}:
        return _naming_class("Marian")
    if tokens and "merges.txt" in folder.names:
        if _is_byte_level(tokens):
            return _naming_class("GPT2", "GPT-2")
        if "<|startoftext|>" in tokens:
            return _naming_class("CLIP")
        return _naming_class("OpenAIGPT", "GPT-1")
    if tokens and "sentencepiece.bpe.model" in folder.names:
        return _naming_class("M2M100")
    if models:
        return (
            f"{_COPY_CONFIG} For the ids of sentencepiece alone, pass one model's file itself, "
            f"such as {shown(models[0])}."
        )
    if "vocab.txt" in folder.names:
        return _describe_word_pieces(read_word_pieces(folder.path("vocab.txt"))) or _COPY_CONFIG
    if "|" in tokens and not _is_byte_level(tokens):
        return _naming_class("Wav2Vec2CTC", "wav2vec2")
    return "Copy all of the tokenizer's files into the folder." if tokens else None


def _describe_word_pieces(tokens: Collection[str]) -> str | None:
    if "<cls>" in tokens and "<eos>" in tokens:
        return _naming_class("Esm", "ESM")
    if not all(token in tokens for token in ("[UNK]", "[CLS]", "[SEP]")):
        return None
    if next(iter(tokens)) == "<s>":
        return _naming_class("MPNet")
    is_cased = any(re.search("[A-Z]", t) and not _BRACKETED.fullmatch(t) for t in tokens)
    return (
        f"The vocabulary is BERT's, and has {'' if is_cased else 'no '}capital letters, so load "
        f"it with WordPieceTokenizer(path, lowercase={not is_cased})."
    )


def _naming_class(name: str, model: str | None = None) -> str:
    return (
        f'If the model is of the kind of {model or name}, put {{"tokenizer_class": '
        f'"{name}Tokenizer"}} into a tokenizer_config.json in the folder, and pass the folder.'
    )


def _json_tokens(folder: Folder) -> Collection[str]:
    return vocab if isinstance(vocab := folder.json("vocab.json"), dict) else ()


def _is_byte_level(tokens: Collection[str]) -> bool:
    return "Ġ" in tokens and "Ċ" in tokens and "a</w>" not in tokens
