"""Renders a chat template once for all texts. This script reads a job, and answers in JSON.

Each slot is a mark in its message. The template may copy a mark, join it to other text and trim
it, which the graph can all do later. Where it asks a yes-or-no question of a slot, it is rendered
with each answer, and the results must agree. Any other use of a slot is refused.
"""

import contextlib
import datetime
import functools
import json
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import jinja2
import jinja2.ext
from jinja2 import nodes
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

# Escaping, changing case or indenting spoils the end of a mark, which then shows in the result.
_END = ' <Aé"\\%\n\ue001'
_MARK = re.compile(f"\ue000(slot|open|close) (\\w*){re.escape(_END)}")
_INNERMOST_TRIM = re.compile(
    f"\ue000open {re.escape(_END)}([^\ue000]*)\ue000close (\\w*){re.escape(_END)}"
)
_MOST_RENDERINGS = 256
_PROBES = ("", " a\n", "user", '<think>\na\n</think>\n\n/no_think "b" {c}')
# The filters and tests that copy a text, check its type, or ask what `SlotText` can answer.
_HARMLESS = {
    *("trim", "string", "safe", "default", "d", "in", "eq", "equalto", "==", "ne", "!="),
    *("defined", "undefined", "none", "boolean", "true", "false", "integer", "float", "number"),
    *("mapping", "iterable", "sequence", "callable"),
}
_SIDES = {"strip": "lr", "lstrip": "l", "rstrip": "r"}


class Refused(BaseException):
    """Jinja takes some ordinary exceptions for a missing value, and carries on."""


class Answers:
    """One way to answer the template's questions. Those beyond `planned` are answered with no."""

    current: "Answers"

    def __init__(self, planned: list[bool]) -> None:
        self.planned = planned
        self.given: dict[tuple[str, ...], bool] = {}

    def ask(self, *question: str) -> bool:
        if question not in self.given:
            count = len(self.given)
            self.given[question] = count < len(self.planned) and self.planned[count]
        return self.given[question]

    def empty_texts(self) -> list[str]:
        return [text for (kind, text, *_), yes in self.given.items() if kind == "empty" and yes]


def _plain(text: str) -> str:
    return "".join([text, ""])


def _looks_inside(use: str) -> Callable[..., NoReturn]:
    def refuse(*arguments: Any, **keywords: Any) -> NoReturn:
        raise Refused(f"looks inside a slot, with {use}")

    return refuse


class SlotText(str):
    """A string that holds a slot's mark, and notices when the template looks at it."""

    def __getattribute__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(str, name):
            return super().__getattribute__(name)
        text = _plain(self)
        if name in ("startswith", "endswith"):
            return lambda *arguments: Answers.current.ask(name, text, repr(arguments))
        if name not in _SIDES:
            return _looks_inside(name)

        def trim(characters: str | None = None) -> str:
            if characters is not None:
                _looks_inside(f"{name}({characters!r})")()
            return f"\ue000open {_END}{text}\ue000close {_SIDES[name]}{_END}"

        return trim

    def __bool__(self) -> bool:
        text = _plain(self)
        return bool(_MARK.sub("", text).strip()) or not Answers.current.ask("empty", text)

    def __contains__(self, part: Any) -> bool:
        return Answers.current.ask("holds", _plain(self), repr(part))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, str):
            return False
        if (text := _plain(other)) == "":
            return not self
        return text == _plain(self) or Answers.current.ask("equals", _plain(self), text)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __getitem__(self, key: Any) -> str:
        if isinstance(key, str):
            raise TypeError  # As for any string. Templates so tell a text from a dict.
        _looks_inside("an index")()

    def __iter__(self) -> Iterator[str]:
        # This is a generator, so the test `is iterable` passes and a loop does not.
        yield _looks_inside("a loop")()

    def __str__(self) -> str:
        return self

    __len__ = _looks_inside("its length")
    __hash__ = _looks_inside("a lookup")
    __lt__ = __le__ = __gt__ = __ge__ = _looks_inside("a comparison")
    __int__ = __float__ = __mod__ = _looks_inside("a conversion")


def _is_marked(value: Any) -> bool:
    return isinstance(value, str) and "\ue000" in _plain(value)


def _guarded(name: str, function: Any) -> Callable[..., Any]:
    """A filter or a test that refuses a slot, or else notices what is done with it."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if name not in _HARMLESS and any(map(_is_marked, (*arguments, *keywords.values()))):
            _looks_inside(name)()
        return function(*map(_watched, arguments), **keywords)

    return call


class Haystack(str):
    """A string on the right of `in`, which Python would search for a slot unnoticed."""

    def __contains__(self, part: Any) -> bool:
        if _is_marked(part):
            return Answers.current.ask("is in", _plain(part), _plain(self))
        return super().__contains__(part)


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset("%")

    def call_binop(self, context: Any, operator: str, left: Any, right: Any) -> Any:
        if isinstance(left, str) and "\\ue000" in repr(right):
            _looks_inside("%")()
        return super().call_binop(context, operator, left, right)

    def call(self, context: Any, function: Any, /, *arguments: Any, **keywords: Any) -> Any:
        """A plain string's methods, such as `format`, are given no slot. Macros may take one."""
        name = getattr(function, "__name__", "")
        if hasattr(str, name) and any(map(_is_marked, (*arguments, *keywords.values()))):
            _looks_inside(name)()
        return super().call(context, function, *arguments, **keywords)


def _watched(value: Any) -> Any:
    return SlotText(value) if type(value) is str and "\ue000" in value else value


