"""Small tokenizer files, for tests that load many."""

import io
import json
from functools import cache

import sentencepiece
import tokenizers

from keras_tokenize import spec
from tests.support.material import PROSE

TEXTS = PROSE[:600]


@cache
def byte_pairs():
    """A vocabulary and its merges, some of which start with `#`."""
    trained = tokenizers.ByteLevelBPETokenizer()
    specials = ["<s>", "<pad>", "</s>", "<unk>", "<|endoftext|>"]
    texts = TEXTS + ["####", "#!"] * 200
    trained.train_from_iterator(texts, 500, show_progress=False, special_tokens=specials)
    model = json.loads(trained.to_str())["model"]
    return model["vocab"], [tuple(merge) for merge in model["merges"]]


@cache
def word_pieces():
    trained = tokenizers.BertWordPieceTokenizer(lowercase=False)
    trained.train_from_iterator(TEXTS, 400, show_progress=False)
    return sorted(trained.get_vocab(), key=trained.token_to_id)


@cache
def sentencepiece_model(model_type, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(TEXTS),
        model_writer=model,
        model_type=model_type,
        vocab_size=600,
        byte_fallback=model_type == "bpe",
        control_symbols=["[CLS]", "[SEP]"],
        user_defined_symbols=["<sep>", "()"],
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def write_vocabulary_files(folder, kind):
    """`kind` is "bytes", "word ends" (CLIP's), "words", or the type of a SentencePiece model."""
    if kind in ("bytes", "word ends"):
        vocab, merges = byte_pairs()
        if kind == "word ends":
            ends = [f"{token}</w>" for token in vocab if len(token) == 1]
            vocab = {token: index for index, token in enumerate([*vocab, *ends])}
        (folder / "vocab.json").write_text(json.dumps(vocab, ensure_ascii=False), "utf-8")
        lines = ["#version: 0.2", *map(" ".join, merges), ""]
        (folder / "merges.txt").write_text("\n".join(lines), "utf-8")
    elif kind == "words":
        (folder / "vocab.txt").write_text("\n".join([*word_pieces(), ""]), "utf-8")
    elif kind == "unigram, padding first":
        model = sentencepiece_model("unigram", pad_id=0, eos_id=1, unk_id=2, bos_id=-1)
        (folder / "tokenizer.model").write_bytes(model)
    else:
        (folder / "tokenizer.model").write_bytes(sentencepiece_model(kind))


def roles_of(reference):
    """The roles that a `transformers` tokenizer reports."""
    return spec.Roles(
        reference.pad_token_id,
        reference.cls_token_id if reference.bos_token is None else reference.bos_token_id,
        reference.sep_token_id if reference.eos_token is None else reference.eos_token_id,
        reference.mask_token_id,
        reference.unk_token_id,
        reference.padding_side,
    )
