"""What `split_special_tokens` changes in a tokenizer."""

from dataclasses import replace

from keras_tokenize import spec


def without_control_tokens(tokenizer: spec.TokenizerSpec, byte_level: bool) -> spec.TokenizerSpec:
    """A spec in which no text gives a control id.

    Each control token is marked special, and the model may not give its id from its own vocabulary.
    A single character that has a role, such as `!` for padding, stays: the text needs it.
    """
    controls = tokenizer.special_ids
    declared = {token.id for token in tokenizer.added_tokens if token.special and not byte_level}
    prefix = getattr(tokenizer.model, "continuing_subword_prefix", "")
    suffix = getattr(tokenizer.model, "end_of_word_suffix", "")
    characters = {
        index
        for index in controls - declared
        if len((tokenizer.tokens[index] or "").removeprefix(prefix).removesuffix(suffix)) == 1
    }
    added = tuple(replace(t, special=t.id in controls) for t in tokenizer.added_tokens)
    tokenizer, hidden = replace(tokenizer, added_tokens=added), controls - characters
    if tokenizer.dictionary is not None:
        return replace(tokenizer, dictionary=replace(tokenizer.dictionary, hidden_ids=hidden))
    return replace(tokenizer, reserved_ids=tokenizer.reserved_ids | hidden)
