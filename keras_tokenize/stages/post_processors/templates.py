"""Post-processors: the tokens that go around a text, and the trimming of offsets.

Each output row is a few spans of one pool, so a column costs one gather.

pool     <s> </s>  a  b  c  d        the template's tokens, then those of rows "abc" and "d"
spans    0..1  2..4  1..2   0..1  5..6  1..2        with at most four tokens in a row
ids      <s>   a  b  </s>   <s>   d     </s>
"""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor, take
from keras_tokenize.errors import Refusal
from keras_tokenize.spec import TemplateSequence, TemplateToken
from keras_tokenize.text.tokens import Tokens

Layout = tuple[TemplateSequence | TemplateToken, ...]
_A, _B = TemplateSequence("A", 0), TemplateSequence("B", 1)


class Window(NamedTuple):
    """For each output row, the span of tokens that stands for one sequence."""

    starts: Tensor
    ends: Tensor


class _Trim(NamedTuple):
    """One step that trims spaces from offsets.

    `behind_template` lists the sequences (A, B) that an earlier step has put a special token
    before, so that their first token does not count as first.
    """

    keeps_prefix_space: bool
    behind_template: str


class Templates(tf.Module):
    """Runs a sequence of post-processors.

    Attributes:
        trims: Offsets are trimmed, so tokens with offsets must come with their counts of spaces.
        keeps_prefix_space: Trimming leaves the offsets of a space that was put before a text.
        overflow_type_id: The type id that the second sequence has outside its first window. The
            reference leaves the template's type ids out there, and the first sequence has 0.
    """

    def __init__(
        self, post_processors: Sequence[spec.PostProcessor], add_special_tokens: bool
    ) -> None:
        super().__init__()
        framing = [step for step in post_processors if not isinstance(step, spec.ByteLevel)]
        if len(framing) > 1:
            raise Refusal(
                "post_processor",
                [type(step).__name__ for step in post_processors],
                "only one step may add tokens. Write them as one TemplateProcessing.",
            )
        layouts = _layouts(framing[0]) if framing else ((_A,), (_A, _B))
        if not add_special_tokens:
            layouts = (_sequences(layouts[0]), _sequences(layouts[1]))
        self._layouts = layouts
        self._ends_once = add_special_tokens and any(getattr(s, "ends_once", 0) for s in framing)
        self._trims = _trims(post_processors, add_special_tokens)
        self.trims = bool(self._trims)
        self.keeps_prefix_space = all(trim.keeps_prefix_space for trim in self._trims)
        is_roberta = any(isinstance(step, spec.RobertaProcessing) for step in framing)
        self.overflow_type_id = 0 if is_roberta and add_special_tokens else 1

    def layout(self, is_pair: bool) -> Layout:
        layout = self._layouts[is_pair]
        if is_pair and {item.id for item in _sequences(layout)} != {"A", "B"}:
            raise ValueError("This tokenizer takes no pairs: its pair template lacks $A or $B.")
        return layout

    def added_count(self, is_pair: bool) -> int:
        """How many tokens the template adds to a row."""
        return sum(isinstance(item, TemplateToken) for item in self.layout(is_pair))

    def closing_count(self) -> int | None:
        """How many tokens follow a single text, or `None` if that depends on the text."""
        layout = self.layout(False)
        if self._ends_once or len(_sequences(layout)) > 1:
            return None
        return layout[::-1].index(_sequences(layout)[0])

    def room(self, max_length: int, is_pair: bool) -> int:
        """How many tokens of text fit in a row of `max_length`."""
        added = self.added_count(is_pair)
        if max_length < added:
            raise ValueError(
                f"sequence_length={max_length} is shorter than the template, which adds {added} "
                f"tokens to a {'pair' if is_pair else 'text'}. Raise it, or build the tokenizer "
                "with add_special_tokens=False."
            )
        if len(_sequences(self.layout(is_pair))) > 1 + is_pair:
            raise ValueError(
                "The template repeats a text, so truncation cannot keep a row within "
                "sequence_length. Leave sequence_length out."
            )
        return max_length - added

    def single(
        self, tokens: Tokens, max_length: int | None = None, side: spec.Side = "right"
    ) -> Tokens:
        """Each row inside the template, cut on `side` to `max_length` tokens in all."""
        is_bare = len(self.layout(False)) == 1 and not self.added_count(False)
        if is_bare and max_length is None:
            return self._trimmed(tokens, tokens.splits, False)
        is_simple = len(tokens.columns()) == len(_sequences(self.layout(False))) == 1
        if max_length is None and is_simple and not self._ends_once:
            return _framed_ids(tokens, self.layout(False))
        starts, ends = tokens.splits[:-1], tokens.splits[1:]
        if max_length is not None and side == "right":
            ends = tf.minimum(ends, starts + self.room(max_length, False))
        elif max_length is not None:
            starts = tf.maximum(starts, ends - self.room(max_length, False))
        return self.frame(tokens, [Window(starts, ends)])[0]

    def frame(self, tokens: Tokens, windows: Sequence[Window]) -> tuple[Tokens, Tensor]:
        """The rows for one window or a pair, and the length of each item of the layout in each."""
        is_pair = len(windows) == 2
        layout = self.layout(is_pair)
        if self._ends_once:
            windows = [_without_last(tokens.ids, window, int(layout[-1].id)) for window in windows]
        added_ids = [item.id if _is_token(item) else 0 for item in layout]
        starts = tf.constant([slot * _is_token(item) for slot, item in enumerate(layout)])
        lengths = tf.constant([int(_is_token(item)) for item in layout])
        for name, window in zip("AB", windows, strict=False):
            slots = [int(item.id == name) for item in layout]
            starts += tf.expand_dims(window.starts + len(layout), 1) * slots
            lengths += tf.expand_dims(window.ends - window.starts, 1) * slots
        starts = tf.reshape(starts, [-1])
        sources, item_splits = arrays.ranges(starts, starts + tf.reshape(lengths, [-1]))

        added = {"ids": added_ids, "word_ids": [-1] * len(layout)}
        columns = {
            name: take(tf.concat([added.get(name, [0] * len(layout)), column], 0), sources)
            for name, column in tokens.columns().items()
        }
        framed = Tokens(item_splits[:: len(layout)], **columns)
        return self._trimmed(framed, item_splits, is_pair), lengths

    def _trimmed(self, tokens: Tokens, item_splits: Tensor, is_pair: bool) -> Tokens:
        if tokens.starts is None or not self.trims:
            return tokens
        columns = tokens.columns()
        starts, ends = columns["starts"], columns["ends"]
        for trim in self._trims:
            leading, trailing = columns["leading_spaces"], columns["trailing_spaces"]
            if trim.keeps_prefix_space:
                layout = self.layout(is_pair)
                # Only a sequence's first token may keep its prefix space. The others are sent to
                # position 0, where the flag is harmless, because that token is the template's.
                can_open = [int(str(item.id) not in trim.behind_template) for item in layout]
                opens = tf.reshape(item_splits[:-1], [-1, len(layout)]) * can_open
                is_first = arrays.mask_at(tf.reshape(opens, [-1]), tf.size(starts))
                is_prefix = (is_first | tf.equal(starts, 0)) & tf.equal(leading, 1)
                leading -= tf.cast(is_prefix, tf.int32)
            starts = tf.minimum(starts + leading, ends)
            ends = tf.where(ends >= trailing, tf.maximum(ends - trailing, starts), ends)
        return tokens._replace(starts=starts, ends=ends, leading_spaces=None, trailing_spaces=None)


