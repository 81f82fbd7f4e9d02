"""Gives a reference the tokens that an export's layer added."""

import re
from typing import Any

import sentencepiece

from keras_tokenize.formats.fields import Fields
from keras_tokenize.formats.new_tokens import parse_tokens
from keras_tokenize.formats.sentencepiece_schema import ModelProto, Piece
from keras_tokenize.formats.tokenizer_json import TOKEN_FLAGS
from keras_tokenize.serving.export_folder import Settings


def new_tokens(settings: Settings) -> list[Any]:
    """The export's new tokens, as `add_tokens` takes them."""
    import tokenizers

    return [
        tokenizers.AddedToken(token.content, **{flag: getattr(token, flag) for flag in TOKEN_FLAGS})
        for token in parse_tokens(Fields(vars(settings)), "new_tokens")
    ]


class WithNewTokens:
    """A SentencePiece processor that encodes the gaps between new tokens, and decodes them too."""

    def __init__(self, processor: Any, settings: Settings) -> None:
        tokens = new_tokens(settings)
        model = ModelProto.FromString(processor.serialized_model_proto())
        pieces = {entry.piece for entry in model.pieces}
        for token in tokens:
            if token.content not in pieces:
                model.pieces.add(piece=token.content, type=Piece.USER_DEFINED)
        self._processor = processor
        self._extended = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
        self._matched = {token.content: token for token in tokens}
        self._ignored = {t.content for t in tokens if t.special and settings.split_special_tokens}
        longest_first = sorted(self._matched, key=len, reverse=True)
        self._pattern = re.compile("|".join(map(re.escape, longest_first)))

    def encode(self, text: str, **options: Any) -> list[int]:
        ids, start = [], 0
        for match in self._pattern.finditer(text):
            if match[0] in self._ignored:
                continue
            token, gap, start = self._matched[match[0]], text[start : match.start()], match.end()
            ids += self._processor.encode(gap.rstrip() if token.lstrip else gap, **options)
            ids.append(self._extended.piece_to_id(token.content))
            if token.rstrip:
                start = len(text) - len(text[start:].lstrip())
        return ids + self._processor.encode(text[start:], **options)

    def decode(self, ids: list[int]) -> str:
        return self._extended.decode(ids)
