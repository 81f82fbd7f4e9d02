"""Folders of the classes that `transformers` runs in Python.

    folder = FOLDERS["Marian"]()

The Hub gives ESM's and wav2vec2's. The others are laid out as their published folders are, over
vocabularies that are trained here.
"""

import functools
import io
import json
import random
import tempfile
from pathlib import Path

import sentencepiece
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES

from tests.support.families import hub_folder
from tests.support.material import PROSE, SHORT_TEXTS

_ROOT = tempfile.TemporaryDirectory()


@functools.cache
def _model(is_target=False, **options):
    """Only a target model has seen other scripts."""
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(SHORT_TEXTS + PROSE[600:900] if is_target else PROSE[:600]),
        model_writer=model,
        vocab_size=1500 if is_target else 600,
        hard_vocab_limit=False,
        num_threads=1,
        minloglevel=2,
        **options,
    )
    return model.getvalue()


def _dictionary(first, models, last=()):
    """The models' pieces in another order, without a few rare ones."""
    pieces = set()
    for model in models:
        processor = sentencepiece.SentencePieceProcessor(model_proto=model)
        pieces |= {processor.id_to_piece(i) for i in range(3, len(processor)) if i % 50 != 49}
    shuffled = sorted(pieces - {*first, *last})
    random.Random(0).shuffle(shuffled)
    return {token: index for index, token in enumerate([*first, *shuffled, *last])}


def _folder(files):
    folder = Path(tempfile.mkdtemp(dir=_ROOT.name))
    for name, contents in files.items():
        data = contents if isinstance(contents, bytes) else json.dumps(contents).encode()
        (folder / name).write_bytes(data)
    return folder


def marian(settings=None, **training):
    source, target = _model(**training), _model(True, **training)
    first, last = ["</s>", "<unk>", ">>de<<", ">>fr_CA<<"], ["<pad>"]
    vocabularies = {"vocab.json": _dictionary(first, [source, target], last)}
    if settings and settings.get("separate_vocabs"):
        vocabularies = {
            "vocab.json": _dictionary(first + last, [source]),
            "target_vocab.json": _dictionary(first + last, [target]),
        }
    return _folder(
        {
            "source.spm": source,
            "target.spm": target,
            "config.json": {"model_type": "marian"},
            "tokenizer_config.json": {"source_lang": "en", "target_lang": "de", **(settings or {})},
            **vocabularies,
        }
    )


def m2m100(settings=None, lists_languages=True):
    model = _model(model_type="bpe", user_defined_symbols="()")
    languages = [f"__{code}__" for code in FAIRSEQ_LANGUAGE_CODES["m2m100"]]
    listed = {"additional_special_tokens": languages} if lists_languages else {}
    return _folder(
        {
            "sentencepiece.bpe.model": model,
            "vocab.json": _dictionary(["<s>", "<pad>", "</s>", "<unk>"], [model], ["中", "▁x中"]),
            "config.json": {"model_type": "m2m_100"},
            "tokenizer_config.json": {"src_lang": None, "tgt_lang": "de", **(settings or {})},
            "special_tokens_map.json": listed,
        }
    )


def byt5(settings=None):
    return _folder(
        {
            "config.json": {"model_type": "t5", "tokenizer_class": "ByT5Tokenizer"},
            "tokenizer_config.json": settings or {},
        }
    )


def wav2vec2(settings, vocab):
    config = {"tokenizer_class": "Wav2Vec2CTCTokenizer", **settings}
    return _folder({"tokenizer_config.json": config, "vocab.json": vocab})


def _letters(letters):
    return {token: index for index, token in enumerate([*letters, "ch", "[UNK]", "[PAD]"])}


_FINE_TUNED = {"unk_token": "[UNK]", "pad_token": "[PAD]"}
_UNSTRIPPED = {
    f"{key}_token": {"__type": "AddedToken", "content": content, "normalized": True}
    for key, content in {"eos": "</s>", "unk": "<unk>", "pad": "<pad>"}.items()
}
_CLEANS_UP = {"clean_up_tokenization_spaces": True}
_RECIPES = {
    "Marian": marian,
    "M2M100": m2m100,
    "ESM": lambda: hub_folder("facebook/esm2_t6_8M_UR50D"),
    "ByT5": byt5,
    "wav2vec2": lambda: hub_folder("facebook/wav2vec2-base-960h"),
    "Marian with two vocabularies": lambda: marian({"separate_vocabs": True, **_CLEANS_UP}),
    "Marian with byte fallback": lambda: marian(byte_fallback=True),
    "M2M100 for WMT 21": lambda: m2m100({"language_codes": "wmt21", "src_lang": "ja"}, False),
    "ByT5 without stripping": lambda: byt5({**_UNSTRIPPED, "extra_ids": 3, **_CLEANS_UP}),
    "wav2vec2 in lower case": lambda: wav2vec2(
        {**_FINE_TUNED, "do_lower_case": True, **_CLEANS_UP}, _letters("|ABCDEHSTÉ'.")
    ),
    "wav2vec2 in several languages": lambda: wav2vec2(
        {**_FINE_TUNED, "target_lang": "fra"},
        {"eng": _letters("|abc"), "fra": _letters("éaehst|")},
    ),
}
FOLDERS = {name: functools.cache(recipe) for name, recipe in _RECIPES.items()}
PUBLISHED = ("Marian", "M2M100", "ESM", "ByT5", "wav2vec2")
