"""Mistral's `tekken.json`: ranks and a pattern for tiktoken, behind a block of control tokens."""

from dataclasses import replace
from typing import Any, NamedTuple

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.tiktoken.encodings import encoding_spec
from keras_tokenize.formats.tiktoken.patterns import splitter
from keras_tokenize.formats.tiktoken.rank_file import token_bytes

TEKKEN = "tekken.json"
# What a chat template reads as `bos_token` and so on.
NAMED_CONTROLS = {"bos": "<s>", "eos": "</s>", "unk": "<unk>", "pad": "<pad>"}

# Files up to version 7 may leave out their control tokens, which are then these.
_VERSIONS_WITHOUT_CONTROLS = ("v1", "v2", "v3", "v7")
_FIRST_CONTROLS = """<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS]
[TOOL_RESULTS] [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE]
[SUFFIX] [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"""


class Tekken(NamedTuple):
    """The arguments of a `tiktoken.Encoding`. The ranks are moved up past the control tokens."""

    pat_str: str
    mergeable_ranks: dict[bytes, int]
    special_tokens: dict[str, int]


def is_tekken(document: Any) -> bool:
    config = document.get("config") if isinstance(document, dict) else None
    return isinstance(config, dict) and "pattern" in config


def read_tekken(document: Any) -> Tekken:
    top = Fields(document)
    config, entries = top.child("config"), top.get("vocab", list)
    size, first_id = config.id("default_vocab_size"), config.id("default_num_special_tokens")
    if not 0 <= size - first_id <= len(entries):
        reason = f"there are {first_id} control tokens and {len(entries)} ranks. Mend the file."
        raise config.refusal("default_vocab_size", reason)
    ranks: dict[bytes, int] = {}
    # The file holds more ranks than the model has rows for.
    for rank, values in enumerate(entries[: size - first_id]):
        entry = Fields(values, f"vocab[{rank}]")
        _check_rank(entry, rank)
        token = token_bytes(entry.get("token_bytes", str))
        if not token or ranks.setdefault(token, first_id + rank) != first_id + rank:
            raise entry.refusal("token_bytes", "it must be a new token, in base64. Mend the file.")
    return Tekken(config.get("pattern", str), ranks, _control_tokens(top, first_id))


def tekken_spec(document: Any, source: str) -> spec.TokenizerSpec:
    """As in `mistral-common`, no text gives a control token."""
    with naming(source):
        pattern, ranks, controls = read_tekken(document)
        tokenizer = encoding_spec(ranks, splitter(pattern, "config.pattern"), controls, source)
    # A model that looks whole pieces up would find the control tokens in its vocabulary.
    reserved = controls.values() if getattr(tokenizer.model, "ignore_merges", False) else ()
    options = spec.Options(split_special_tokens=True)
    return replace(tokenizer, options=options, reserved_ids=frozenset(reserved))


def _control_tokens(top: Fields, count: int) -> dict[str, int]:
    if top.has("special_tokens"):
        names = []
        for rank, entry in enumerate(top.children("special_tokens")):
            _check_rank(entry, rank)
            names.append(entry.get("token_str", str))
    elif (version := top.child("config").get("version", str)) in _VERSIONS_WITHOUT_CONTROLS:
        names = _FIRST_CONTROLS.split()
    else:
        reason = "such a file must list its special_tokens. Download it again."
        raise Refusal("config.version", version, reason)
    names += (f"<SPECIAL_{index}>" for index in range(len(names), count))
    if not len(names) == len(set(names)) == count:
        reason = f"they must be distinct, and {count} at the most. Mend the file."
        raise Refusal("special_tokens", names, reason)
    return {name: index for index, name in enumerate(names)}


def _check_rank(entry: Fields, rank: int) -> None:
    if entry.id("rank") != rank:
        raise entry.refusal("rank", f"it must be {rank}, its place in the list. Mend the file.")
