"""A sequence of decoder steps.

The steps up to the first one that merges tokens are applied to the vocabulary at load, once for
each place in a row that they tell apart. For most tokenizers a call is then a single gather.

vocabulary   "▁a"  "b"          table    " a"  "b"  |  "a"  "b"        later | first
ids          0  0  1            entries  2  0  1          text  "a ab"
"""

from collections.abc import Mapping, Sequence

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize import spec as specs
from keras_tokenize.arrays import Tensor, after, positions, take
from keras_tokenize.errors import Refusal
from keras_tokenize.stages.decoders.anchors import Anchors, has_barrier, is_empty, is_finished
from keras_tokenize.stages.decoders.byte_fallback import merge_byte_runs, read_byte_tokens
from keras_tokenize.stages.decoders.sentencepiece import SentencePieceDecoder
from keras_tokenize.stages.decoders.surfaces import surfaces
from keras_tokenize.stages.decoders.token_steps import Rewrite, replace_in_turn, strip
from keras_tokenize.stages.decoders.token_table import STAND_IN, KnownIds, TokenTable, UnknownIds
from keras_tokenize.text import Text
from keras_tokenize.text.utf8 import ill_formed, replace_invalid

_MERGING = specs.ByteFallback | specs.ByteLevel | specs.Fuse | specs.Utf8Decoder


class Decoder(tf.Module):
    """Decodes as the tokenizer's reference does.

    Args:
        spec: The tokenizer.
        normalized_added: The normalized form of added tokens, by id, which is what they decode to.
    """

    def __init__(
        self, spec: specs.TokenizerSpec, normalized_added: Mapping[int, str] | None = None
    ) -> None:
        super().__init__()
        first, *later = spec.decoders or (None,)
        self._is_sentencepiece = isinstance(first, specs.SentencePieceDecoder | specs.PieceDecoder)
        self._rewrites = []
        if self._is_sentencepiece:
            self._decode: tf.Module = SentencePieceDecoder(spec)
            self._rewrites = [Rewrite(step) for step in later if step != specs.Fuse()]
        else:
            self._decode = _Steps(spec, normalized_added or {})

    def __call__(
        self,
        ids: Tensor,
        splits: Tensor,
        skip_special_tokens: bool,
        raw_bytes: bool,
        unknown_ids: UnknownIds = "fail",
    ) -> Tensor:
        """A string for each row of `ids`."""
        texts = self._decode(ids, splits, skip_special_tokens, raw_bytes, unknown_ids)
        for rewrite in self._rewrites:
            texts = rewrite(texts, True, True)
        return texts

    def settled(
        self,
        ids: Tensor,
        splits: Tensor,
        skip_special_tokens: bool,
        is_open: Tensor,
        unknown_ids: UnknownIds = "fail",
    ) -> Tensor:
        """Each row's text or, where `is_open`, the start of it that no further id can change."""
        if not self._is_sentencepiece:
            return self._decode(ids, splits, skip_special_tokens, False, unknown_ids, is_open)
        texts = self._decode(ids, splits, skip_special_tokens, False, unknown_ids)
        # Here each byte of an unfinished character decodes to a U+FFFD.
        texts = _without_unfinished(texts, is_open, 3)
        for rewrite in self._rewrites:
            texts = rewrite(tf.where(is_open, rewrite.without_open_match(texts), texts), True, True)
        return texts

    @property
    def known_ids(self) -> KnownIds:
        return self._decode.known

    @property
    def table(self) -> TokenTable:
        """Its first entries are what each id stands for in the middle of a row."""
        return self._decode.table

    def anchors(self) -> Anchors:
        """Where a stream may start to decode. This runs eagerly."""
        if self._is_sentencepiece:
            return self._decode.anchors([rewrite.touched for rewrite in self._rewrites])
        return self._decode.anchors()


