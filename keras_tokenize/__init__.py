"""Keras 3 layers that tokenize inside the TensorFlow graph."""

from keras_tokenize.cli.launch import is_the_command

# Importing the layers registers them, which `keras.saving.load_model` needs. The command line
# goes without, so that it answers `--help` at once and can silence TensorFlow before it loads.
if not is_the_command():
    from keras_tokenize.highlighting import highlight
    from keras_tokenize.layers.detokenizer import Detokenizer
    from keras_tokenize.layers.embedding import MaskedEmbedding
    from keras_tokenize.layers.model_inputs import ModelInputs
    from keras_tokenize.layers.sources import (
        BytePairTokenizer,
        SentencePieceTokenizer,
        WordPieceTokenizer,
        from_pretrained,
    )
    from keras_tokenize.layers.tokenizer import Tokenizer
    from keras_tokenize.serving.export import export
    from keras_tokenize.stages.models.bpe.proto import build_sentencepiece_proto

__all__ = [
    "BytePairTokenizer",
    "Detokenizer",
    "MaskedEmbedding",
    "ModelInputs",
    "SentencePieceTokenizer",
    "Tokenizer",
    "WordPieceTokenizer",
    "build_sentencepiece_proto",
    "export",
    "from_pretrained",
    "highlight",
]
