"""The ways to build a tokenizer layer. Other keywords are those of `Tokenizer`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import keras

from keras_tokenize.formats.load import load
from keras_tokenize.formats.sentencepiece_model import sentencepiece_spec
from keras_tokenize.formats.tiktoken.encodings import Ranks, tiktoken_spec
from keras_tokenize.formats.vocab_files import byte_pair_spec, word_piece_spec
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.pipeline import Engine


@keras.saving.register_keras_serializable(package="keras_tokenize")
class BytePairTokenizer(Tokenizer):
    """GPT-2's and RoBERTa's byte-level BPE, with the ids of `tokenizers.ByteLevelBPETokenizer`.

    >>> vocab = {"a": 0, "b": 1, "Ġ": 2, "ab": 3, "Ġab": 4}
    >>> BytePairTokenizer(vocab, ["a b", "Ġ ab"])(["ab ab", "ba"]).to_list()
    [[3, 4], [1, 0]]

    Args:
        vocab: The path of `vocab.json`, or a dict from token to id. Leave out both `vocab` and
            `merges` to start from single bytes and `adapt`.
        merges: The path of `merges.txt`, or a list of `"a b"` strings or of pairs.
        engine: `"native"` runs on core ops. `"sentencepiece"` merges with TF Text's kernel.
    """

    def __init__(
        self,
        vocab: Any = None,
        merges: Any = None,
        *,
        added_tokens: Iterable[Any] = (),
        special_tokens: Iterable[Any] = (),
        engine: Engine = "native",
        **kwargs: Any,
    ) -> None:
        spec = byte_pair_spec(vocab, merges, special_tokens, added_tokens)
        super().__init__(spec, engine=engine, **kwargs)


@keras.saving.register_keras_serializable(package="keras_tokenize")
class SentencePieceTokenizer(Tokenizer):
    """A SentencePiece model of any type, with the ids of `sentencepiece`.

    >>> from keras_tokenize import build_sentencepiece_proto
    >>> proto = build_sentencepiece_proto({"a": 0, "b": 1, "ab": 2}, ["a b"])
    >>> SentencePieceTokenizer(proto)(["abb"]).to_list()
    [[2, 1]]

    Args:
        proto: The path of a `.model` file, or its bytes.
        add_bos: Whether each text starts with the model's `<s>`.
        add_eos: Whether each text ends with the model's `</s>`.
    """

    def __init__(
        self, proto: Any, *, add_bos: bool = False, add_eos: bool = False, **kwargs: Any
    ) -> None:
        spec = sentencepiece_spec(proto, add_bos, add_eos)
        super().__init__(spec, **kwargs)


@keras.saving.register_keras_serializable(package="keras_tokenize")
class TiktokenTokenizer(Tokenizer):
    """Byte-level BPE from ranks and a pattern, with the ids of `tiktoken`.

    >>> ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256, b" ab": 257}
    >>> tok = TiktokenTokenizer(ranks, "cl100k", special_tokens={"<|endoftext|>": 300})
    >>> tok(["ab ab!<|endoftext|>"]).to_list()
    [[256, 257, 33, 300]]

    Args:
        ranks: The path of a rank file, or a dict from each token's bytes to its rank.
        pattern: A regular expression in tiktoken's syntax, or the name of one: `"gpt2"`,
            `"cl100k"`, `"o200k"`, `"llama3"` or `"qwen"`.
        special_tokens: A dict from each special token to its id, or a list of tokens, which then
            take the next ids.
    """

    def __init__(
        self,
        ranks: Ranks,
        pattern: str,
        *,
        special_tokens: Mapping[str, int] | Iterable[Any] = (),
        **kwargs: Any,
    ) -> None:
        if not isinstance(special_tokens, Mapping):
            kwargs["special_tokens"], special_tokens = special_tokens, {}
        super().__init__(tiktoken_spec(ranks, pattern, special_tokens), **kwargs)


@keras.saving.register_keras_serializable(package="keras_tokenize")
class WordPieceTokenizer(Tokenizer):
    """BERT's pipeline.

    >>> vocab = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "play", "##ing"]
    >>> WordPieceTokenizer(vocab, lowercase=True)(["Playing!"]).to_list()
    [[2, 4, 5, 1, 3]]

    Args:
        vocab: The path of `vocab.txt`, a list of tokens or a dict. Leave it out to `adapt`.
        lowercase: Whether to lowercase the text.
        strip_accents: Whether to strip accents. By default it follows `lowercase`.
    """

    def __init__(
        self,
        vocab: Any = None,
        *,
        lowercase: bool = False,
        strip_accents: bool | None = None,
        **kwargs: Any,
    ) -> None:
        spec = word_piece_spec(vocab, lowercase, strip_accents)
        super().__init__(spec, **kwargs)


def from_pretrained(
    source: Any,
    *,
    target: bool = False,
    revision: str | None = None,
    subfolder: str | None = None,
    token: str | bool | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    local_files_only: bool = False,
    **kwargs: Any,
) -> Tokenizer:
    """The layer for any Hugging Face, SentencePiece or tiktoken tokenizer.

    >>> from_pretrained("FacebookAI/roberta-base")(["Hello world"]).to_list()
    [[0, 31414, 232, 2]]

    Args:
        source: A Hub id, a folder, a `tokenizer.json` or `tekken.json` under any name, a `.model`
            file, or an object of `tokenizers`, `transformers`, `sentencepiece` or `tiktoken`.
        target: Whether to take a translation model's target side, as `text_target=` does.
        revision: The branch, tag or commit of a Hub id.
        subfolder: Where the tokenizer is within the repository or the folder.
        token: The access token for a gated or private model. It is used once and never stored.
        cache_dir: Where the Hub's files are cached.
        local_files_only: Whether to read a Hub id from the cache, without the network.
    """
    access = {"token": token, "cache_dir": cache_dir, "local_files_only": local_files_only}
    return Tokenizer(load(source, revision, target, subfolder=subfolder, **access), **kwargs)
