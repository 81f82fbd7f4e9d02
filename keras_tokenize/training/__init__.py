"""A new vocabulary for a tokenizer, from the trainers of `tokenizers` and `sentencepiece`."""

import io
import itertools
import json
import numbers
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sentencepiece
from tqdm.auto import tqdm

from keras_tokenize import spec
from keras_tokenize.formats import new_tokens, tokenizer_json
from keras_tokenize.formats.roles import ROLES, unknown_id
from keras_tokenize.formats.sentencepiece_model import (
    BYTE_PIECES,
    Piece,
    read_proto,
    sentencepiece_spec,
)
from keras_tokenize.formats.tokenizer_json.models import sees_only_bytes, units_of
from keras_tokenize.limits import MAX_ID
from keras_tokenize.spelling import BYTE_ALPHABET
from keras_tokenize.training.texts import texts_in

_SOURCE = "the trained tokenizer"
_FIRST_SIZE = 30_000  # As in the trainers of `tokenizers`.
# The trainer of `sentencepiece` skips sentences over 4,192 bytes, so longer lines are cut.
_SENTENCE = re.compile(r".{1,1000}(?: |$)|.{1000}", re.MULTILINE)
_KEPT_TRAINER_SETTINGS = (
    "allow_whitespace_only_pieces",
    "byte_fallback",
    "character_coverage",
    "max_sentencepiece_length",
    "split_by_number",
    "split_by_unicode_script",
    "split_by_whitespace",
    "split_digits",
    "treat_whitespace_as_suffix",
    "unk_surface",
)


def train(
    tokenizer: spec.TokenizerSpec, data: Any, vocabulary_size: int | None, progress: bool = True
) -> spec.TokenizerSpec:
    """The same pipeline, added tokens, template and roles over a vocabulary learned from `data`.

    Args:
        data: Texts in a list or a `tf.data.Dataset`, batched or not, or text files.
        vocabulary_size: The most tokens that the result may have, added tokens included. By
            default the present size, unless the tokenizer has learned nothing yet.
    """
    if tokenizer.python_class is not None:
        raise ValueError(
            f"{tokenizer.python_class.name}Tokenizer has no trainer. To extend its vocabulary, "
            "load it with added_tokens."
        )
    if vocabulary_size is None:
        is_untrained = tokenizer.vocab.keys() <= set(_kept_tokens(tokenizer))
        vocabulary_size = _FIRST_SIZE if is_untrained else len(tokenizer.tokens)
    if not isinstance(vocabulary_size, numbers.Integral) or not 1 < vocabulary_size <= MAX_ID:
        raise ValueError(f"vocabulary_size must be from 2 to {MAX_ID}, not {vocabulary_size!r}.")
    size = int(vocabulary_size)
    texts = itertools.dropwhile(lambda text: not text.strip(), texts_in(data))
    if (first := next(texts, None)) is None:
        raise ValueError("The training data holds no text.")
    is_flat_list = isinstance(data, list) and isinstance(data[0], str) and data[0] == first
    total = len(data) if is_flat_list else None
    with tqdm(
        itertools.chain([first], texts), "Training", total, unit=" texts", disable=not progress
    ) as counted:
        if tokenizer.sentencepiece_proto is None:
            trained = _with_tokenizers(tokenizer, counted, size, progress)
        else:
            added = new_tokens.tokens_beside_model(tokenizer)
            learned_size = size - sum(token.id not in tokenizer.reserved_ids for token in added)
            trained = _with_sentencepiece(tokenizer.sentencepiece_proto, counted, learned_size)
            trained = new_tokens.with_tokens_beside_model(trained, added)
    if len(trained.tokens) > size:
        raise ValueError(
            f"vocabulary_size is {size}, but the special tokens and the data's characters "
            f"alone need {len(trained.tokens)}. Ask for more."
        )

    def new_id(index: int) -> int:
        return trained.vocab[_token(tokenizer, index)]

    roles: dict[str, Any] = {role: new_id(index) for role, index in _role_ids(tokenizer).items()}
    return replace(
        trained,
        post_processors=tuple(
            spec.renumbered(stage, new_id) for stage in tokenizer.post_processors
        ),
        roles=replace(tokenizer.roles, **roles),
        options=tokenizer.options,
    )


def _role_ids(tokenizer: spec.TokenizerSpec) -> dict[str, int]:
    return {role: index for role in ROLES if (index := getattr(tokenizer.roles, role)) is not None}


def _token(tokenizer: spec.TokenizerSpec, index: int) -> str:
    if index >= len(tokenizer.tokens) or not (token := tokenizer.tokens[index]):
        raise ValueError(f"{tokenizer.source}: the template's id {index} has no token to keep.")
    return token


