"""`vocab.json` with `merges.txt`, and `vocab.txt`."""

import numbers
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats import files, vocabulary
from keras_tokenize.formats.new_tokens import read_keywords, with_new_tokens
from keras_tokenize.formats.roles import with_roles
from keras_tokenize.spelling import BYTE_ALPHABET

VocabSource = files.FilePath | Mapping[str, int] | Sequence[str]
MergesSource = files.FilePath | Iterable[str | Sequence[str]]

BERT_SPECIAL_TOKENS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")

_JSON_OBJECT = re.compile(r'\s*\{\s*"(?:[^"\\\n]|\\.)*"\s*:\s*[-\d"{\[]')
_JSON_LIST = re.compile(r'\s*\[\s*(?:\[\s*"|"(?:[^"\\\s]|\\.)+ (?:[^"\\\n]|\\.)+"\s*[,\]]|\]\s*$)')
# Rust's white space, which is Python's without the four ASCII separators.
_WHITE_SPACE = "".join(c for c in map(chr, range(0x3001)) if c.isspace() and not "\x1c" <= c < " ")
_SWAPPED = "Pass the vocabulary (vocab.json) first and the merges (merges.txt) second."
_MOST_UNMADE_TOKENS = 100


def byte_pair_spec(
    vocab: VocabSource | None,
    merges: MergesSource | None,
    special_tokens: Iterable[Any] = (),
    added_tokens: Iterable[Any] = (),
) -> spec.TokenizerSpec:
    """GPT-2's pipeline. With neither vocabulary nor merges, each byte is a token."""
    if vocab is None and merges is None:
        model = spec.BPE(vocabulary.numbered(sorted(BYTE_ALPHABET)), ())
    elif vocab is None or merges is None:
        raise ValueError("Pass both vocab and merges, or neither for a tokenizer to train.")
    else:
        model = read_byte_pair(vocab, merges)
    bare = spec.TokenizerSpec(
        model,
        pre_tokenizers=(spec.ByteLevel(trim_offsets=True),),
        post_processors=(spec.ByteLevel(add_prefix_space=True, trim_offsets=False),),
        decoders=(spec.ByteLevel(add_prefix_space=True, trim_offsets=True),),
        source=_name(vocab, "vocab"),
    )
    extended = with_new_tokens(bare, read_keywords(added_tokens, special_tokens))
    # The roles come last, because they go to special tokens before other entries.
    return with_roles(replace(extended, source=_name(merges, "merges")))


def word_piece_spec(
    vocab: VocabSource | None, lowercase: bool = False, strip_accents: bool | None = None
) -> spec.TokenizerSpec:
    """BERT's pipeline. With no vocabulary, there are only the special tokens."""
    source = _name(vocab, "vocab")
    model = spec.WordPiece(read_word_pieces(BERT_SPECIAL_TOKENS if vocab is None else vocab))
    ids = model.vocab
    for token in ("[UNK]", "[CLS]", "[SEP]"):
        if token not in ids:
            raise ValueError(
                f"{source}: the vocabulary has no {token}, which BERT's pipeline needs. Pass a "
                "vocab.txt with one token a line, or load the model's folder with from_pretrained."
            )
    present = [token for token in BERT_SPECIAL_TOKENS if token in ids]
    strip_accents = None if strip_accents is None else bool(strip_accents)
    return with_roles(
        spec.TokenizerSpec(
            model,
            vocabulary.with_ids(vocabulary.special(present), model),
            (spec.BertNormalizer(strip_accents=strip_accents, lowercase=bool(lowercase)),),
            (spec.BertPreTokenizer(),),
            (spec.BertProcessing(cls_id=ids["[CLS]"], sep_id=ids["[SEP]"]),),
            (spec.WordPieceDecoder(),),
            source=source,
        )
    )


@files.without_collecting()
def read_byte_pair(vocab: VocabSource, merges: MergesSource) -> spec.BPE:
    """Each argument is a path, or the contents: a dict of ids, and a list of merges."""
    ids = _read_vocab_json(vocab) if isinstance(vocab, str | os.PathLike) else _given_vocab(vocab)
    if isinstance(merges, str | os.PathLike):
        return spec.BPE(ids, _read_merges(merges, ids))
    with naming("merges"):
        if isinstance(merges, Mapping) or not isinstance(merges, Iterable):
            raise Refusal("the argument", merges, f"it must be a path or a list. {_SWAPPED}")
        entries = (m.strip(" \r\n") if isinstance(m, str) else m for m in merges)
        return spec.BPE(ids, vocabulary.checked_merges(entries, ids, "merges[{}]".format))


