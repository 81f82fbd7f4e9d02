"""From ids back to text."""

from keras_tokenize.stages.decoders.decoder import Decoder

__all__ = ["Decoder"]
