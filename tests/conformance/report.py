"""Counts the rows on which each family differs from its reference, and writes the page.

python -m tests.conformance.report --texts FOLDER... > docs/conformance.md
"""

import argparse
import random
from collections import Counter
from pathlib import Path

import sentencepiece
import tokenizers
from hypothesis import Phase, given, seed, settings

import keras_tokenize as kt
from keras_tokenize import spec
from keras_tokenize.formats.load import load as formats_load
from tests.support.families import FAMILIES
from tests.support.material import CODE_POINTS, HARD_TEXTS, TEXTS

_CASE_SEPARATOR = "\n__ggml_vocab_test__\n"
_PAGE = """# Conformance

Each cell counts the rows whose ids differ from the reference's: `tokenizers` {tokenizers}, or
`sentencepiece` {sentencepiece} for a `.model`. Unigram results that differ only in the order of
equal-scoring pieces would be counted apart, as *ties*, since the references disagree on those.
The last two columns compare offsets with word ids, and decoded text, on all but the code points.

`python -m tests.conformance.report --texts FOLDER...` writes this page. The files were those of the
[benchmark](performance.md) and llama.cpp's tokenizer cases.
"""


def drawn_texts(count):
    """Hypothesis's texts as a list, so that they run as one batch."""
    texts = []

    @seed(0)
    @settings(max_examples=count, phases=[Phase.generate], database=None, deadline=None)
    @given(TEXTS)
    def collect(text):
        texts.append(text)

    collect()
    return texts


def code_point_texts(step=1):
    """Each code point between a letter and a digit, and after a space; 64 of them to a row."""
    chars = CODE_POINTS[::step]
    return [
        "".join(f"a{char}1 {char}'s " for char in chars[at : at + 64])
        for at in range(0, len(chars), 64)
    ]


def file_texts(folders):
    """The cases of `.inp` files, and the lines of `.txt` files in documents of one to twenty."""
    rng, texts = random.Random(0), []
    for path in sorted(path for folder in folders for path in Path(folder).iterdir()):
        if path.suffix == ".inp":
            texts += path.read_bytes().decode().split(_CASE_SEPARATOR)
        elif path.suffix == ".txt":
            lines = path.read_text("utf-8").splitlines(keepends=True)
            while lines:
                count = rng.randint(1, 20)
                texts.append("".join(lines[-count:]))
                del lines[-count:]
    return texts


def differing_ids(tokenizer, family, texts):
    """The texts whose ids differ, and those that differ by a tie alone."""
    wrong, ties = [], []
    is_unigram = isinstance(tokenizer.spec.model, spec.Unigram)
    for text, ours, theirs in zip(
        texts, tokenizer(texts).to_list(), family.ids(texts), strict=True
    ):
        if ours != theirs:
            (ties if is_unigram and Counter(ours) == Counter(theirs) else wrong).append(text)
    return wrong, ties


def differing_offsets(tokenizer, family, texts):
    """The texts whose ids, character offsets or word ids differ."""
    layer = kt.ModelInputs(tokenizer, padding_side="right", outputs=_OFFSET_OUTPUTS)
    wrong = []
    for at in range(0, len(texts), 256):
        batch = texts[at : at + 256]
        outputs = layer(batch)
        columns = [outputs[name].numpy() for name in _OFFSET_OUTPUTS]
        for text, theirs, ids, offsets, words, mask in zip(
            batch, family.reference.encode_batch(batch), *columns, strict=True
        ):
            size = mask.sum()
            ours = (
                ids[:size].tolist(),
                [*map(tuple, offsets[:size].tolist())],
                words[:size].tolist(),
            )
            word_ids = [-1 if word is None else word for word in theirs.word_ids]
            if ours != (theirs.ids, theirs.offsets, word_ids):
                wrong.append(text)
    return wrong


_OFFSET_OUTPUTS = ("input_ids", "offset_mapping", "word_ids", "attention_mask")


def differing_decodings(tokenizer, family, texts):
    """The texts whose reference ids decode differently."""
    ids, reference = family.ids(texts), family.reference
    if isinstance(reference, tokenizers.Tokenizer):
        expected = reference.decode_batch(ids, skip_special_tokens=False)
    else:
        expected = map(reference.decode, ids)
    decoded = tokenizer.detokenize(ids).numpy()
    rows = zip(texts, decoded, expected, strict=True)
    return [text for text, ours, theirs in rows if ours.decode() != theirs]


def load(family):
    """Some families have no pad token, and any will do here."""
    source = formats_load(family.source)
    can_pad = source.roles.pad is not None or source.roles.end is not None
    return kt.Tokenizer(source, pad_token=None if can_pad else source.tokens[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", nargs="*", default=[], help="folders of .txt and .inp files")
    parser.add_argument("--families", nargs="*", default=list(FAMILIES))
    arguments = parser.parse_args()
    material = {
        "Hard texts": HARD_TEXTS,
        "Files": file_texts(arguments.texts),
        "Hypothesis": drawn_texts(3000),
        "Code points": code_point_texts(),
    }
    with_offsets = [text for texts in list(material.values())[:-1] for text in texts]
    print(_PAGE.format(tokenizers=tokenizers.__version__, sentencepiece=sentencepiece.__version__))
    counted = [f"{name} ({len(texts):,})" for name, texts in material.items()]
    columns = ["Family", "Source", *counted, "Offsets", "Decoding"]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for name in arguments.families:
        family = FAMILIES[name]()
        tokenizer, cells = load(family), []
        for texts in material.values():
            wrong, ties = differing_ids(tokenizer, family, texts)
            cells.append(f"{len(wrong)}" + (f" and {len(ties)} ties" if ties else ""))
        has_offsets = isinstance(family.reference, tokenizers.Tokenizer)
        cells.append(
            str(len(differing_offsets(tokenizer, family, with_offsets))) if has_offsets else "–"
        )
        cells.append(str(len(differing_decodings(tokenizer, family, with_offsets))))
        print(f"| {name} | {family.note} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
