"""Keras 3 layers that tokenize inside the TensorFlow graph."""

# Importing the layers also registers them, which `keras.saving.load_model` needs.
from keras_tokenize.highlighting import highlight
from keras_tokenize.layers.detokenizer import Detokenizer
from keras_tokenize.layers.embedding import MaskedEmbedding
from keras_tokenize.layers.model_inputs import ModelInputs
from keras_tokenize.layers.prompt import Prompt
from keras_tokenize.layers.sources import (
    BytePairTokenizer,
    SentencePieceTokenizer,
    TiktokenTokenizer,
    WordPieceTokenizer,
    from_pretrained,
)
from keras_tokenize.layers.text_input import with_text_input
from keras_tokenize.layers.tokenizer import Tokenizer
from keras_tokenize.serving.export import export
from keras_tokenize.stages.models.bpe.proto import build_sentencepiece_proto

__version__ = "0.1.0"

__all__ = [
    "BytePairTokenizer",
    "Detokenizer",
    "MaskedEmbedding",
    "ModelInputs",
    "Prompt",
    "SentencePieceTokenizer",
    "TiktokenTokenizer",
    "Tokenizer",
    "WordPieceTokenizer",
    "build_sentencepiece_proto",
    "export",
    "from_pretrained",
    "highlight",
    "with_text_input",
]