def _kept_tokens(tokenizer: spec.TokenizerSpec) -> list[str]:
    """The tokens that have a job, in their order, then those that let any text be spelled."""
    model = tokenizer.model
    ids = {token.id for token in tokenizer.added_tokens} | set(_role_ids(tokenizer).values())
    if (unknown := unknown_id(model)) is not None:
        ids.add(unknown)

    def note(index: int) -> int:
        ids.add(index)
        return index

    for stage in tokenizer.post_processors:
        spec.renumbered(stage, note)
    kept = [_token(tokenizer, index) for index in sorted(ids)]
    if getattr(model, "byte_fallback", False):
        kept += BYTE_PIECES
    if isinstance(model, spec.BPE | spec.WordPiece):
        kept += units_of(_alphabet(tokenizer), model)
    return list(dict.fromkeys(kept))


def _alphabet(tokenizer: spec.TokenizerSpec) -> list[str]:
    is_byte_level = sees_only_bytes(tokenizer.normalizers, tokenizer.pre_tokenizers)
    return sorted(BYTE_ALPHABET) if is_byte_level else []


def _with_tokenizers(
    tokenizer: spec.TokenizerSpec, texts: Iterable[str], size: int, progress: bool
) -> spec.TokenizerSpec:
    try:
        import tokenizers
    except ImportError:
        raise ImportError("Training needs the package's [train] extra.") from None

    model, splitters = tokenizer.model, tokenizer.pre_tokenizers
    if all(isinstance(stage, spec.Metaspace) for stage in splitters):
        # Llama's pipeline does not split, but its tokens are learned within words.
        splitters += (spec.Split(spec.Pattern("▁"), "MergedWithNext"),)
    learner = spec.TokenizerSpec(model, (), tokenizer.normalizers, splitters)
    reference = tokenizers.Tokenizer.from_str(json.dumps(tokenizer_json.dump(learner)))

    kept = _kept_tokens(tokenizer)
    if len(kept) > size:
        raise ValueError(
            f"vocabulary_size is {size}, but this tokenizer has {len(kept)} special tokens and "
            "bytes to keep. Ask for more."
        )
    options: dict[str, Any] = {"vocab_size": size, "show_progress": progress}
    for key in ("continuing_subword_prefix", "end_of_word_suffix"):
        if hasattr(model, key):
            options[key] = getattr(model, key)
    if isinstance(model, spec.Unigram):
        options["initial_alphabet"] = _alphabet(tokenizer)
        if model.unk_id is not None:
            options["unk_token"] = model.pieces[model.unk_id]
    kind = "Bpe" if isinstance(model, spec.BPE) else type(model).__name__
    trainer = getattr(tokenizers.trainers, f"{kind}Trainer")(special_tokens=kept, **options)
    try:
        reference.train_from_iterator(texts, trainer)
    except Exception as error:
        if type(error) is not Exception:  # The trainer's own errors have no narrower class.
            raise
        raise ValueError(f"Training with vocabulary_size={size} failed: {error}") from None

    learned = json.loads(reference.to_str())["model"]
    document = tokenizer_json.dump(replace(tokenizer, post_processors=()))
    document["model"] |= {k: learned[k] for k in ("vocab", "merges", "unk_id") if k in learned}
    return tokenizer_json.parse(document, _SOURCE)


def _with_sentencepiece(proto: bytes, texts: Iterable[str], size: int) -> spec.TokenizerSpec:
    model = read_proto(proto)
    settings, rules = model.trainer_spec, model.normalizer_spec
    options = {key: getattr(settings, key) for key in _KEPT_TRAINER_SETTINGS}

    def pieces(*kinds: int) -> list[str]:
        return [entry.piece for entry in model.pieces if entry.type in kinds]

    jobs = {getattr(settings, f"{key}_piece"): key for key in ("bos", "eos", "pad")}
    jobs[pieces(Piece.UNKNOWN)[0]] = "unk"
    options |= {f"{key}_id": -1 for key in jobs.values()}
    for index, piece in enumerate(p for p in pieces(Piece.UNKNOWN, Piece.CONTROL) if p in jobs):
        options |= {f"{jobs[piece]}_id": index, f"{jobs[piece]}_piece": piece}
    if controls := [piece for piece in pieces(Piece.CONTROL) if piece not in jobs]:
        options["control_symbols"] = controls
    if user_defined := pieces(Piece.USER_DEFINED):
        options["user_defined_symbols"] = user_defined
    if not rules.precompiled_charsmap:
        rules.name = "identity"  # Or the trainer would look up the rules by their name.
    normalizer = sentencepiece.SentencePieceNormalizer(
        model_proto=model.SerializeToString(),
        add_dummy_prefix=rules.add_dummy_prefix,
        escape_whitespaces=rules.escape_whitespaces,
        remove_extra_whitespaces=rules.remove_extra_whitespaces,
    )
    sentences = [sentence for text in texts for sentence in _SENTENCE.findall(text)]
    trained = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(sentences),
            model_writer=trained,
            normalizer=normalizer,
            model_type=settings.ModelType.Name(settings.model_type).lower(),
            vocab_size=size,
            hard_vocab_limit=False,
            minloglevel=2,
            **options,
        )
    except RuntimeError as error:
        raise ValueError(f"Training with vocabulary_size={size} failed: {error}") from None
    return sentencepiece_spec(trained.getvalue(), source=_SOURCE)
