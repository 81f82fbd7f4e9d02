"""Spares a tokenizer the rewriting of every space as `▁`.

After that step a text holds no space. So the text can keep its spaces, if the rare literal `▁`
becomes a space too and the vocabulary is spelled the same way.
"""

from dataclasses import replace

from keras_tokenize import spec
from keras_tokenize.formats.prefix_space import ESCAPE_SPACES, PREPEND_AT_START
from keras_tokenize.stages.pre_tokenizers.metaspace import InsistentMetaspace


def with_plain_spaces(tokenizer: spec.TokenizerSpec) -> tuple[spec.TokenizerSpec, str]:
    """An equivalent spec, and the character of its vocabulary that a space now stands for."""
    if _prepends_at_start(tokenizer):
        stage = InsistentMetaspace("▁", "first", split=False)
        return replace(tokenizer, normalizers=(), pre_tokenizers=(stage,)), "▁"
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


def _prepends_at_start(tokenizer: spec.TokenizerSpec) -> bool:
    """Whether this is Llama 2's pipeline with `legacy` off, and no added token sees a space."""
    return (
        (tokenizer.normalizers, tokenizer.pre_tokenizers) == ((ESCAPE_SPACES,), PREPEND_AT_START)
        and "▁" in tokenizer.model.vocab
        and not any(
            token.normalized and (token.lstrip or token.rstrip or {" ", "▁"} & set(token.content))
            for token in tokenizer.added_tokens
        )
    )
