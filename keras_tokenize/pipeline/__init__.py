"""Owns a tokenizer's tables and runs its stages."""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import tensorflow as tf

from keras_tokenize import arrays, spec
from keras_tokenize.arrays import Tensor
from keras_tokenize.errors import Refusal, naming
from keras_tokenize.formats.prefix_space import with_prefix_space
from keras_tokenize.pipeline import sizes
from keras_tokenize.pipeline.control_tokens import without_control_tokens
from keras_tokenize.pipeline.encoder import Encoder, LongTexts
from keras_tokenize.pipeline.markers import markers
from keras_tokenize.pipeline.plain_spaces import with_plain_spaces
from keras_tokenize.pipeline.plain_text import NoExpression, PlainText
from keras_tokenize.runtime import self_check
from keras_tokenize.runtime.flow import only_if
from keras_tokenize.runtime.functions import SerialFunction
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.added_tokens import AddedTokens, restore
from keras_tokenize.stages.decoders import Decoder
from keras_tokenize.stages.dictionary import Dictionary, LanguageCodes
from keras_tokenize.stages.models.base import Model
from keras_tokenize.stages.models.bpe import BPE
from keras_tokenize.stages.models.bpe.sentencepiece_kernel import SentencePieceKernel
from keras_tokenize.stages.models.sentencepiece_words import SentencePieceWords
from keras_tokenize.stages.models.unigram import Unigram
from keras_tokenize.stages.models.wordlevel import WordLevel
from keras_tokenize.stages.models.wordpiece import WordPiece
from keras_tokenize.stages.normalizers import Normalizers
from keras_tokenize.stages.post_processors.edge_spaces import ModelEdgeSpaces, counted_in_bytes
from keras_tokenize.stages.post_processors.templates import Templates
from keras_tokenize.stages.post_processors.truncation import Demand
from keras_tokenize.stages.post_processors.word_numbers import WordNumbers
from keras_tokenize.stages.pre_tokenizers import PreTokenizers
from keras_tokenize.stages.words import Words
from keras_tokenize.text import Text, ValidText, origins
from keras_tokenize.text.tokens import Tokens
from keras_tokenize.text.utf8 import replace_invalid

Engine = Literal["native", "sentencepiece"]

_MODELS: dict[type, Callable[[Any, Spelling], Model]] = {
    spec.BPE: BPE,
    spec.SentencePieceWords: SentencePieceWords,
    spec.Unigram: Unigram,
    spec.WordLevel: WordLevel,
    spec.WordPiece: WordPiece,
}
_KERNEL: Callable[[Any, Spelling], Model] = SentencePieceKernel


class Framing(NamedTuple):
    """Asks for each text inside the template, cut on `side` to at most `max_length` tokens."""

    max_length: int | None = None
    side: spec.Side = "right"