def read_word_pieces(vocab: VocabSource) -> dict[str, int]:
    """A token's id is its line's number, from 0. A token listed twice keeps the later one."""
    if not isinstance(vocab, str | os.PathLike):
        return _given_vocab(vocab)
    name = os.fspath(vocab)
    text = files.decode(files.read_bytes(name), name)
    with naming(name):
        if _JSON_OBJECT.match(text):
            return _checked_vocab_json(files.parse_json(text, name))
        return vocabulary.checked_vocab(vocabulary.numbered(token_lines(text)), "vocab")


def token_lines(text: str) -> list[str]:
    """The tokens of a `vocab.txt`, in the order of their ids."""
    return [line.rstrip(_WHITE_SPACE) for line in files.split_lines(text.rstrip(" \t\r\n"))]


def _name(source: object, otherwise: str) -> str:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else otherwise


def _plain(value: Any) -> Any:
    """NumPy's strings and integers as Python's."""
    if type(value) in (str, int, bool):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    return str(value) if isinstance(value, str) else value


def _given_vocab(vocab: Any) -> dict[str, int]:
    with naming("vocab"):
        if isinstance(vocab, Mapping):
            ids = {_plain(token): _plain(index) for token, index in vocab.items()}
            return vocabulary.checked_vocab(ids, "vocab")
        tokens = list(vocab) if isinstance(vocab, Iterable) else [vocab]
        if not all(isinstance(token, str) for token in tokens):
            reason = f"it must be a path, a dict of ids or a list of tokens. {_SWAPPED}"
            raise Refusal("the argument", vocab, reason)
        return vocabulary.checked_vocab(vocabulary.numbered(map(str, tokens)), "vocab")


def _read_vocab_json(path: files.FilePath) -> dict[str, int]:
    name = os.fspath(path)
    text = files.decode(files.read_bytes(name), name)
    with naming(name):
        if not text.lstrip().startswith("{"):
            first_line = files.split_lines(text[:200])[0]
            reason = f"a vocabulary is a JSON object of tokens and ids. {_SWAPPED}"
            raise Refusal("line 1", first_line, reason)
        return _checked_vocab_json(files.parse_json(text, name))


def _checked_vocab_json(document: dict[str, Any]) -> dict[str, int]:
    if isinstance(document.get("model"), dict):
        reason = "this is a whole tokenizer.json. Load it with from_pretrained."
        raise Refusal("model", document["model"], reason)
    return vocabulary.checked_vocab(document, "vocab")


def _read_merges(path: files.FilePath, vocab: Mapping[str, int]) -> vocabulary.Merges:
    name = os.fspath(path)
    text = files.decode(files.read_bytes(name), name)
    with naming(name):
        if _JSON_OBJECT.match(text):
            raise Refusal("line 1", text[:40], f"this is JSON, not a list of merges. {_SWAPPED}")
        if _JSON_LIST.match(text):
            entries = files.parse_json(text, name)
            return vocabulary.checked_merges(entries, vocab, "entry {}".format)
        lines = [line.strip(" \t\r") for line in files.split_lines(text)]
        merges = vocabulary.checked_merges(lines, vocab, lambda index: f"line {index + 1}")
        if (lines[-1] or not any(lines)) and _lacks_merges(vocab, merges):
            raise Refusal(
                f"line {len(lines)}",
                lines[-1],
                "the file stops here, but no merge makes many of the vocabulary's tokens, so it "
                "seems cut short. Download it again, or end it with a newline if it is whole.",
            )
        return merges


def _lacks_merges(vocab: Mapping[str, int], merges: vocabulary.Merges) -> bool:
    """Whether many tokens that no merge makes are two tokens joined, as special ones rarely are."""
    unmade = vocab.keys() - {left + right for left, right in merges}
    joined = sum(
        any(token[:cut] in vocab and token[cut:] in vocab for cut in range(1, len(token)))
        for token in unmade
        if len(token) <= 64
    )
    return joined > _MOST_UNMADE_TOKENS
