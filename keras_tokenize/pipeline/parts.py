"""A huge text is cut at seams into *parts*, which then run in chunks like the rows of a batch.

text      to be or not to be
parts     to be
              e or not                each part starts with its lead
                     t to be
"""

from typing import NamedTuple

import tensorflow as tf

from keras_tokenize import arrays, limits
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.pipeline import chunks, resuming, stretches
from keras_tokenize.pipeline.encoder import Encoder
from keras_tokenize.runtime import routes
from keras_tokenize.runtime.flow import outer_branch
from keras_tokenize.text.tokens import Tokens

# Fewer than for a batch, so that one text stays within its bound on memory whatever the cores.
_CHUNKS_AT_ONCE = 4


class _Parts(NamedTuple):
    """The parts of all rows, as spans of the joined texts.

    Attributes:
        starts: Where each part starts, with its lead.
        ends: Where each part stops.
        lead_sizes: The bytes of each part's lead, and 0 for the first part of a row.
        splits: Where each row's parts start, and then the number of parts.
    """

    starts: Tensor
    ends: Tensor
    lead_sizes: Tensor
    splits: Tensor


def encode_in_parts(encoder: Encoder, texts: Tensor, sizes: Tensor) -> Tokens:
    joined = tf.strings.reduce_join(texts, 0, keepdims=True)
    parts = _cut(encoder, texts, joined, sizes)
    with stretches.within_limit(tf.reduce_max(parts.ends - parts.starts)):
        part_sizes = parts.ends - parts.starts
    next_lead_sizes = arrays.after(parts.lead_sizes)
    closings = tf.sign(next_lead_sizes) * encoder.closing_count

    def compute(rows: slice) -> chunks.Columns:
        strings = tf.strings.substr(joined, parts.starts[rows], part_sizes[rows])
        lead_sizes = parts.lead_sizes[rows]
        with stretches.within_limit(encoder.long_texts.normalized_size(strings)):
            tokens = encoder.chunk(resuming.with_leads(strings, lead_sizes))
        fronts, unshared = resuming.shared_counts(tokens, encoder.closing_count)
        fronts *= tf.sign(lead_sizes)
        columns = chunks.as_columns(resuming.trimmed(tokens, fronts, closings[rows]))
        columns["unshared"] = unshared
        if encoder.unit == "char":
            ends = part_sizes[rows] - next_lead_sizes[rows]
            columns["steps"] = encoder.long_texts.count_chars(
                tf.strings.substr(strings, 0 * ends, ends)
            )
        if tokens.word_ids is not None:
            columns["words"], columns["lead_words"] = tf.split(_word_counts(tokens), 2)
        return columns

    outputs = encoder.chunk.outputs
    extras = ["unshared"] + ["steps"] * (encoder.unit == "char")
    extras += ["words", "lead_words"] * encoder.has_word_ids
    most_tokens = tf.size(texts, tf.int64) * (
        limits.MAX_TEXT_TOKENS if len(outputs.columns()) == 1 else limits.MAX_TOKENS_WITH_DETAILS
    )
    names = [*outputs.tensors(), *extras]
    columns = chunks.by_chunks(compute, part_sizes, names, tf.int32, _CHUNKS_AT_ONCE, most_tokens)
    tokens = chunks.from_columns({name: columns[name] for name in outputs.tensors()})
    tokens = _without_tails(tokens, arrays.after(columns["unshared"]))
    lengths = arrays.lengths_of(tokens.splits)
    if encoder.unit:
        bases = _sums_before(columns.get("steps", part_sizes - next_lead_sizes), parts.splits)
        # The template's closing tokens keep their offsets of 0.
        unshifted = encoder.closing_count - closings
        counts = tf.reshape(tf.stack([lengths - unshifted, unshifted], 1), [-1])
        shifts = arrays.repeat(tf.reshape(tf.stack([bases, 0 * bases], 1), [-1]), counts)
        tokens = resuming.shifted(tokens, shifts)
    if tokens.word_ids is not None:
        bases = _sums_before(columns["words"] - columns["lead_words"], parts.splits)
        shifts = arrays.repeat(bases - columns["lead_words"], lengths)
        tokens = tokens._replace(word_ids=shifts + tokens.word_ids)
    return tokens._replace(splits=take(tokens.splits, parts.splits))


def _cut(encoder: Encoder, texts: Tensor, joined: Tensor, sizes: Tensor) -> _Parts:
    """Looks for a seam after every `PART_BYTES` of each text."""
    bounds = arrays.splits_of(sizes)
    if not encoder.seams.can_resume(encoder.has_word_ids):
        return _Parts(bounds[:-1], bounds[1:], 0 * sizes, tf.range(tf.size(bounds)))
    counts = tf.maximum(sizes - 1, 0) // routes.PART_BYTES
    if encoder.unit:
        counts *= tf.cast(encoder.seams.keep_offsets(texts), tf.int32)
    steps, splits = arrays.ranges(1, counts + 1)
    rows = arrays.row_ids(splits)
    starts = take(bounds, rows) + steps * routes.PART_BYTES
    ends = tf.minimum(starts + routes.PART_BYTES, take(bounds, rows + 1))
    found = encoder.seams.find(joined, starts, ends, resumes=True)
    kept = positions(found.seams > 0)
    leads, seams, rows = (take(column, kept) for column in (*found, rows))

    splits = arrays.count_below(kept, splits) + tf.range(tf.size(splits))
    resumed = rows + tf.range(1, tf.size(rows) + 1)
    slots = tf.concat([splits, resumed], 0)
    edges = arrays.place(tf.concat([bounds, seams], 0), slots, tf.size(slots))
    lead_sizes = arrays.place(seams - leads, resumed, splits[-1])
    return _Parts(edges[:-1] - lead_sizes, edges[1:], lead_sizes, splits)


def _without_tails(tokens: Tokens, counts: Tensor) -> Tokens:
    """Takes so many tokens off the end of each row, which is seldom any."""
    return Tokens(
        **outer_branch(
            tf.reduce_any(counts > 0),
            lambda: resuming.trimmed(tokens, 0 * counts, counts).tensors(),
            tokens.tensors,
        )
    )


def _word_counts(tokens: Tokens) -> Tensor:
    """How many words each row has, up to its last token."""
    lasts = take(tf.concat([[0], tokens.word_ids], 0), tokens.splits[1:])
    return (lasts + 1) * tf.sign(arrays.lengths_of(tokens.splits))


def _sums_before(values: Tensor, splits: Tensor) -> Tensor:
    """For each part, the sum of `values` over the earlier parts of its row."""
    sums = arrays.splits_of(values)
    return sums[:-1] - arrays.repeat(take(sums, splits[:-1]), arrays.lengths_of(splits))
