"""The library that defines a source's ids, set up with an export's options."""

import contextlib
import json
from collections.abc import Callable
from copy import copy as shallow_copy
from typing import Any

import sentencepiece

from keras_tokenize import spec
from keras_tokenize.formats import files, folders, tokenizer_json
from keras_tokenize.formats.live_objects import switch_side
from keras_tokenize.formats.load import load, load_folder, locate, reads_tokenizer_json
from keras_tokenize.formats.prefix_space import with_prefix_space
from keras_tokenize.formats.tiktoken.encodings import is_encoding
from keras_tokenize.formats.tiktoken.rank_file import is_rank_file
from keras_tokenize.formats.tiktoken.tekken import TEKKEN, is_tekken
from keras_tokenize.formats.transformers.tokenizer_classes import SENTENCEPIECE
from keras_tokenize.serving.export_folder import Settings
from keras_tokenize.verify.new_tokens import WithNewTokens, new_tokens
from keras_tokenize.verify.python_classes import PythonClass
from keras_tokenize.verify.tiktoken_reference import Tiktoken


class HuggingFace:
    """A `tokenizers.Tokenizer` of its own, which this sets up.

    Attributes:
        second_opinion: For a folder, what the installed release of `transformers` makes of it.
    """

    second_opinion: "HuggingFace | None" = None

    def __init__(
        self,
        tokenizer: Any,
        name: str,
        settings: Settings,
        own: spec.Options,
        decode: Callable[[list[int]], str] | None = None,
    ) -> None:
        self.name, self._tokenizer, self._settings = name, tokenizer, settings
        self.decode = decode or (lambda ids: tokenizer.decode(ids, skip_special_tokens=False))
        tokenizer.add_tokens(new_tokens(settings))
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if settings.sequence_length is not None and settings.truncation != "only_second":
            side = settings.truncation_side or own.truncation_side
            tokenizer.enable_truncation(settings.sequence_length, direction=side)
        splits = settings.split_special_tokens
        tokenizer.encode_special_tokens = own.split_special_tokens if splits is None else splits
        added = tokenizer.get_added_tokens_decoder().values()
        self._controls = [token.content for token in added if token.special and splits]

    def encode(self, text: str) -> list[int] | None:
        """`None` where the reference does not define the export's answer."""
        settings = self._settings
        # The reference's own splitting still lets a text spell a control id, and ours does not.
        if any(token in text for token in self._controls):
            return None
        try:
            ids = self._tokenizer.encode(text, add_special_tokens=settings.add_special_tokens).ids
        except Exception:  # `tokenizers` raises nothing narrower for a word that it lacks.
            return None
        return ids if len(ids) <= (settings.sequence_length or len(ids)) else None


class SentencePiece:
    name = "sentencepiece"
    second_opinion = None

    def __init__(self, processor: Any, settings: Settings) -> None:
        self._processor, self._settings = processor, settings
        self._model = WithNewTokens(processor, settings) if settings.new_tokens else processor

    def encode(self, text: str) -> list[int] | None:
        processor, settings = self._processor, self._settings
        ids = self._model.encode(text, out_type=int, add_bos=False, add_eos=False)
        own_ends = processor.encode("", out_type=int) if settings.add_special_tokens else []
        first = [processor.bos_id()] * (settings.add_bos or processor.bos_id() in own_ends)
        last = [processor.eos_id()] * (settings.add_eos or processor.eos_id() in own_ends)
        kept = settings.truncated(ids, template_size=len(first + last))
        return None if kept is None else first + kept + last

    def decode(self, ids: list[int]) -> str:
        return self._model.decode(ids)


Reference = HuggingFace | SentencePiece | Tiktoken | PythonClass


def load_reference(
    source: Any, revision: str | None, settings: Settings, **options: Any
) -> Reference:
    """Takes what `from_pretrained` takes. The library reads the files by itself."""
    found = locate(source, revision, **options)
    if not isinstance(found, str | folders.Folder):
        return _of_object(found, settings)
    try:
        return _of_path(found, settings) if isinstance(found, str) else _of_folder(found, settings)
    except (ImportError, OSError):
        raise
    except Exception as error:  # The libraries' errors share no base class.
        raise ValueError(f"{source}: the reference cannot load it ({error}).") from error


