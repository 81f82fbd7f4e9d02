"""What an export's folder says about itself."""

import dataclasses
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from tensorflow.core.protobuf import saved_model_pb2

from keras_tokenize.formats.files import parse_json, read_bytes
from keras_tokenize.formats.new_tokens import tokens_beside_model
from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.spec import TemplateToken

_EXTRA_ASSETS = "assets.extra"
_SETTINGS = "keras_tokenize.json"


def read_meta_graph(folder: Path) -> Any:
    saved = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    return saved.meta_graphs[0]


@contextmanager
def editing_meta_graph(folder: Path) -> Iterator[Any]:
    path = folder / "saved_model.pb"
    saved = saved_model_pb2.SavedModel.FromString(path.read_bytes())
    yield saved.meta_graphs[0]
    path.write_bytes(saved.SerializeToString(deterministic=True))


def extra_asset(folder: Path, name: str) -> Path:
    """The place for a file that the graph does not read."""
    (folder / _EXTRA_ASSETS).mkdir(exist_ok=True)
    return folder / _EXTRA_ASSETS / name


@dataclasses.dataclass(frozen=True)
class Settings:
    """The layer's options that change its ids, so that `verify` can give them to the reference.

    `None` leaves a setting to the reference, as the layer left it to its source.
    """

    sequence_length: int | None = None
    truncation: str = "longest_first"
    truncation_side: str | None = None
    add_special_tokens: bool = True
    split_special_tokens: bool | None = None
    add_prefix_space: bool | None = None
    # These two apply to a bare SentencePiece model.
    add_bos: bool = False
    add_eos: bool = False
    # The fields of each token that the layer's keywords added.
    new_tokens: list | None = None
    target: bool = False

    @classmethod
    def of(cls, layer: Tokenizer | ModelInputs) -> Self:
        tok = layer.tok if isinstance(layer, ModelInputs) else layer
        layout = tok.pipeline.templates.layout(False)
        is_bare = tok.spec.sentencepiece_proto is not None and tok.spec.python_class is None
        added = tokens_beside_model(tok.spec) if is_bare else tok.spec.options.new_tokens
        is_own_side = layer.truncation_side not in (None, tok.spec.options.truncation_side)
        return cls(
            layer.sequence_length,
            getattr(layer, "truncation", "longest_first"),
            layer.truncation_side if is_own_side else tok.truncation_side,
            tok.add_special_tokens,
            tok.split_special_tokens,
            tok.add_prefix_space,
            add_bos=is_bare and isinstance(layout[0], TemplateToken),
            add_eos=is_bare and isinstance(layout[-1], TemplateToken),
            new_tokens=list(map(dataclasses.asdict, added)) or None,
            target=tok.spec.options.is_target,
        )

    def truncated(self, ids: list[int], template_size: int = 0) -> list[int] | None:
        """What the export keeps of one text's ids, or `None` if it may not cut them."""
        if self.sequence_length is None:
            return ids
        excess = max(len(ids) + template_size - self.sequence_length, 0)
        if excess and self.truncation == "only_second":
            return None
        return ids[excess:] if self.truncation_side == "left" else ids[: len(ids) - excess]

    def write(self, folder: Path) -> None:
        extra_asset(folder, _SETTINGS).write_text(json.dumps(dataclasses.asdict(self)) + "\n")

    @classmethod
    def read(cls, folder: Path) -> Self:
        """The defaults, for a model that recorded nothing."""
        path = folder / _EXTRA_ASSETS / _SETTINGS
        stored = parse_json(read_bytes(path), str(path)) if path.exists() else {}
        types: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(cls)}
        if not isinstance(stored, dict) or not all(
            isinstance(value, types.get(name, ())) for name, value in stored.items()
        ):
            raise ValueError(f"{path}: these are not settings of this release. Export again.")
        return cls(**stored)