class WatchEveryValue(NodeTransformer):
    """Joining strings gives a plain `str`, so the result of each expression is wrapped again."""

    def generic_visit(self, node: nodes.Node, *arguments: Any, **keywords: Any) -> nodes.Node:
        node = super().generic_visit(node, *arguments, **keywords)
        is_value = isinstance(node, nodes.BinExpr | nodes.Concat | nodes.Getattr | nodes.Getitem)
        is_value |= isinstance(node, nodes.Name) and node.ctx == "load"
        is_value |= isinstance(node, nodes.Call | nodes.Filter) and node.node is not None
        return (
            nodes.Filter(node, "_watched", [], [], None, None, lineno=node.lineno)
            if is_value
            else node
        )

    def visit_Operand(self, node: nodes.Operand) -> nodes.Node:
        super().generic_visit(node)
        if node.op in ("in", "notin"):
            node.expr = nodes.Filter(node.expr, "_haystack", [], [], None, None, lineno=node.lineno)
        return node

    def visit_CallBlock(self, node: nodes.CallBlock) -> nodes.Node:
        """Jinja needs the expression of a `call` block to be a call, so it is unwrapped again."""
        super().generic_visit(node)
        node.call = node.call.node  # type: ignore[assignment]
        return node


class GenerationTag(jinja2.ext.Extension):
    """`transformers` marks the assistant's text with this tag, which writes nothing itself."""

    tags = {"generation"}

    def parse(self, parser: jinja2.parser.Parser) -> nodes.Node:
        next(parser.stream)
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True))


def _raise_exception(message: str) -> NoReturn:
    raise Refused(f"refuses these messages ({_plain(str(message))})")


def _compile(source: str) -> jinja2.Template:
    """With the settings, the filter and the functions that `transformers` gives a template."""
    environment = Sandbox(
        trim_blocks=True, lstrip_blocks=True, extensions=[GenerationTag, jinja2.ext.loopcontrols]
    )
    environment.filters["tojson"] = lambda value, ensure_ascii=False, **options: json.dumps(
        value, ensure_ascii=ensure_ascii, **options
    )
    is_sequence: Any = environment.tests["sequence"]
    environment.tests["sequence"] = lambda value: isinstance(value, str) or is_sequence(value)
    for table in (environment.filters, environment.tests):
        table.update({name: _guarded(name, function) for name, function in table.items()})
    environment.filters["_watched"] = _watched
    environment.filters["_haystack"] = lambda text: Haystack(text) if type(text) is str else text
    environment.globals["raise_exception"] = _raise_exception
    environment.globals["strftime_now"] = datetime.datetime.now().strftime
    tree = WatchEveryValue().visit(environment.parse(source))
    return environment.from_string(tree.set_environment(environment))


def _filled(text: str, values: list[str]) -> str:
    """What the graph makes of a rendering, for these texts in its slots."""
    text = re.sub(f"\ue000slot (\\d+){re.escape(_END)}", lambda mark: values[int(mark[1])], text)
    methods = {sides: name for name, sides in _SIDES.items()}
    while found := _INNERMOST_TRIM.search(text):
        trimmed = getattr(found[1], methods[found[2]])()
        text = text[: found.start()] + trimmed + text[found.end() :]
    if "\ue000" in text or "\ue001" in text or "\\ue00" in text:
        _looks_inside("a filter that rewrites it")()
    return text


def render(job: dict[str, Any]) -> str:
    template, context = _compile(job["template"]), job["context"]

    def run(contents: Callable[[str], str]) -> str:
        messages = [m | {"content": contents(m["content"])} for m in context["messages"]]
        text = ""
        for piece in template.generate(context | {"messages": messages}):
            text += _plain(piece)
            if len(text) > job["most_characters"]:
                raise Refused(f"writes more than {job['most_characters']} characters")
        return text

    plans: list[list[bool]] = [[]]
    first = None
    for _ in range(_MOST_RENDERINGS):
        Answers.current = answers = Answers(plans.pop())
        text = run(_watched)
        first = expected = text if first is None else first
        for empty in answers.empty_texts():
            text, expected = _without(text, empty), _without(expected, empty)
        if text != expected:
            raise Refused("writes another text depending on what a slot holds")
        given = list(answers.given.values())
        plans += [[*given[:at], True] for at in range(len(answers.planned), len(given))]
        if not plans:
            break
    else:
        raise Refused("asks too many questions about the slots")
    assert first is not None
    # Python's own functions can read a string unnoticed, so some real texts are tried as well.
    for probe in _PROBES:
        values = [probe] * len(job["slots"])
        if _filled(first, values) != run(lambda content: _filled(content, values)):  # noqa: B023
            raise Refused("writes another text depending on what a slot holds")
    return first


def _without(text: str, empty: str) -> str:
    """`text` without the stretch that is known to be empty, and without any trim of that alone."""
    text = text.replace(empty, "")
    while (shorter := _INNERMOST_TRIM.sub(lambda trim: trim[0] if trim[1] else "", text)) != text:
        text = shorter
    return text


def main() -> None:
    job = json.loads(sys.stdin.buffer.read())
    # Windows has no such limit, and macOS may reject it. The limit of time holds everywhere.
    with contextlib.suppress(ImportError, OSError, ValueError):
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (job["most_memory"], job["most_memory"]))
    try:
        answer = {"text": render(job)}
    except Refused as refusal:
        answer = {"fault": str(refusal)}
    except MemoryError:
        answer = {"fault": f"needs more than {job['most_memory'] >> 20} MiB"}
    except Exception as error:
        answer = {"fault": f"failed ({type(error).__name__}: {error})"}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