class Pipeline(tf.Module):
    """Added tokens, normalizers, pre-tokenizers and the model; also the templates and decoder.

    Args:
        tokenizer: The stages.
        split_special_tokens: `None` does as the source does. `True` goes further than its
            reference, and keeps the model's own vocabulary from giving a control id too.
        add_special_tokens: Whether the template adds its tokens.
        engine: What merges the pairs of a BPE model.
        like: A pipeline with the same model and options, whose large tables can be shared.
        matches_markers: Whether the texts are prompts, which are valid but for their markers.

    Attributes:
        traced: `traced(trace, *options)` is `trace(pipeline, *options)`, computed once. It holds
            every graph that the layers trace on these tables.
    """

    def __init__(
        self,
        tokenizer: spec.TokenizerSpec,
        split_special_tokens: bool | None = None,
        add_special_tokens: bool = True,
        engine: Engine = "native",
        like: "Pipeline | None" = None,
        matches_markers: bool = False,
    ) -> None:
        super().__init__()
        self_check.run_once()
        self.spec, self._matches_markers = tokenizer, matches_markers
        self._rebuild = functools.partial(
            Pipeline,
            split_special_tokens=split_special_tokens,
            add_special_tokens=add_special_tokens,
            engine=engine,
        )
        with tf.init_scope(), tf.device("/CPU:0"), naming(tokenizer.source):
            self._build(tokenizer, split_special_tokens, add_special_tokens, engine, like)
        self.traced = functools.cache(lambda trace, *options: trace(self, *options))

    def _build(
        self,
        tokenizer: spec.TokenizerSpec,
        split_special: bool | None,
        add_special: bool,
        engine: Engine,
        like: "Pipeline | None",
    ) -> None:
        self.templates = Templates(tokenizer.post_processors, add_special)
        is_bare_model = tokenizer.sentencepiece_proto is not None
        self._word_numbers = WordNumbers(tokenizer) if is_bare_model else None
        # Trimming treats a space and `▁` differently, so it rules out spelling both as a space.
        trims = self.templates.trims
        tokenizer, space = (tokenizer, " ") if trims else with_plain_spaces(tokenizer)
        self._normalizers = Normalizers(tokenizer.normalizers)
        self._pre_tokenizers = PreTokenizers(tokenizer.pre_tokenizers, plain_spaces=space != " ")
        reads_bytes = tokenizer.is_byte_level
        # SentencePiece's normalizer has its own way with invalid bytes.
        self._needs_valid_text = not (reads_bytes or is_bare_model)
        self._rewrites_chars = reads_bytes or bool(tokenizer.normalizers)

        encoding = without_control_tokens(tokenizer, reads_bytes) if split_special else tokenizer
        if split_special is None:
            split_special = tokenizer.options.split_special_tokens
        spelling = Spelling(self._pre_tokenizers.byte_level, space, encoding.reserved_ids)
        self._spelling: Spelling = spelling
        model = _MODELS[type(tokenizer.model)] if engine == "native" else _KERNEL
        edge_spaces = ModelEdgeSpaces(tokenizer, spelling.byte_level) if trims else None
        if like is not None and like._spelling == spelling:
            self._words: Words = like._words
        else:
            self._words = Words(model(tokenizer.model, spelling), edge_spaces)

        dictionary = tokenizer.dictionary
        self._dictionary = None if dictionary is None else Dictionary(encoding, spelling)
        has_codes = dictionary is not None and dictionary.has_language_codes
        self._language_codes = LanguageCodes(encoding) if has_codes else None

        # Added tokens are matched before the pre-tokenizers, so before they respell anything.
        space = " " if tokenizer.pre_tokenizers else space
        raw = {t.content.encode(): t for t in encoding.added_tokens if not t.normalized}
        raw |= markers(self.spec) if self._matches_markers else {}
        normalized = self._normalized_tokens(encoding, space)
        self._raw_tokens, self._late_tokens = (
            AddedTokens(tokens, split_special, trims, tokenizer.matches_in_python)
            if any(not (token.special and split_special) for token in tokens.values())
            else None
            for tokens in (raw, normalized)
        )
        self.long_texts = LongTexts(tokenizer, spelling, raw, normalized)
        self._plain_text = None
        with contextlib.suppress(NoExpression):
            self._plain_text = PlainText(tokenizer, spelling.space, self._words, raw, normalized)
        self.decoder = Decoder(
            tokenizer, {t.id: key.decode().replace(" ", space) for key, t in normalized.items()}
        )

    def _normalized_tokens(
        self, tokenizer: spec.TokenizerSpec, space: str
    ) -> dict[bytes, spec.AddedToken]:
        """The added tokens that are matched in normalized text, by their own normalized form."""
        tokens = [token for token in tokenizer.added_tokens if token.normalized]
        if tokenizer.sentencepiece_proto is not None or not tokenizer.normalizers or not tokens:
            return {token.content.replace(space, " ").encode(): token for token in tokens}
        contents = Text.from_strings(tf.constant([token.content for token in tokens]))
        by_form: dict[bytes, spec.AddedToken] = {}
        for form, token in zip(self._normalizers(contents).strings().numpy(), tokens, strict=True):
            if not form or by_form.setdefault(form, token) is not token:
                reason = "it normalizes to nothing, or to the same text as another added token. "
                raise Refusal("added_tokens", token.content, reason + 'Set "normalized" to false.')
        return by_form

    def with_prefix_space(self) -> "Pipeline":
        """This pipeline, or one like it that puts a space before each text if this does not."""
        if not hasattr(self, "_spaced"):
            spaced = with_prefix_space(self.spec, True)
            # As an attribute, its tables are saved with an export.
            self._spaced = None if spaced is self.spec else self._rebuild(spaced, like=self)
        return self._spaced or self

    def for_prompts(self, add_special_tokens: bool, controls: tuple[str, ...]) -> "Pipeline":
        """A pipeline in which markers give control ids, and no text does.

        `controls` are further added tokens that count as special.
        """
        tokens = (
            replace(t, special=t.special or t.content in controls) for t in self.spec.added_tokens
        )
        return self._rebuild(
            replace(self.spec, added_tokens=tuple(tokens)),
            split_special_tokens=True,
            add_special_tokens=add_special_tokens,
            like=self,
            matches_markers=True,
        )

    def encode(
        self,
        texts: Tensor,
        offsets: origins.OffsetUnit | None = None,
        word_ids: bool = False,
        framing: Framing | None = None,
        demand: Demand | None = None,
    ) -> Tokens:
        """The tokens of a vector of strings. Without `framing`, offsets are not trimmed yet.

        With a `demand`, a long row may lack the tokens that truncation would cut off.
        """
        with tf.device("/CPU:0"):
            if framing is None or self._frames_each_part(framing, offsets, word_ids):
                return self.traced(Pipeline._by_size, offsets, word_ids, framing, demand)(texts)
            if framing.max_length is not None:
                demand = Demand(self.templates.room(framing.max_length, False), framing.side)
            tokens = self.encode(texts, offsets, word_ids, demand=demand)
            return self.templates.single(tokens, *framing)

    def _frames_each_part(
        self, framing: Framing, offsets: origins.OffsetUnit | None, word_ids: bool
    ) -> bool:
        """Whether the template can go around each part of a text, and come off again at seams.

        Trimming compares an offset with a count of spaces, which a normalizer could make larger.
        """
        is_fixed = framing.max_length is None and self.templates.closing_count() is not None
        trims_new_spaces = offsets and self.templates.trims and self.spec.normalizers
        return is_fixed and not (trims_new_spaces or word_ids)

    def _by_size(
        self,
        offsets: origins.OffsetUnit | None,
        word_ids: bool,
        framing: Framing | None,
        demand: Demand | None,
    ) -> sizes.Encode:
        closing_count = self.templates.closing_count() if framing else 0
        assert closing_count is not None
        chunk = self.traced(Pipeline._trace, offsets, word_ids, framing)
        encoder = Encoder(chunk, offsets, closing_count, self.long_texts)
        if demand is None:
            return sizes.for_any_size(encoder)
        encode_all = self.traced(Pipeline._by_size, offsets, word_ids, framing, None)
        return sizes.cutting_early(encoder, encode_all, demand)

    def _trace(
        self, offsets: origins.OffsetUnit | None, word_ids: bool, framing: Framing | None
    ) -> SerialFunction:
        def encode(texts: Tensor) -> Tokens:
            tokens = self.encode_chunk(texts, offsets, word_ids and self._word_numbers is None)
            if word_ids and self._word_numbers is not None:
                tokens = tokens._replace(word_ids=self._word_numbers(tokens))
            return tokens if framing is None else self.templates.single(tokens, *framing)

        return SerialFunction(encode, tf.string)

    def encode_chunk(
        self, texts: Tensor, offsets: origins.OffsetUnit | None, word_ids: bool
    ) -> Tokens:
        """The stages themselves, which `encode` traces."""
        general = functools.partial(self._general_stages, texts, offsets, word_ids)
        if offsets or word_ids or self._plain_text is None:
            return general()
        tokens, are_right = self._plain_text(texts)
        return only_if(~are_right, general, tokens)

    def _general_stages(
        self, texts: Tensor, offsets: origins.OffsetUnit | None, word_ids: bool
    ) -> Tokens:
        text = original = Text.from_strings(texts)
        if offsets or (self._pre_tokenizers.needs_origin and self._rewrites_chars):
            text = origins.with_origins(text, offsets or "byte")
        elif self._pre_tokenizers.needs_origin:
            text = origins.with_row_starts(text)
        if self._needs_valid_text and not self._matches_markers:
            text = ValidText(*replace_invalid(text).tensors())
        extracted = []
        for raw_tokens in filter(None, (self._raw_tokens, self._language_codes)):
            text, found = raw_tokens.extract(text)
            extracted.append(found)
        if self._needs_valid_text and self._matches_markers:
            text = ValidText(*text.tensors())
        text = self._normalizers(text)
        if self._late_tokens is not None:
            text, found = self._late_tokens.extract(text)
            extracted.append(found)

        pieces = self._pre_tokenizers(text, keep_origin=bool(offsets))
        tokens, word_splits = self._words(pieces, bool(offsets), word_ids)
        if self._dictionary is not None:
            tokens = self._dictionary(tokens, pieces.text)
        for found in reversed(extracted):
            tokens, word_splits = restore(tokens, word_splits, found)
        if word_ids:
            first_words = arrays.repeat(word_splits[:-1], arrays.lengths_of(tokens.splits))
            tokens = tokens._replace(word_ids=tokens.word_ids - first_words)
        if offsets:
            tokens = origins.close_spans(tokens, original, offsets, self._needs_valid_text)
        if offsets == "byte" and self.templates.trims:
            tokens = counted_in_bytes(tokens, original, self.templates.keeps_prefix_space)
        return tokens
