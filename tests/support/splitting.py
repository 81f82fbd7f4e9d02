"""Runs pre-tokenizers here and in `tokenizers`, and compares pieces and offsets."""

import dataclasses
import re

import numpy as np
import tensorflow as tf
from tokenizers import Regex, pre_tokenizers

from keras_tokenize import spec
from keras_tokenize.spelling import BYTE_ALPHABET
from keras_tokenize.stages.pre_tokenizers import PreTokenizers
from keras_tokenize.text import Text
from keras_tokenize.text.origins import with_origins


def reference_stage(stage):
    fields = dataclasses.asdict(stage)
    if "behavior" in fields:
        fields["behavior"] = re.sub("(?<=.)(?=[A-Z])", "_", stage.behavior).lower()
    if "pattern" in fields:
        pattern = stage.pattern
        fields["pattern"] = Regex(pattern.text) if pattern.is_regex else pattern.text
    return getattr(pre_tokenizers, type(stage).__name__)(**fields)


def regex_split(pattern, behavior="Isolated", invert=False):
    return spec.Split(spec.Pattern(pattern, is_regex=True), behavior, invert)


class Splitter:
    def __init__(self, *stages, traced=False):
        self.stages = PreTokenizers(stages)
        self.reference = pre_tokenizers.Sequence([reference_stage(stage) for stage in stages])
        signature = [tf.TensorSpec([None], tf.string)]
        self.run = tf.function(self._run, signature, autograph=False) if traced else self._run

    def _run(self, strings):
        text, starts, dropped = self.stages(with_origins(Text.from_strings(strings), "char"))
        return *text.tensors(), starts, tf.zeros_like(starts) if dropped is None else dropped

    def byte_pieces(self, texts):
        """For each text, each piece's bytes and the origins of its first and last byte."""
        outputs = self.run(tf.constant(texts, tf.string))
        data, bounds, origin, starts, dropped = (tensor.numpy() for tensor in outputs)
        assert starts[bounds[bounds < len(data)]].all()
        assert starts[1:][dropped[1:] != dropped[:-1]].all()
        cuts = np.append(np.flatnonzero(starts), len(data))
        kept = ~dropped[cuts[:-1]]
        firsts, stops = cuts[:-1][kept], cuts[1:][kept]
        data, rows = data.tobytes(), [[] for _ in texts]
        columns = np.searchsorted(bounds, firsts, "right") - 1, firsts, stops
        columns += origin[firsts], origin[stops - 1]
        for row, first, stop, *origins in np.stack(columns, 1).tolist():
            rows[row].append((data[first:stop], *origins))
        return rows

    def spelled(self, piece):
        if self.stages.byte_level:
            return piece.decode("latin-1").translate(BYTE_ALPHABET)
        return piece.decode()

    def check(self, texts):
        for text, pieces in zip(texts, self.byte_pieces(texts), strict=True):
            found = [(self.spelled(piece), (first, last + 1)) for piece, first, last in pieces]
            # Without any stage, the reference calls an empty text one empty piece.
            expected = self.reference.pre_tokenize_str(text) if text else []
            if found != expected:
                pairs = zip([*found, None], [*expected, None], strict=False)
                ours, theirs = next(pair for pair in pairs if pair[0] != pair[1])
                raise AssertionError(f"{text[:200]!r}: {ours} for {theirs} by {self.reference}")

    def check_every_path(self, texts):
        """The whole batch decides the path, so this runs wide, ASCII, mixed and empty ones."""
        self.check(texts)
        self.check([text for text in texts if text.isascii()])
        self.check([*texts[-100:], "plain" * 4000])
        self.check([])
        self.check(["", ""])


def random_texts(fragments, count, longest=12, seed=0):
    """Many short texts from few fragments reach the corners of a pattern in one call."""
    rng = np.random.default_rng(seed)
    picks = rng.integers(len(fragments), size=(count, longest)).tolist()
    lengths = rng.integers(longest + 1, size=count).tolist()
    return ["".join(fragments[i] for i in row[:n]) for row, n in zip(picks, lengths, strict=True)]


MIXED_TEXTS = random_texts(
    [*"  \n\n\r\t\xa0\u3000▁//''.!aAAstdé中😀²11ſ\u0301\u0301ǅÉ", "  ", "'re", "'LL", "'s", "123"],
    3000,
)
