"""A tokenizer that `transformers` runs in Python, as a reference."""

import copy
from typing import Any

from keras_tokenize.formats.sentencepiece_schema import ModelProto
from keras_tokenize.serving.export_folder import Settings
from keras_tokenize.verify.new_tokens import new_tokens


class PythonClass:
    name = "transformers"
    second_opinion = None

    def __init__(self, tokenizer: Any, settings: Settings) -> None:
        self._tokenizer, self._settings = copy.deepcopy(tokenizer), settings
        for token in new_tokens(settings):
            # These classes treat a string and a token without flags differently.
            has_flags = token.lstrip or token.rstrip
            self._tokenizer.add_tokens([token if has_flags else token.content], token.special)
        self._tokenizer.truncation_side = settings.truncation_side or tokenizer.truncation_side
        specials = self._tokenizer.all_special_tokens
        self._controls = specials if settings.split_special_tokens else []
        if settings.add_prefix_space is not None:
            for value in vars(self._tokenizer).values():
                if hasattr(value, "serialized_model_proto"):
                    model = ModelProto.FromString(value.serialized_model_proto())
                    model.normalizer_spec.add_dummy_prefix = settings.add_prefix_space
                    value.LoadFromSerializedProto(model.SerializeToString())

    def encode(self, text: str) -> list[int] | None:
        """`None` where the reference does not define the export's answer."""
        settings = self._settings
        if any(token in text for token in self._controls):
            return None
        cuts = settings.sequence_length is not None and settings.truncation != "only_second"
        ids = self._tokenizer(
            **{"text_target" if settings.target else "text": [text]},
            add_special_tokens=settings.add_special_tokens,
            truncation=cuts,
            max_length=settings.sequence_length if cuts else None,
        )["input_ids"][0]
        return ids if len(ids) <= (settings.sequence_length or len(ids)) else None

    def decode(self, ids: list[int]) -> str:
        return self._tokenizer.decode(ids)
