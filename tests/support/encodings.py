"""tiktoken's encodings of real rank files, built as their publishers build them."""

import base64
import json
from unittest import mock

import tiktoken
from tiktoken_ext import openai_public

from tests.support.real_patterns import BY_MASKS

BYTES = {bytes([byte]): byte for byte in range(256)}
_LLAMA = ["<|begin_of_text|>", "<|end_of_text|>"]
_WHISPER = ["<|endoftext|>", "<|startoftranscript|>", *(f"<|{n / 50:.2f}|>" for n in range(1501))]
_QWEN = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", *(f"<|extra_{n}|>" for n in range(205))]


def ranks_in(path):
    lines = map(bytes.split, path.read_bytes().splitlines())
    return {base64.b64decode(token): int(rank) for token, rank in lines}


def encoding(pattern, ranks=BYTES, special_tokens=None):
    return tiktoken.Encoding(
        "test", pat_str=pattern, mergeable_ranks=ranks, special_tokens=special_tokens or {}
    )


def by_openai(name, path):
    """tiktoken's own recipe, with `path` in place of the download. The recipe's hash must fit."""

    def load(url, expected_hash):
        assert tiktoken.load.check_hash(path.read_bytes(), expected_hash)
        return ranks_in(path)

    with mock.patch.object(openai_public, "load_tiktoken_bpe", load):
        return tiktoken.Encoding(**openai_public.ENCODING_CONSTRUCTORS[name]())


def _numbered_after(path, pattern, special_tokens):
    ranks = ranks_in(path)
    return encoding(pattern, ranks, {t: i for i, t in enumerate(special_tokens, len(ranks))})


def whisper(path):
    return _numbered_after(path, BY_MASKS["gpt2"], _WHISPER)


def qwen(path):
    return _numbered_after(path, BY_MASKS["qwen2"], _QWEN)


def llama(pattern, count, path):
    reserved = [f"<|reserved_special_token_{n}|>" for n in range(count - len(_LLAMA))]
    return _numbered_after(path, BY_MASKS[pattern], _LLAMA + reserved)


def tekken(path):
    """`mistral-common` adds the number of control tokens to each of tiktoken's ids."""
    document = json.loads(path.read_bytes())
    config = document["config"]
    count = config["default_num_special_tokens"]
    entries = document["vocab"][: config["default_vocab_size"] - count]
    ranks = {base64.b64decode(entry["token_bytes"]): entry["rank"] + count for entry in entries}
    named = """<unk> <s> </s> [INST] [/INST] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [TOOL_RESULTS]
    [/TOOL_RESULTS] [TOOL_CALLS] [IMG] <pad> [IMG_BREAK] [IMG_END] [PREFIX] [MIDDLE] [SUFFIX]
    [SYSTEM_PROMPT] [/SYSTEM_PROMPT] [TOOL_CONTENT]"""
    controls = dict(enumerate(named.split()))
    special_tokens = {controls.get(index, f"<SPECIAL_{index}>"): index for index in range(count)}
    return encoding(config["pattern"], ranks, special_tokens)
