"""A WordPiece vocabulary that is small enough to tokenize by eye."""

import numpy as np

import keras_tokenize as kt

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "b", "c", "!"]
PAD, UNK, CLS, SEP, A, B, C, BANG = range(len(WORDS))


def word_pieces(words=WORDS, **keywords):
    return kt.WordPieceTokenizer(words, **keywords)


def lists(tensor):
    return tensor.to_list() if hasattr(tensor, "to_list") else np.asarray(tensor).tolist()