def _framed_ids(tokens: Tokens, layout: Layout) -> Tokens:
    """Adds the template's tokens when only ids are wanted and nothing is cut.

    Each of them becomes a row of its own, so that one gather of rows does all the work.
    """
    added = [item.id for item in layout if _is_token(item)]
    count, numbers = len(added), iter(range(len(added)))
    splits = tf.concat([list(range(count)), tokens.splits + count], 0)
    first_rows = [next(numbers) if _is_token(item) else count for item in layout]
    texts = tf.expand_dims(tf.range(tf.size(tokens.splits) - 1), 1)
    rows = tf.reshape(texts * [int(not _is_token(item)) for item in layout] + first_rows, [-1])
    ids, splits = arrays.take_rows(tf.concat([added, tokens.ids], 0), splits, rows)
    return Tokens(splits[:: len(layout)], ids)


def _without_last(ids: Tensor, window: Window, index: int) -> Window:
    """Shortens each row that ends in the id `index`, which the template is about to add."""
    ends_in_it = take(tf.concat([[False], tf.equal(ids, index)], 0), window.ends)
    return Window(
        window.starts, tf.maximum(window.ends - tf.cast(ends_in_it, tf.int32), window.starts)
    )


def _is_token(item: TemplateSequence | TemplateToken) -> bool:
    return isinstance(item, TemplateToken)


def _sequences(layout: Layout) -> Layout:
    return tuple(item for item in layout if not _is_token(item))


def _layouts(
    step: spec.TemplateProcessing | spec.BertProcessing | spec.RobertaProcessing,
) -> tuple[Layout, Layout]:
    """The rows that `step` makes of a text and of a pair."""
    if isinstance(step, spec.TemplateProcessing):
        if {item.id for item in _sequences(step.single)} != {"A"}:
            raise Refusal("post_processor.single", step.single, "it must hold $A and not $B.")
        return step.single, step.pair
    sep = TemplateToken(step.sep_id)
    single = (TemplateToken(step.cls_id), _A, sep)
    if isinstance(step, spec.BertProcessing):
        return single, (*single, _B, TemplateToken(step.sep_id, 1))
    return single, (*single, sep, TemplateSequence("B", 0), sep)


def _trims(steps: Sequence[spec.PostProcessor], add_special_tokens: bool) -> tuple[_Trim, ...]:
    trims, behind_template = [], ""
    for step in steps:
        if isinstance(step, spec.ByteLevel | spec.RobertaProcessing) and step.trim_offsets:
            trims.append(_Trim(step.add_prefix_space, behind_template))
        if add_special_tokens and isinstance(step, spec.BertProcessing):
            behind_template = "A"
        if add_special_tokens and isinstance(step, spec.RobertaProcessing):
            behind_template = "AB"
    return tuple(trims)
