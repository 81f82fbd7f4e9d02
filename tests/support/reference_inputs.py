"""What `tokenizers` gives for the settings of a `ModelInputs` layer."""

from tokenizers import Tokenizer, models

_FIRST = 1 << 30


def expected_inputs(
    reference,
    samples,
    pad_id,
    add_special_tokens=True,
    sequence_length=None,
    truncation="longest_first",
    stride=None,
    padding_side="right",
    truncation_side="right",
    is_split_into_words=False,
):
    """Every output as nested lists. `reference` is left without truncation and padding."""
    reference.no_truncation()
    if sequence_length is not None:
        reference.enable_truncation(
            sequence_length, stride=stride or 0, strategy=truncation, direction=truncation_side
        )
    reference.enable_padding(direction=padding_side, pad_id=pad_id, length=sequence_length)
    encodings = reference.encode_batch(
        samples, is_pretokenized=is_split_into_words, add_special_tokens=add_special_tokens
    )
    settings = reference.truncation, reference.padding
    reference.no_truncation()
    reference.no_padding()
    numbered = _stand_in_rows(
        reference, samples, is_split_into_words, add_special_tokens, *settings
    )
    numbered = [
        row for first in numbered for row in [first, *first.overflowing * (stride is not None)]
    ]
    windows = [[first] if stride is None else [first, *first.overflowing] for first in encodings]
    rows = [row for sample in windows for row in sample]
    return {
        "input_ids": [row.ids for row in rows],
        "attention_mask": [row.attention_mask for row in rows],
        "token_type_ids": [row.type_ids for row in rows],
        "special_tokens_mask": [row.special_tokens_mask for row in rows],
        "offset_mapping": [list(map(list, row.offsets)) for row in rows],
        "word_ids": [[-1 if word is None else word for word in row.word_ids] for row in rows],
        "sequence_ids": [[max(index - _FIRST, -1) for index in row.ids] for row in numbered],
        "overflow_to_sample_mapping": [i for i, sample in enumerate(windows) for _ in sample],
    }


def _stand_in_rows(reference, samples, is_split, add_special_tokens, truncation, padding):
    """The same rows, with an id that numbers its text in place of each of a text's tokens.

    The reference's own `sequence_ids` are mixed up in further windows and after some templates.
    """
    stand_in = Tokenizer(models.WordLevel({"A": _FIRST, "B": _FIRST + 1}, "A"))
    stand_in.post_processor = reference.post_processor
    if truncation:
        stand_in.enable_truncation(**truncation)
    stand_in.enable_padding(**padding)

    def words(text, name):
        return [name] * len(reference.encode(text, None, is_split, add_special_tokens=False))

    inputs = [tuple(map(words, s, "AB")) if type(s) is tuple else words(s, "A") for s in samples]
    return stand_in.encode_batch(inputs, True, add_special_tokens)
