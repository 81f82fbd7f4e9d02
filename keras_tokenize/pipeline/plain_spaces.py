"""Spares a tokenizer the rewriting of every space as `▁`.

After that step a text holds no space. So the text can keep its spaces, if the rare literal `▁`
becomes a space too and the vocabulary is spelled the same way.
"""

from dataclasses import replace

from keras_tokenize import spec


def with_plain_spaces(tokenizer: spec.TokenizerSpec) -> tuple[spec.TokenizerSpec, str]:
    """An equivalent spec, and the character of its vocabulary that a space now stands for."""
    match tokenizer.pre_tokenizers:
        case (*_, spec.Metaspace(replacement)) if replacement in tokenizer.model.vocab:
            return tokenizer, replacement
    if tokenizer.pre_tokenizers or not tokenizer.normalizers:
        return tokenizer, " "
    *earlier, last = tokenizer.normalizers
    if isinstance(last, spec.SentencePieceNormalizer):
        return tokenizer, "▁" if last.escape_whitespaces else " "
    sees_spaces = any(
        token.normalized and (token.lstrip or token.rstrip) for token in tokenizer.added_tokens
    )
    if (
        last != spec.Replace(spec.Pattern(" "), "▁")
        or sees_spaces
        or "▁" not in tokenizer.model.vocab
    ):
        return tokenizer, " "
    if earlier[-1:] == [spec.Prepend("▁")]:
        earlier[-1] = spec.Prepend(" ")
    return replace(tokenizer, normalizers=(*earlier, spec.Replace(spec.Pattern("▁"), " "))), "▁"
