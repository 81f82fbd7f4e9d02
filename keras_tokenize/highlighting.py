"""A text with its tokens marked, for notebooks."""

import html
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from keras_tokenize.display import escaped

if TYPE_CHECKING:
    from keras_tokenize.layers.tokenizer import Tokenizer

# Translucent, to suit light and dark themes alike.
_COLOURS = ("#4c9be855", "#f0a23055", "#4cb86a55", "#d66ad655")


class Html(str):
    """Markup, which a notebook renders."""

    def _repr_html_(self) -> str:
        return str(self)


@dataclass
class _Span:
    """Characters from `start` to `end`, and the tokens that cover them."""

    start: int
    end: int
    ids: list[int]


def highlight(tokenizer: "Tokenizer", text: str) -> Html:
    """HTML of `text` with each token on a colour, and its id in a tooltip.

    Tokens that share a character share a colour. Those that cover none, such as the template's,
    are shown by name. The text is escaped.
    """
    from keras_tokenize.layers.base import attached_mask

    if not isinstance(text, str):
        raise TypeError(f"highlight takes one str, not {type(text).__name__}.")
    columns = tokenizer.tokenize_with_offsets(text, unit="char")
    mask = attached_mask(columns[0])
    ids, starts, ends = ((c if mask is None else c[mask]).numpy().tolist() for c in columns)
    if tokenizer.output_dtype == "string":
        ids = [tokenizer.token_to_id(token.decode()) for token in ids]

    parts, shown = [], 0
    for number, span in enumerate(_spans(zip(ids, starts, ends, strict=True))):
        tokens = [tokenizer.id_to_token(index) for index in span.ids]
        title = ", ".join(f"{index} {token}" for index, token in zip(span.ids, tokens, strict=True))
        style = f"background:{_COLOURS[number % len(_COLOURS)]}"
        label = text[span.start : span.end]
        if not label:
            label, style = tokens[0], f"{style};opacity:.6"
        parts.append(_markup(text[shown : span.start]))
        parts.append(f'<span style="{style}" title="{_markup(title)}">{_markup(label)}</span>')
        shown = max(shown, span.end)
    # Notebooks look for $formulas$ everywhere but in <pre>.
    return Html(f'<pre style="white-space:pre-wrap">{"".join(parts)}{_markup(text[shown:])}</pre>')


def _spans(tokens: Iterable[tuple[int, int, int]]) -> list[_Span]:
    """Spans that are in order and do not overlap, from each token's id, start and end."""
    spans: list[_Span] = []
    for index, start, end in tokens:
        reached = spans[-1].end if spans else 0
        if start < min(end, reached):
            spans[-1].end = max(end, reached)
            spans[-1].ids.append(index)
        else:
            spans.append(_Span(max(start, reached), max(end, reached), [index]))
    return spans


def _markup(text: str) -> str:
    return html.escape(escaped(text, keep="\n\t"))
