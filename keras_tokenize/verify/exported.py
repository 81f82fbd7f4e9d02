"""Calls an export through its signatures alone, as a server would."""

import os
from pathlib import Path

import tensorflow as tf
from google.protobuf.message import DecodeError

from keras_tokenize.graph_errors import graph_message
from keras_tokenize.serving.export_folder import read_meta_graph
from keras_tokenize.serving.linked_ops import linked_ops, ops_of


class Exported:
    def __init__(self, folder: Path) -> None:
        if not (folder / "saved_model.pb").is_file():
            versions = sorted(path.parent for path in folder.glob("*/saved_model.pb"))
            hint = f" Name a version, such as {versions[-1]}." if versions else ""
            raise FileNotFoundError(f"{folder} holds no saved_model.pb.{hint}")
        try:
            if ops_of(read_meta_graph(folder).graph_def) & set(linked_ops()["tensorflow_text"]):
                import tensorflow_text  # noqa: F401
            self._model = tf.saved_model.load(os.fspath(folder))
        except (DecodeError, IndexError):
            raise ValueError(
                f"{folder}: the SavedModel is damaged. Export or copy it again."
            ) from None
        signatures = self._model.signatures
        # A whole model serves its tokenizer under a name of its own.
        self._encode = signatures.get("tokenize", signatures.get("serving_default"))
        self._decode = signatures.get("detokenize")
        output = "ids" if "tokenize" in signatures else "input_ids"
        inputs = self._encode.structured_input_signature[1] if self._encode else {}
        if list(inputs) != ["text"] or output not in self._encode.structured_outputs:
            raise ValueError(
                f"{folder}: no signature maps `text` to `input_ids`. If the model has several "
                "tokenizers, export each by itself, and verify that."
            )

    @property
    def can_decode(self) -> bool:
        return self._decode is not None

    def encode(self, texts: list[str]) -> list[list[int] | str]:
        """Each text's ids, or the error that it causes. Of overflow windows, the first."""
        try:
            outputs = self._encode(text=tf.constant(texts))
        except tf.errors.InvalidArgumentError as error:
            if len(texts) == 1:
                return [graph_message(error)]
            return self.encode(texts[: len(texts) // 2]) + self.encode(texts[len(texts) // 2 :])
        if "input_ids" not in outputs:
            return [list(map(int, row.split())) for row in outputs["ids"].numpy()]
        ids = outputs["input_ids"].numpy()
        mask = outputs.get("attention_mask", outputs.get("input_ids_mask", tf.ones_like(ids)))
        rows = zip(ids, mask.numpy() != 0, strict=True)
        return [
            (row[is_token] if row.ndim == 1 else row[0][is_token[0]]).tolist()
            for row, is_token in rows
        ]

    def decode(self, rows: list[list[int]]) -> list[str]:
        dtype = self._decode.structured_input_signature[1]["input_ids"].dtype
        lengths = tf.constant([len(row) for row in rows], tf.int32)
        values = tf.constant([index for row in rows for index in row], dtype)
        ids = tf.RaggedTensor.from_row_lengths(values, lengths)
        outputs = self._decode(
            input_ids=ids.to_tensor(), attention_mask=tf.ones_like(ids).to_tensor()
        )
        return [text.decode(errors="backslashreplace") for text in outputs["text"].numpy()]
