"""The other tokenizers. Each is a function from a list of texts to its own kind of result."""

import importlib.util
from pathlib import Path

import tensorflow as tf
from tokenizers.models import Unigram

from keras_tokenize.spelling import alphabet_to_bytes

TEXTS = [tf.TensorSpec([None], tf.string)]


def graph(function):
    return tf.function(lambda texts: function(texts), input_signature=TEXTS)


def reference(family):
    """The reference's fastest way to ids."""
    return getattr(family.reference, "encode_batch_fast", family.ids)


def tf_text_kernel(family):
    """TF Text's fast kernel for the same vocabulary, or `None` if it has none."""
    import tensorflow_text

    folder = Path(family.source)
    if (folder / "vocab.txt").exists():
        vocab = (folder / "vocab.txt").read_text("utf-8").removesuffix("\n").split("\n")
        lower = family.reference.normalizer.lowercase
        kernel = tensorflow_text.FastBertTokenizer(
            vocab, token_out_type=tf.int32, lower_case_nfd_strip_accents=lower
        )
    elif isinstance(getattr(family.reference, "model", None), Unigram) and any(
        folder.glob("*.model")
    ):
        kernel = tensorflow_text.FastSentencepieceTokenizer(
            next(folder.glob("*.model")).read_bytes()
        )
    else:
        return None
    return graph(kernel.tokenize)


def gpt2_peers(family):
    """By name: a function to time, and one that turns its result into lists of ids."""
    import gigatoken
    import tiktoken
    import tokie
    from tiktoken_ext.openai_public import r50k_pat_str

    vocab, path = family.reference.get_vocab(), str(Path(family.source, "tokenizer.json"))
    ranks = {alphabet_to_bytes(token): i for token, i in vocab.items() if token != "<|endoftext|>"}
    openai = tiktoken.Encoding(
        "gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={}
    )
    giga, tok = gigatoken.Tokenizer(path), tokie.Tokenizer.from_json(path)
    return {
        "tiktoken": (lambda texts: [openai.encode_ordinary(text) for text in texts], list),
        "tokenizers": (reference(family), lambda rows: [row.ids for row in rows]),
        "gigatoken": (lambda texts: giga.encode_batch(texts, parallel=False), lambda r: r.tolist()),
        "tokie": (tok.encode_batch, lambda rows: [list(row.ids) for row in rows]),
    } | _keras_hub(family)


def _keras_hub(family):
    """It imports only beside Keras 3.15."""
    if not importlib.util.find_spec("keras_hub"):
        return {}
    import keras_hub

    files = [str(Path(family.source, name)) for name in ("vocab.json", "merges.txt")]
    traced = graph(keras_hub.tokenizers.BytePairTokenizer(*files))
    return {"KerasHub": (lambda texts: traced(tf.constant(texts)), lambda rows: rows.to_list())}
