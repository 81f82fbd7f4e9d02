"""What `transformers` does to a text after `tokenizers` has decoded it, as decoder steps."""

from dataclasses import replace

from keras_tokenize import spec

# Release 5 leaves the spaces of a BPE model alone unless this setting is true too.
CLEAN_UP_BPE = "clean_up_tokenization_spaces_for_bpe_even_though_it_will_corrupt_output"

_CLEAN_UP: tuple[spec.Decoder, ...] = (
    spec.Fuse(),
    *(
        spec.Replace(spec.Pattern(spaced), spaced.strip())
        for spaced in (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
    ),
)
# With a prefix that no token has, this joins tokens with spaces, as having no decoder does.
_JOIN_WITH_SPACES = spec.WordPieceDecoder("\uffff", cleanup=False)


def with_final_steps(
    tokenizer: spec.TokenizerSpec, is_clip: bool, cleans_up: bool
) -> spec.TokenizerSpec:
    """CLIP writes a space for each end of a word. Cleaning up drops spaces before punctuation."""
    steps: tuple[spec.Decoder, ...] = ()
    if is_clip and (suffix := getattr(tokenizer.model, "end_of_word_suffix", "")):
        steps += (spec.Replace(spec.Pattern(suffix), " "), spec.STRIP_WHITE_SPACE)
    if cleans_up:
        steps += _CLEAN_UP
    own = (_JOIN_WITH_SPACES,) if tokenizer.decoders is None else tokenizer.decoders
    if not steps or own[-len(steps) :] == steps:
        return tokenizer
    return replace(tokenizer, decoders=own + steps)
