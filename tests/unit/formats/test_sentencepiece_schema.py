"""The package's own schema, against the one that `sentencepiece` generates."""

import pytest
from sentencepiece import sentencepiece_model_pb2 as generated

from keras_tokenize.formats import sentencepiece_schema as schema
from tests.support.sentencepiece_models import trained


def described(field):
    values = field.enum_type and {value.name: value.number for value in field.enum_type.values}
    message = field.message_type and field.message_type.name
    return field.number, field.type, field.default_value, values, message


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (schema.ModelProto, generated.ModelProto),
        (schema.Piece, generated.ModelProto.SentencePiece),
        (schema.TrainerSpec, generated.TrainerSpec),
        (schema.NormalizerSpec, generated.NormalizerSpec),
    ],
)
def test_every_field_is_as_generated(ours, theirs):
    for field in ours.DESCRIPTOR.fields:
        assert described(field) == described(theirs.DESCRIPTOR.fields_by_name[field.name])


def test_other_fields_survive_a_round_trip():
    original = generated.ModelProto.FromString(trained("bpe-symbols"))
    assert original.trainer_spec.user_defined_symbols
    copied = schema.ModelProto.FromString(trained("bpe-symbols")).SerializeToString()
    assert generated.ModelProto.FromString(copied) == original
