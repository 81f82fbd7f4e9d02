"""A prompt's template as plain data: fixed text, slots, and the stretches that are trimmed."""

import json
import re
import string
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from keras_tokenize import limits, spec
from keras_tokenize.errors import shown
from keras_tokenize.formats.transformers.options import NAMED_TOKENS_KEY

# `renderer.py` runs apart from the package, so it spells a mark for itself, and explains it.
_MARK_END = ' <Aé"\\%\n\ue001'
_MARK = re.compile(f"\ue000(slot|open|close) (\\w*){re.escape(_MARK_END)}")
_NAME = re.compile(r"(?!self\Z)[a-z_][a-z0-9_]*")
_RENDERER = Path(__file__).with_name("renderer.py")


class Trim(NamedTuple):
    """Python's `strip`, `lstrip` or `rstrip` on the parts from `first` up to `stop`, joined."""

    first: int
    stop: int
    left: bool
    right: bool


class PromptLayout(NamedTuple):
    """What is left of a template once it has been rendered. Running it needs no Jinja.

    Attributes:
        slots: The names of the slots, in the order in which the template first names them.
        parts: Each is a fixed text, or the number of a slot.
        trims: In the order in which they apply.
        is_chat: A chat template has written all special tokens, so the tokenizer adds none.
        controls: Added tokens that are not special, but that only the template may give.
    """

    slots: tuple[str, ...]
    parts: tuple[str | int, ...]
    trims: tuple[Trim, ...]
    is_chat: bool
    controls: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "PromptLayout":
        trims = tuple(Trim(*trim) for trim in stored["trims"])
        return cls(
            tuple(stored["slots"]),
            tuple(stored["parts"]),
            trims,
            stored["is_chat"],
            tuple(stored["controls"]),
        )

    def to_json(self) -> dict[str, Any]:
        return json.loads(json.dumps(self._asdict()))


def prompt_layout(
    template: str | Sequence[Mapping[str, Any]],
    tokenizer: spec.TokenizerSpec,
    variables: Mapping[str, Any],
) -> PromptLayout:
    """Reads a string with slots, or renders chat messages whose contents are such strings."""
    slots: list[str] = []
    if isinstance(template, str):
        text = _with_marks(template, slots)
    elif template and all(_is_message(message) for message in template):
        messages = [{**m, "content": _with_marks(m["content"], slots)} for m in template]
        text = _render(messages, slots, tokenizer, variables)
    else:
        raise ValueError(
            f"The template {shown(template)} is neither a string nor a list of messages, each a "
            'dict with a "role" and a string as its "content".'
        )
    parts, trims = _parse(text)
    if not slots:
        raise ValueError("The template has no slot. Write one as {text}.")
    if unused := [name for number, name in enumerate(slots) if number not in parts]:
        raise ValueError(f"The chat template leaves out the message that holds {{{unused[0]}}}.")
    if isinstance(template, str):
        return PromptLayout(tuple(slots), parts, trims, False)
    return PromptLayout(tuple(slots), parts, trims, True, _controls(tokenizer, text, variables))


def _controls(
    tokenizer: spec.TokenizerSpec, rendered: str, variables: Mapping[str, Any]
) -> tuple[str, ...]:
    """Some models mark a chat's turns with tokens that are not special. A slot must not forge one.

    They are those that the config lists, or else those that the template has written here, or
    with `sanitize_control_tokens` could write.
    """
    carried, source = tokenizer.options.carried, _chat_template(tokenizer, variables)
    contents = [token.content for token in tokenizer.added_tokens if not token.special]
    if isinstance(listed := carried.get("chat_control_tokens"), list):
        return tuple(content for content in contents if content in listed)
    written = source if carried.get("sanitize_control_tokens") else rendered
    return tuple(c for c in contents if c in source and c in written and not c.isspace())


def _is_message(value: Any) -> bool:
    return isinstance(value, Mapping) and "role" in value and isinstance(value.get("content"), str)


def _with_marks(template: str, slots: list[str]) -> str:
    """`template` with a mark in place of each slot. New names are added to `slots`."""
    advice = (
        "Write a slot as {name}, in lower case and not {self}, and a literal brace as {{ or }}."
    )
    try:
        fields = list(string.Formatter().parse(template))
    except ValueError as error:
        raise ValueError(f"The template {shown(template)}: {error}. {advice}") from None
    text = ""
    for literal, name, format_spec, conversion in fields:
        text += literal
        if name is None:
            continue
        if format_spec or conversion or not _NAME.fullmatch(name):
            raise ValueError(f"The template has the slot {shown(name)}. {advice}")
        if name not in slots:
            slots.append(name)
        text += f"\ue000slot {slots.index(name)}{_MARK_END}"
    return text


def _parse(text: str) -> tuple[tuple[str | int, ...], tuple[Trim, ...]]:
    parts: list[str | int] = []
    trims, opened = [], []
    pieces = _MARK.split(text)
    for literal, kind, value in zip(
        pieces[::3], [*pieces[1::3], ""], [*pieces[2::3], ""], strict=True
    ):
        parts += [literal] if literal else []
        if kind == "slot":
            parts.append(int(value))
        elif kind == "open":
            opened.append(len(parts))
        elif kind == "close":
            trims.append(Trim(opened.pop(), len(parts), "l" in value, "r" in value))
    return tuple(parts), tuple(trims)


def _render(
    messages: list[dict[str, Any]],
    slots: list[str],
    tokenizer: spec.TokenizerSpec,
    variables: Mapping[str, Any],
) -> str:
    """A template is a stranger's program, so it runs in a process that can be stopped."""
    context = {
        **tokenizer.options.carried.get(NAMED_TOKENS_KEY, {}),
        **tokenizer.options.carried.get("extra_special_tokens", {}),
        "tools": None,
        "documents": None,
        "add_generation_prompt": messages[-1]["role"] != "assistant",
        **variables,
        "messages": messages,
    }
    job = {
        "template": _chat_template(tokenizer, variables),
        "context": context,
        "slots": slots,
        "most_characters": limits.MAX_PROMPT_CHARACTERS,
        "most_memory": limits.MAX_RENDERING_BYTES,
    }
    try:
        done = subprocess.run(
            [sys.executable, "-P", _RENDERER],
            input=json.dumps(job).encode(),
            capture_output=True,
            timeout=limits.MAX_RENDERING_SECONDS,
        )
        last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        answer = json.loads(done.stdout) if done.stdout else {"fault": f"failed ({last_line})"}
    except subprocess.TimeoutExpired:
        answer = {"fault": f"runs for more than {limits.MAX_RENDERING_SECONDS} seconds"}
    if "fault" in answer:
        raise ValueError(
            f"{tokenizer.source}: the chat template {shown(answer['fault'])[1:-1]}. Change the "
            "messages, or pass the rendered text as a string with slots."
        )
    return answer["text"]


def _chat_template(tokenizer: spec.TokenizerSpec, variables: Mapping[str, Any]) -> str:
    has_tools = variables.get("tools") is not None
    template = tokenizer.options.carried.get("chat_template")
    if isinstance(template, list):
        named = {each.get("name"): each.get("template") for each in template if type(each) is dict}
        template = (has_tools and named.get("tool_use")) or named.get("default")
    if not isinstance(template, str):
        raise ValueError(
            f"{tokenizer.source}: there is no chat template. Load the model's whole folder, or "
            "pass a string with slots in place of the messages."
        )
    return template
