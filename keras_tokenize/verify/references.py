"""The library that defines a source's ids, set up with an export's options."""

import os
from typing import Any

import sentencepiece

from keras_tokenize.formats import files, folders
from keras_tokenize.serving.export_folder import Settings


class HuggingFace:
    def __init__(self, tokenizer: Any, name: str, settings: Settings) -> None:
        self.name, self._tokenizer, self._settings = name, tokenizer, settings
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if settings.sequence_length is not None and settings.truncation != "only_second":
            tokenizer.enable_truncation(
                settings.sequence_length, direction=settings.truncation_side
            )
        tokenizer.encode_special_tokens = settings.split_special_tokens
        added = tokenizer.get_added_tokens_decoder().values()
        specials = [token.content for token in added if token.special]
        self._controls = specials if settings.split_special_tokens else []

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

    def decode(self, ids: list[int]) -> str:
        return self._tokenizer.decode(ids, skip_special_tokens=False)


class SentencePiece:
    name = "sentencepiece"

    def __init__(self, processor: Any, settings: Settings) -> None:
        self._processor, self._settings = processor, settings

    def encode(self, text: str) -> list[int] | None:
        processor, settings = self._processor, self._settings
        ids = processor.encode(text)
        first, last = (
            [processor.bos_id()] * settings.add_bos,
            [processor.eos_id()] * settings.add_eos,
        )
        if settings.sequence_length is not None:
            excess = max(len(first + ids + last) - settings.sequence_length, 0)
            if excess and settings.truncation == "only_second":
                return None
            ids = ids[excess:] if settings.truncation_side == "left" else ids[: len(ids) - excess]
        return first + ids + last

    def decode(self, ids: list[int]) -> str:
        return self._processor.decode(ids)


Reference = HuggingFace | SentencePiece


def load_reference(source: Any, revision: str | None, settings: Settings) -> Reference:
    """Takes what `from_pretrained` takes. The library reads the files by itself."""
    if isinstance(source, str | os.PathLike):
        try:
            source = _open(os.path.expanduser(source), revision)
        except (ImportError, OSError):
            raise
        except Exception as error:  # The libraries' errors share no base class.
            raise ValueError(f"{source}: the reference cannot load it ({error}).") from error
    if hasattr(processor := getattr(source, "sp_model", source), "serialized_model_proto"):
        return SentencePiece(processor, settings)
    backend = getattr(source, "backend_tokenizer", source)
    if not hasattr(backend, "to_str"):
        raise ValueError(f"A {type(source).__name__} cannot serve as the reference.")
    import tokenizers

    # A copy, so that the caller's object keeps its padding and truncation.
    copy = tokenizers.Tokenizer.from_str(backend.to_str())
    return HuggingFace(copy, "tokenizers" if backend is source else "transformers", settings)


def _open(path: str, revision: str | None) -> Any:
    if folders.is_folder(path):
        return _open_folder(folders.Folder.at(path))
    if not (os.path.exists(path) or files.is_remote(path)):
        return _open_folder(folders.from_hub(path, revision))
    data = files.read_bytes(path)
    if data.startswith(b"\n") and not data.rstrip().endswith(b"}"):
        return sentencepiece.SentencePieceProcessor(model_proto=data)
    import tokenizers

    return tokenizers.Tokenizer.from_str(files.decode(data, path))


def _open_folder(folder: folders.Folder) -> Any:
    if "tokenizer.json" in folder.names:
        return _open(folder.path("tokenizer.json"), None)
    if folder.names & {"tokenizer_config.json", "config.json"}:
        import transformers

        return transformers.AutoTokenizer.from_pretrained(folder.location, trust_remote_code=False)
    if models := folder.sentencepiece_models():
        return _open(folder.path(models[0]), None)
    import tokenizers

    return tokenizers.ByteLevelBPETokenizer(*map(folder.require, ("vocab.json", "merges.txt")))
