"""The parts of a spec for which the rules in this package were proved."""

from dataclasses import fields
from typing import Any

from keras_tokenize import spec
from keras_tokenize.stages.pre_tokenizers.metaspace import InsistentMetaspace

# A class that is not here gets no seams. Nor does one that sets a field which is not here.
_FIELDS: dict[type, str] = {
    spec.TokenizerSpec: "model added_tokens normalizers pre_tokenizers post_processors decoders "
    "roles options reserved_ids sentencepiece_proto dictionary python_class source",
    spec.AddedToken: "id content special normalized lstrip rstrip single_word",
    spec.Pattern: "text is_regex",
    spec.UnicodeForm: "form",
    spec.Lowercase: "",
    spec.Uppercase: "",
    spec.StripAccents: "",
    spec.Strip: "strip_left strip_right",
    spec.Replace: "pattern content",
    spec.Prepend: "prepend",
    spec.BertNormalizer: "clean_text handle_chinese_chars strip_accents lowercase",
    spec.Nmt: "",
    spec.ByteLevelNormalizer: "",
    spec.Precompiled: "precompiled_charsmap",
    spec.SentencePieceNormalizer: "precompiled_charsmap user_defined_symbols add_dummy_prefix "
    "remove_extra_whitespaces escape_whitespaces",
    spec.ByteLevel: "add_prefix_space trim_offsets use_regex",
    spec.Metaspace: "replacement prepend_scheme split",
    InsistentMetaspace: "replacement prepend_scheme split",
    spec.BertPreTokenizer: "",
    spec.Whitespace: "",
    spec.WhitespaceSplit: "",
    spec.Digits: "individual_digits",
    spec.Punctuation: "behavior",
    spec.CharDelimiterSplit: "delimiter",
    spec.UnicodeScripts: "",
    spec.FixedLength: "length",
    spec.Split: "pattern behavior invert",
    spec.BPE: "vocab merges unk_token continuing_subword_prefix end_of_word_suffix fuse_unk "
    "byte_fallback ignore_merges ranks",
    spec.WordPiece: "vocab unk_token continuing_subword_prefix max_input_chars_per_word",
    spec.WordLevel: "vocab unk_token",
    spec.Unigram: "pieces scores unk_id byte_fallback float32_sums",
    spec.Dictionary: "vocab unk_id has_language_codes hidden_ids",
    spec.TemplateProcessing: "single pair ends_once",
    spec.BertProcessing: "cls_id sep_id",
    spec.RobertaProcessing: "cls_id sep_id trim_offsets add_prefix_space",
}


def are_all_known(tokenizer: spec.TokenizerSpec) -> bool:
    stages = (*tokenizer.normalizers, *tokenizer.pre_tokenizers, tokenizer.model)
    patterns = (stage.pattern for stage in stages if isinstance(stage, spec.Replace | spec.Split))
    others = (tokenizer, *tokenizer.added_tokens, *tokenizer.post_processors, tokenizer.dictionary)
    return all(_is_known(part) for part in (*stages, *patterns, *others) if part is not None)


def _is_known(part: Any) -> bool:
    names = _FIELDS.get(type(part))
    return names is not None and all(
        field.name in names.split() or getattr(part, field.name) == field.default
        for field in fields(part)
    )
