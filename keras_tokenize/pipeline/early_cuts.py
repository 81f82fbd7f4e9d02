"""Under truncation, only the end of a long text that is kept gets tokenized.

Each round takes so many bytes of each text, up to a seam. A text that gave too few tokens goes into
the next round, with more bytes.
"""

import functools
from collections.abc import Callable

import tensorflow as tf

from keras_tokenize import arrays
from keras_tokenize.arrays import Tensor, positions, take
from keras_tokenize.pipeline import chunks, resuming
from keras_tokenize.pipeline.encoder import Encoder
from keras_tokenize.runtime import routes
from keras_tokenize.stages.post_processors.truncation import Demand
from keras_tokenize.text.tokens import Tokens

# A further round takes this much more than the tokens so far suggest.
_MARGIN = 1.25


def can_cut_early(encoder: Encoder, demand: Demand) -> bool:
    """Word ids count from a text's start, so they need all of its words."""
    if demand.side == "right":
        return encoder.seams.exist
    return not encoder.has_word_ids and encoder.seams.can_resume(word_ids=False)


def encode_enough(
    encoder: Encoder, encode: Callable[[Tensor], Tokens], demand: Demand, texts: Tensor
) -> Tokens:
    """For each text, all its tokens, or at least as many of the kept end as `demand` asks for."""
    sizes = chunks.checked_sizes(texts)
    cuttable_sizes = sizes
    if demand.side == "left" and encoder.unit:
        cuttable_sizes *= tf.cast(encoder.seams.keep_offsets(texts), tf.int32)
    attempt = functools.partial(_last_bytes if demand.side == "left" else _first_bytes, encoder)

    def step(
        is_due: Tensor, reach: Tensor, taken: Tensor, places: Tensor, pool: chunks.Columns
    ) -> tuple:
        """`pool` has the rows of all rounds, and `places` says which is the latest of each text."""
        # Beyond half of a text, a failed round would cost more than a good one saves.
        reach *= tf.cast(is_due & (reach < cuttable_sizes // 2), tf.int32)
        rows = positions(is_due)
        tokens, spans = attempt(encode, texts, sizes * tf.cast(is_due, tf.int32), reach, rows)
        places = arrays.overwrite(places, rows, tf.size(pool["splits"]) + tf.range(tf.size(rows)))
        new = chunks.as_columns(tokens)
        pool = {name: tf.concat([pool[name], new[name]], 0) for name in pool}

        taken, counts = tf.where(is_due, spans, taken), take(pool["splits"], places)
        wanted = demand.wanted(counts, tf.equal(taken, sizes), sizes)
        growth = tf.maximum(_MARGIN * _floats(wanted) / _floats(counts + 1), 1.5)
        reach = tf.minimum(growth * _floats(tf.maximum(reach, taken) + 1), _floats(sizes))
        return (taken < sizes) & (counts < wanted), tf.cast(reach, tf.int32), taken, places, pool

    zeros = tf.zeros_like(sizes)
    pool = dict.fromkeys(encoder.chunk.outputs.tensors(), tf.zeros([0], tf.int32))
    state = (sizes >= 0, zeros + routes.first_reach(demand.least), zeros, zeros, pool)
    *_, taken, places, pool = tf.while_loop(
        lambda is_due, *_: tf.reduce_any(is_due),
        step,
        state,
        shape_invariants=tf.nest.map_structure(lambda _: tf.TensorShape([None]), state),
    )
    tokens = chunks.from_columns(pool).take_rows(places)
    if demand.side == "right" or not encoder.unit:
        return tokens
    skipped = sizes - taken
    if encoder.unit == "char":
        skipped = _count_chars(encoder, tf.strings.substr(texts, zeros, skipped), skipped)
    return resuming.shifted(tokens, arrays.repeat(skipped, arrays.lengths_of(tokens.splits)))


def _first_bytes(
    encoder: Encoder,
    encode: Callable[[Tensor], Tokens],
    texts: Tensor,
    sizes: Tensor,
    reach: Tensor,
    rows: Tensor,
) -> tuple[Tokens, Tensor]:
    """The tokens of `rows`, and the bytes taken of each text. A reach of 0 takes all."""
    seams = encoder.seams.find(texts, reach, sizes * tf.sign(reach), resumes=False).seams
    ends = tf.where(seams > 0, seams, sizes)
    return encode(take(tf.strings.substr(texts, 0 * ends, ends), rows)), ends


def _last_bytes(
    encoder: Encoder,
    encode: Callable[[Tensor], Tokens],
    texts: Tensor,
    sizes: Tensor,
    reach: Tensor,
    rows: Tensor,
) -> tuple[Tokens, Tensor]:
    """Like `_first_bytes`. Offsets count from the lead."""
    leads, seams = encoder.seams.find(texts, sizes - reach, sizes, resumes=True)
    strings = take(tf.strings.substr(texts, leads, sizes - leads), rows)
    tokens = encode(resuming.with_leads(strings, take(seams - leads, rows)))
    return resuming.trimmed(tokens, resuming.shared_counts(tokens)[0]), sizes - leads


def _count_chars(encoder: Encoder, texts: Tensor, sizes: Tensor) -> Tensor:
    def count(rows: slice) -> chunks.Columns:
        return {"chars": encoder.long_texts.count_chars(texts[rows])}

    return chunks.by_chunks(count, sizes, ["chars"])["chars"]


def _floats(values: Tensor) -> Tensor:
    return tf.cast(values, tf.float64)
