"""Which tokens pad, start, end, mask and stand for the unknown."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from keras_tokenize import spec

_CONVENTIONAL = {
    "pad": ("<pad>", "[PAD]", "<|pad|>", "<|padding|>"),
    "start": ("<s>", "[CLS]", "<bos>", "<|begin_of_text|>", "<|startoftext|>", "<|endoftext|>"),
    "end": ("</s>", "[SEP]", "<eos>", "<|end_of_text|>", "<|endoftext|>"),
    "mask": ("<mask>", "[MASK]"),
    "unk": ("<unk>", "[UNK]"),
}
ROLES = tuple(_CONVENTIONAL)


def with_roles(
    tokenizer: spec.TokenizerSpec,
    named: Mapping[str, str | None] | None = None,
    padding_side: spec.Side | None = None,
) -> spec.TokenizerSpec:
    """Gives roles to the `named` tokens, and the roles that are still open to conventional entries.

    A role that is named `None` stays empty.
    """
    named = named or {}
    ids: dict[str, int | None] = {}
    for role in ROLES:
        token = named.get(role, "")
        if token is None:
            ids[role] = None
        elif token and token in tokenizer.vocab:
            ids[role] = tokenizer.vocab[token]
        elif (earlier := getattr(tokenizer.roles, role)) is not None:
            ids[role] = earlier
        else:
            ids[role] = _conventional_id(tokenizer, role)
    side = padding_side or tokenizer.roles.padding_side
    return replace(tokenizer, roles=spec.Roles(**ids, padding_side=side))


def with_open_roles_filled(
    tokenizer: spec.TokenizerSpec, tokens: Collection[str]
) -> spec.TokenizerSpec:
    """Gives each role that has no token to one of `tokens`, if it has a conventional name."""
    ids: dict[str, Any] = {
        role: tokenizer.vocab[name]
        for role, names in _CONVENTIONAL.items()
        for name in reversed(names)
        if name in tokens and getattr(tokenizer.roles, role) is None
    }
    return replace(tokenizer, roles=replace(tokenizer.roles, **ids))


def unknown_id(model: spec.Model) -> int | None:
    if isinstance(model, spec.Unigram):
        return model.unk_id
    return None if model.unk_token is None else model.vocab.get(model.unk_token)


def _conventional_id(tokenizer: spec.TokenizerSpec, role: str) -> int | None:
    model = tokenizer.model
    if role == "unk" and (own := unknown_id(model)) is not None:
        return own
    specials = {token.content: token.id for token in tokenizer.added_tokens if token.special}
    for token in _CONVENTIONAL[role]:
        if token in specials:
            return specials[token]
    for token in _CONVENTIONAL[role]:
        if token in tokenizer.vocab and not _is_learned(token, model):
            return tokenizer.vocab[token]
    return None


def _is_learned(token: str, model: spec.Model) -> bool:
    """A vocabulary trained on HTML can hold `<s>` as an ordinary token, made by a merge."""
    cuts = {(token[:cut], token[cut:]) for cut in range(1, len(token))}
    return isinstance(model, spec.BPE) and not cuts.isdisjoint(model.merges)
