"""What each token stands for before the decoder's steps rewrite it."""

from collections.abc import Sequence

from keras_tokenize import spec
from keras_tokenize.spelling import alphabet_to_bytes


def surfaces(tokenizer: spec.TokenizerSpec, tokens: Sequence[str | None]) -> list[bytes]:
    """Each token's own text, unless the first step is that of a class that runs in Python."""
    texts = [token or "" for token in tokens]
    match tokenizer.decoders:
        case (spec.Utf8Decoder(), *_):
            added = {token.id for token in tokenizer.added_tokens}
            return [
                (None if index in added else alphabet_to_bytes(text)) or text.encode()
                for index, text in enumerate(texts)
            ]
        case (spec.FrameDecoder() as step, *_):
            # Here the vocabulary overrules an added token that states the same id.
            for token, index in tokenizer.model.vocab.items():
                texts[index] = token
            rewritten = {step.word_delimiter: step.space, step.blank: ""}
            texts = [rewritten.get(text, text) for text in texts]
            texts = [text.lower() for text in texts] if step.lowercase else texts
    return [text.encode() for text in texts]
