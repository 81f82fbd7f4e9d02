"""The rules that vocabularies, merges and added tokens obey, whichever file they come from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from keras_tokenize import spec
from keras_tokenize.errors import Refusal, shown
from keras_tokenize.formats.fields import checked_id, is_unicode, typed
from keras_tokenize.limits import MAX_ID

Merges = tuple[tuple[str, str], ...]


def checked_vocab(vocab: Any, field: str) -> dict[str, int]:
    """A mapping from tokens to distinct ids."""
    if not typed(vocab, dict, field):
        raise Refusal(field, vocab, "it has no tokens. Train the tokenizer first.")
    ids = vocab.values()
    if (
        set(map(type, ids)) == {int}
        and 0 <= min(ids) <= max(ids) <= MAX_ID
        and len(set(ids)) == len(vocab)
        and set(map(type, vocab)) == {str}
        and is_unicode("".join(vocab))
    ):
        return vocab
    owners: dict[int, str] = {}
    for token, index in vocab.items():
        typed(token, str, f"a token of {field}")
        entry = f"{field}[{shown(token)}]"
        if (owner := owners.setdefault(checked_id(index, entry), token)) != token:
            raise Refusal(entry, index, f"so is the id of {shown(owner)}. Give each token its own.")
    return vocab


def checked_merges(
    entries: Iterable[Any],
    vocab: Mapping[str, int],
    field_at: Callable[[int], str],
    prefix: str = "",
) -> Merges:
    """Pairs from entries that are pairs or "left right"; `field_at` names an entry by position."""
    merges: dict[tuple[str, str], None] = {}
    for position, entry in enumerate(entries):
        pair = entry
        if isinstance(entry, str):
            if not entry or entry.startswith("#version"):
                continue
            pair = entry.split(" ")
        left, right = pair if isinstance(pair, list | tuple) and len(pair) == 2 else (None, None)
        if not (isinstance(left, str) and isinstance(right, str) and left and right):
            reason = "a merge must be two tokens, as a pair or with one space between them."
            raise Refusal(field_at(position), entry, reason)
        if prefix and not right.startswith(prefix):
            reason = f"its second token must start with the word prefix {shown(prefix)}."
            raise Refusal(field_at(position), entry, reason)
        merged = left + right[len(prefix) :]
        if left not in vocab or right not in vocab or merged not in vocab:
            absent = next(token for token in (left, right, merged) if token not in vocab)
            raise Refusal(
                field_at(position),
                entry,
                f"{shown(absent)} is not in the vocabulary. "
                "Use the whole vocabulary and merges of one and the same tokenizer.",
            )
        merges.pop((left, right), None)  # A merge that is listed twice has the later rank.
        merges[left, right] = None
    return tuple(merges)


def with_ids(tokens: Iterable[spec.AddedToken], model: spec.Model) -> tuple[spec.AddedToken, ...]:
    """Numbers added tokens as `tokenizers` does, which ignores the ids that a file states.

    A token keeps its id in the model's vocabulary, or else takes the next after the model's size.
    """
    vocab = model.vocab
    next_id = len(model.pieces if isinstance(model, spec.Unigram) else vocab)
    ids_past_size = {index for index in vocab.values() if index >= next_id}
    numbered: dict[str, spec.AddedToken] = {}
    for token in tokens:
        if earlier := numbered.get(token.content):
            token = replace(token, id=earlier.id, special=earlier.special or token.special)
        elif token.content in vocab:
            token = replace(token, id=vocab[token.content])
        elif not token.content:
            continue
        elif next_id in ids_past_size:
            raise Refusal(
                "an added token",
                token.content,
                f"it would take id {next_id}, which another token has, because the vocabulary "
                "skips ids. List it in the vocabulary, with an id of its own.",
            )
        else:
            token = replace(token, id=checked_id(next_id, f"the id of {shown(token.content)}"))
            next_id += 1
        numbered[token.content] = token
    return tuple(sorted((t for t in numbered.values() if t.content), key=lambda token: token.id))


def matched_in_python(
    earlier: Iterable[spec.AddedToken],
    tokens: Iterable[spec.AddedToken],
    vocab: Mapping[str, int],
    next_id: int,
) -> tuple[spec.AddedToken, ...]:
    """`earlier` and then `tokens`, as the classes of `transformers` that run in Python add them.

    Those classes match tokens in the raw text, and pass over a plain one that is added already.
    """
    added = {token.content: token for token in earlier}
    for token in tokens:
        is_plain = not (token.lstrip or token.rstrip or token.single_word)
        if not token.content or (token.content in added and is_plain):
            continue
        if before := added.get(token.content):
            token = replace(token, id=before.id, special=before.special or token.special)
        elif token.content in vocab:
            token = replace(token, id=vocab[token.content])
        else:
            token = replace(token, id=checked_id(next_id, f"the id of {shown(token.content)}"))
            next_id += 1
        added[token.content] = token
    _check_python_matching(list(added.values()))
    by_id = sorted(added.values(), key=lambda token: token.id)
    return tuple(replace(token, normalized=False) for token in by_id)


def _check_python_matching(tokens: Sequence[spec.AddedToken]) -> None:
    """In these two cases the Python code glues a token to its neighbours, or cuts into it."""
    strips = any(token.lstrip or token.rstrip for token in tokens)
    for token in tokens:
        if token.single_word:
            reason = "single_word cannot be run exactly with this tokenizer. Set it to false."
            raise Refusal("an added token", token.content, reason)
        if strips and token.content != token.content.strip():
            reason = "another token strips the white space at its edge. Leave that space out."
            raise Refusal("an added token", token.content, reason)


def special(contents: Sequence[str]) -> list[spec.AddedToken]:
    """Special tokens that wait for `with_ids`."""
    return [spec.AddedToken(0, content) for content in contents]


def numbered(tokens: Iterable[str]) -> dict[str, int]:
    return {token: index for index, token in enumerate(tokens)}
