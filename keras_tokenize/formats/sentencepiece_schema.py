"""The fields of a `.model` file that this package reads or writes.

`sentencepiece` ships a generated module for them, but that imports only beside a protobuf at least
as new as its generator, and TensorFlow and Beam often hold protobuf back. Classes that are built
from a descriptor work with any release. Fields that are not listed here survive a round trip.
"""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto


def _field(number: int, name: str, kind: str, default: str | None = None) -> Any:
    """`kind` is a scalar type in lower case, or the name of a message or an enum."""
    field = _Field(number=number, name=name, label="LABEL_OPTIONAL", default_value=default)
    if kind.islower():
        field.type = _Field.Type.Value(f"TYPE_{kind.upper()}")
    else:
        field.type = _Field.TYPE_ENUM if kind.endswith("Type") else _Field.TYPE_MESSAGE
        field.type_name = kind
    return field


def _repeated(field: Any) -> Any:
    field.label = _Field.LABEL_REPEATED
    return field


def _enum(name: str, *values: str) -> dict[str, Any]:
    return {"name": name, "value": [{"name": v, "number": n} for n, v in enumerate(values, 1)]}


_TRAINER = {
    "name": "TrainerSpec",
    "enum_type": [_enum("ModelType", "UNIGRAM", "BPE", "WORD", "CHAR")],
    "field": [
        _field(3, "model_type", "ModelType", "UNIGRAM"),
        _field(4, "vocab_size", "int32", "8000"),
        _field(10, "character_coverage", "float", "0.9995"),
        _field(20, "max_sentencepiece_length", "int32", "16"),
        _field(21, "split_by_unicode_script", "bool", "true"),
        _field(22, "split_by_whitespace", "bool", "true"),
        _field(23, "split_by_number", "bool", "true"),
        _field(24, "treat_whitespace_as_suffix", "bool"),
        _field(25, "split_digits", "bool"),
        _field(26, "allow_whitespace_only_pieces", "bool"),
        _field(35, "byte_fallback", "bool"),
        _field(40, "unk_id", "int32"),
        _field(41, "bos_id", "int32", "1"),
        _field(42, "eos_id", "int32", "2"),
        _field(43, "pad_id", "int32", "-1"),
        _field(44, "unk_surface", "string", " ⁇ "),
        _field(45, "unk_piece", "string", "<unk>"),
        _field(46, "bos_piece", "string", "<s>"),
        _field(47, "eos_piece", "string", "</s>"),
        _field(48, "pad_piece", "string", "<pad>"),
    ],
}
_NORMALIZER = {
    "name": "NormalizerSpec",
    "field": [
        _field(1, "name", "string"),
        _field(2, "precompiled_charsmap", "bytes"),
        _field(3, "add_dummy_prefix", "bool", "true"),
        _field(4, "remove_extra_whitespaces", "bool", "true"),
        _field(5, "escape_whitespaces", "bool", "true"),
    ],
}
_PIECE = {
    "name": "SentencePiece",
    "enum_type": [_enum("Type", "NORMAL", "UNKNOWN", "CONTROL", "USER_DEFINED", "UNUSED", "BYTE")],
    "field": [
        _field(1, "piece", "string"),
        _field(2, "score", "float"),
        _field(3, "type", "Type", "NORMAL"),
    ],
}
_MODEL = {
    "name": "ModelProto",
    "nested_type": [_PIECE],
    "field": [
        _repeated(_field(1, "pieces", "SentencePiece")),
        _field(2, "trainer_spec", "TrainerSpec"),
        _field(3, "normalizer_spec", "NormalizerSpec"),
        _field(5, "denormalizer_spec", "NormalizerSpec"),
    ],
}

# In the default pool, these names could clash with another library's copy of the schema.
_POOL: Any = descriptor_pool.DescriptorPool()
_POOL.Add(
    descriptor_pb2.FileDescriptorProto(
        name="sentencepiece_model.proto", message_type=[_TRAINER, _NORMALIZER, _MODEL]
    )
)


def _message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_POOL.FindMessageTypeByName(name))


ModelProto = _message_class("ModelProto")
NormalizerSpec = _message_class("NormalizerSpec")
Piece = _message_class("ModelProto.SentencePiece")
TrainerSpec = _message_class("TrainerSpec")