class _Steps(tf.Module):
    """Every decoder but that of `sentencepiece`."""

    def __init__(self, spec: specs.TokenizerSpec, normalized_added: Mapping[int, str]) -> None:
        super().__init__()
        tokens = list(spec.tokens)
        for index, token in normalized_added.items():
            tokens[index] = token
        self.known = KnownIds(tokens, {add.content for add in spec.added_tokens if add.special})
        tokens.append(STAND_IN)
        self._size = len(tokens)

        steps = (None,) if spec.decoders is None else spec.decoders
        cut = next((i for i, step in enumerate(steps) if isinstance(step, _MERGING)), len(steps))
        self._merge = steps[cut] if cut < len(steps) else specs.Fuse()
        self._later_steps = steps[cut + 1 :]
        if specs.ByteFallback() in self._later_steps:
            raise Refusal(
                "decoder",
                [type(step).__name__ for step in steps],
                "ByteFallback must come once, and before any Fuse or ByteLevel. Move it up.",
            )
        if any(isinstance(step, specs.CTC) for step in steps[1:]):
            names = [type(step).__name__ for step in steps]
            raise Refusal("decoder", names, "CTC must come once, and first. Move it up.")
        self._groups_repeats = isinstance(next(iter(steps), None), specs.CTC | specs.FrameDecoder)
        self._closing_replacements = _closing_replacements(steps)
        self._later_rewrites = [Rewrite(step) for step in self._later_steps]

        rewrites = [
            Rewrite(step) for step in steps[:cut] if not isinstance(step, specs.FrameDecoder)
        ]
        if isinstance(self._merge, specs.ByteLevel):
            rewrites.append(Rewrite(self._merge))
        self._reads_first = any(rewrite.reads_first for rewrite in rewrites)
        self._reads_last = any(rewrite.reads_last for rewrite in rewrites)
        entries = self._variants(tf.constant(surfaces(spec, tokens), tf.string), rewrites)
        self._is_byte = None
        if isinstance(self._merge, specs.ByteFallback):
            entries, self._is_byte = read_byte_tokens(entries)
        self.table = TokenTable(entries)

    def _variants(self, tokens: Tensor, rewrites: list[Rewrite]) -> Tensor:
        variants = []
        for is_last in (False, True)[: 1 + self._reads_last]:
            for is_first in (False, True)[: 1 + self._reads_first]:
                variant = tokens
                for rewrite in rewrites:
                    variant = rewrite(variant, is_first, is_last)
                variants.append(variant)
        return tf.concat(variants, 0)

    def __call__(
        self,
        ids: Tensor,
        splits: Tensor,
        skip_special_tokens: bool,
        raw_bytes: bool,
        unknown_ids: UnknownIds,
        is_open: Tensor | None = None,
    ) -> Tensor:
        entries, splits = self.known(ids, splits, skip_special_tokens, unknown_ids)
        if self._groups_repeats:
            entries, splits = _without_repeats(entries, splits)
        is_first = arrays.mask_at(splits, tf.size(entries))
        if self._reads_first:
            entries += tf.cast(is_first, tf.int32) * self._size
        if self._reads_last:
            entries += tf.cast(after(is_first), tf.int32) * (self._size << self._reads_first)
        if is_open is not None:
            self._require_streamable()
            entries, splits = self._settled_entries(entries, splits, is_open)

        tokens = self.table(entries)
        if self._is_byte is not None:
            is_byte = take(self._is_byte, entries)
            tokens, splits = merge_byte_runs(tokens, splits, is_byte, raw_bytes)
        else:
            tokens, splits = _fused(tokens, splits, self._merge, raw_bytes, is_open)
        is_fused = self._is_byte is None
        closing = self._closing_replacements
        count = len(self._later_steps) - len(closing)
        for step, rewrite in zip(self._later_steps[:count], self._later_rewrites, strict=False):
            if not isinstance(step, specs.Fuse):
                is_first, strings = arrays.mask_at(splits, splits[-1]), tokens.strings()
                if is_open is not None and is_fused:
                    strings = tf.where(is_open, rewrite.without_open_match(strings), strings)
                tokens = Text.from_strings(rewrite(strings, is_first, after(is_first)))
            is_fused |= isinstance(step, _MERGING)
            if isinstance(step, _MERGING):
                tokens, splits = _fused(tokens, splits, step, raw_bytes, is_open)
        texts = Text(tokens.data, take(tokens.bounds, splits)).strings()
        return replace_in_turn(texts, closing, is_open) if closing else texts

    def anchors(self) -> Anchors:
        later = [
            rewrite
            for step, rewrite in zip(self._later_steps, self._later_rewrites, strict=True)
            if not isinstance(step, specs.Fuse)
        ]
        tokens = self.table.whole()
        only_joins = not later and isinstance(self._merge, specs.Fuse)
        mask = has_barrier(tokens, [rewrite.touched for rewrite in later]) | only_joins
        if self._is_byte is not None:
            mask &= ~self._is_byte.numpy()
        # A stream's first token is rewritten as a row's first, and its last one may be unsettled.
        # Where that can change the text after it, neither counts.
        reads_first = self._reads_first or any(rewrite.reads_first for rewrite in later)
        needed = 1 + (reads_first and not only_joins) + self._reads_last
        if self._groups_repeats and needed > 1:
            mask[:] = False  # Two anchors could turn out to be one.
        is_plain = (
            mask & is_finished(tokens) & (not (later or self._reads_last or self._groups_repeats))
        )
        # An empty token still ends a run of bytes, and takes the last place from the token before.
        is_silent = is_empty(tokens) & (self._is_byte is None and not self._reads_last)
        # An id counts only if it does so in every place of a row.
        mask, is_plain, is_silent = (
            each.reshape(-1, self._size).all(0) for each in (mask, is_plain, is_silent)
        )
        return Anchors(mask, needed, is_plain, is_silent)

    def _settled_entries(
        self, entries: Tensor, splits: Tensor, is_open: Tensor
    ) -> tuple[Tensor, Tensor]:
        """In rows that may still grow, drops the last tokens if the next id could change them."""
        starts, ends = splits[:-1], splits[1:]
        settled = ends - int(self._reads_last)
        if self._is_byte is not None:
            # One bad byte spoils its whole run, so a run is settled only once it has ended.
            run_ends = tf.concat([[0], positions(~take(self._is_byte, entries)) + 1], 0)
            last = arrays.count_below(run_ends, tf.maximum(settled, 0), inclusive=True) - 1
            settled = take(run_ends, last)
        kept, splits = arrays.ranges(starts, tf.where(is_open, tf.maximum(settled, starts), ends))
        return take(entries, kept), splits

    def _require_streamable(self) -> None:
        is_fused = self._is_byte is None
        for step, rewrite in zip(self._later_steps, self._later_rewrites, strict=True):
            reaches_back = not rewrite.can_stream if is_fused else rewrite.reads_last
            if reaches_back and not isinstance(step, specs.Fuse):
                raise ValueError(
                    f"This tokenizer cannot stream: with its decoder's {type(step).__name__} step, "
                    "a later id can change earlier text. Decode the finished ids instead."
                )
            is_fused |= isinstance(step, _MERGING)


