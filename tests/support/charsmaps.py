"""Charsmaps for tests, compiled by `sentencepiece`."""

import sentencepiece
from sentencepiece import sentencepiece_model_pb2


def compile_charsmap(**rules):
    """Takes `rule_name` or `norm_map`."""
    proto = sentencepiece.SentencePieceNormalizer(**rules).serialized_normalizer_spec()
    return sentencepiece_model_pb2.NormalizerSpec.FromString(proto).precompiled_charsmap