def _of_object(source: Any, settings: Settings) -> Reference:
    if getattr(source, "is_fast", True) is False and type(source).__name__ != SENTENCEPIECE:
        return PythonClass(source, settings)
    switch_side(source, settings.target)
    if hasattr(processor := getattr(source, "sp_model", source), "serialized_model_proto"):
        if settings.add_prefix_space is not None:
            changed = with_prefix_space(load(processor), settings.add_prefix_space)
            processor = sentencepiece.SentencePieceProcessor(
                model_proto=changed.sentencepiece_proto
            )
        return SentencePiece(processor, settings)
    if is_encoding(source):
        return Tiktoken(source, settings, splits_special_tokens=False)
    backend = getattr(source, "backend_tokenizer", source)
    if not hasattr(backend, "to_str"):
        raise ValueError(f"A {type(source).__name__} cannot serve as the reference.")
    if settings.add_prefix_space is not None:
        return _with_stages_of(load(source, target=settings.target), backend.to_str(), settings)
    import tokenizers

    # A copy, so that the caller's object keeps its padding and truncation.
    copy = tokenizers.Tokenizer.from_str(backend.to_str())
    if backend is source:
        side = (backend.truncation or {}).get("direction", "right")
        own = spec.Options(side, getattr(backend, "encode_special_tokens", False))
        return HuggingFace(copy, "tokenizers", settings, own)
    import transformers

    switch_side(source, False)
    decoder = shallow_copy(source)
    decoder._tokenizer = copy

    def decode(ids: list[int]) -> str:
        # Some classes override this to cut prompts and timestamps out of a model's output.
        return str(transformers.PreTrainedTokenizerFast.decode(decoder, ids))

    own = spec.Options(source.truncation_side, source.split_special_tokens)
    return HuggingFace(copy, "transformers", settings, own, decode)


def _of_path(path: str, settings: Settings) -> Reference:
    data = files.read_bytes(path)
    if data.startswith(b"\n") and not data.rstrip().endswith(b"}"):
        return _of_object(sentencepiece.SentencePieceProcessor(model_proto=data), settings)
    if is_rank_file(data):
        raise ValueError("a rank file holds no pattern, so pass a tiktoken.Encoding in Python")
    if is_tekken(document := files.parse_json(data, path)):
        return Tiktoken.of_tekken(document, settings)
    import tokenizers

    return _of_object(tokenizers.Tokenizer.from_str(files.decode(data, path)), settings)


def _of_folder(folder: folders.Folder, settings: Settings) -> Reference:
    has_configs = not folder.names.isdisjoint(folders.CONFIGS)
    if reads_tokenizer_json(folder):
        path = folder.path("tokenizer.json")
        if not has_configs:
            return _of_path(path, settings)
        # Releases 4 and 5 each skip some settings, so neither alone can be the reference.
        text = files.decode(files.read_bytes(path), path)
        reference = _with_stages_of(load_folder(folder, settings.target), text, settings)
        import transformers

        # It refuses a folder that asks for code of its own, for one.
        with contextlib.suppress(Exception):
            installed = _of_object(_auto_tokenizer(folder), settings)
            assert isinstance(installed, HuggingFace)
            installed.name = f"transformers {transformers.__version__}"
            reference.second_opinion = installed
        return reference
    if TEKKEN in folder.names and "tokenizer_config.json" not in folder.names:
        return _of_path(folder.path(TEKKEN), settings)
    if folder.names & {"tokenizer_config.json", "config.json"}:
        return _of_object(_auto_tokenizer(folder), settings)
    if len(models := folder.sentencepiece_models()) == 1:
        return _of_path(folder.path(models[0]), settings)
    import tokenizers

    paths = map(folder.require, ("vocab.json", "merges.txt"))
    return _of_object(tokenizers.ByteLevelBPETokenizer(*paths), settings)


def _auto_tokenizer(folder: folders.Folder) -> Any:
    import transformers

    return transformers.AutoTokenizer.from_pretrained(folder.location, trust_remote_code=False)


def _with_stages_of(configured: spec.TokenizerSpec, text: str, settings: Settings) -> HuggingFace:
    """`tokenizers` on the file `text`, in which only what the settings change is replaced."""
    import tokenizers

    if settings.add_prefix_space is not None:
        configured = with_prefix_space(configured, settings.add_prefix_space)
    document = json.loads(text)
    before, after = map(tokenizer_json.dump, (tokenizer_json.parse(document), configured))
    document |= {key: after[key] for key in after if key != "model" and after[key] != before[key]}
    for key in ("unk_token", "unk_id"):
        if after["model"].get(key) != before["model"].get(key):
            document["model"][key] = after["model"][key]
    tokenizer = tokenizers.Tokenizer.from_str(json.dumps(document))
    return HuggingFace(tokenizer, "tokenizers", settings, configured.options)