def _without_repeats(ids: Tensor, splits: Tensor) -> tuple[Tensor, Tensor]:
    """Keeps the first id of each run of equal ones."""
    differs = tf.not_equal(ids, tf.concat([[-1], ids], 0)[:-1])
    kept = positions(differs | arrays.mask_at(splits, tf.size(ids)))
    return take(ids, kept), arrays.count_below(kept, splits)


def _closing_replacements(steps: Sequence[object]) -> tuple[specs.Replace, ...]:
    """The last steps, if they replace strings in whole rows, as cleaning up spaces does."""
    closing: tuple[specs.Replace, ...] = ()
    for step in reversed(steps):
        if not (
            isinstance(step, specs.Replace) and step.pattern.text and not step.pattern.is_regex
        ):
            return closing if isinstance(step, specs.Fuse | specs.ByteLevel) else ()
        closing = (step, *closing)
    return ()


def _fused(
    tokens: Text, splits: Tensor, step: object, raw_bytes: bool, is_open: Tensor | None
) -> tuple[Text, Tensor]:
    """Each row as one token. A step that joins bytes makes it valid UTF-8."""
    text = Text(tokens.data, take(tokens.bounds, splits))
    if isinstance(step, specs.Utf8Decoder) and not raw_bytes:
        kept = positions(~ill_formed(text))
        text = Text(take(text.data, kept), arrays.count_below(kept, text.bounds))
    if isinstance(step, specs.ByteLevel) and not raw_bytes:
        text = replace_invalid(text)
        if is_open is not None:
            text = Text.from_strings(_without_unfinished(text.strings(), is_open, 1))
    return text, tf.range(tf.size(splits))


def _without_unfinished(texts: Tensor, is_open: Tensor, marks: int) -> Tensor:
    """Drops the closing U+FFFD, up to `marks` of them, that may yet become a character."""
    return tf.where(is_open, strip(texts, "\ufffd", 0, marks), texts)
