"""Counts the rows on which each family differs from its reference, and writes the page.

python -m tests.conformance.report --texts FOLDER... > docs/conformance.md
"""

import argparse
import random
import re
from collections import Counter
from fractions import Fraction
from pathlib import Path

import sentencepiece
import tiktoken
import tokenizers
import transformers
from hypothesis import Phase, given, seed, settings

import keras_tokenize as kt
from keras_tokenize import spec
from keras_tokenize.formats.load import load as formats_load
from tests.support.families import FAMILIES, WITH_TIKTOKEN
from tests.support.material import CODE_POINTS, HARD_TEXTS, TEXTS

_CASE_SEPARATOR = "\n__ggml_vocab_test__\n"
_CODE_POINTS = "Every code point, 64 to a row"
_REPOSITORY = re.compile(r"`[\w.-]+/[\w.-]+`")
_PAGE = """# Conformance

{real_count} real repositories, {ranked_count} real files of ranks and {built_count} constructed
cases are compared with their references: `tokenizers` {tokenizers},
`sentencepiece` {sentencepiece} for a `.model`, `tiktoken` {tiktoken} for ranks, or
`transformers` {transformers} for a folder without a `tokenizer.json`.

{result}

| Material | Rows for each tokenizer |
|---|---|
{material}

Ids are compared on all the material. Decoded text is compared on all but the code points, and so
are offsets and word ids, except for a lone `.model` and the classes that run in Python, whose
references give none. Of those two, tiktoken tells only where each token
starts. Two Unigram results that spell the same text with the same pieces and score, in another
order, would be counted apart as a *tie*: the references disagree on those.

`python -m tests.conformance.report --texts FOLDER...` prints this page. The files were llama.cpp's
tokenizer cases, novels, speeches, open-source guides and the Universal Declaration of Human Rights.

## Real repositories

The files are the Hugging Face Hub's, unchanged.

| Family | Repository |
|---|---|
{real}

## Real ranks

The ranks and patterns are the published ones. For Whisper and Llama, the tests name only some of
the special tokens as their publishers do.

| Family | File |
|---|---|
{ranked}

## Constructed cases

The tests build these, so they check a family's pipeline and not its published files.

| Family | Built from |
|---|---|
{built}"""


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


def is_tie(model, ours, theirs):
    """Whether two rows hold the same Unigram pieces, and score alike wherever they part ways."""
    if not isinstance(model, spec.Unigram) or Counter(ours) != Counter(theirs):
        return False
    (our_text, our_scores), (their_text, their_scores) = (
        _running_scores(model, ids) for ids in (ours, theirs)
    )
    shared_ends = our_scores.keys() & their_scores.keys()
    return our_text == their_text and all(our_scores[at] == their_scores[at] for at in shared_ends)


def _running_scores(model, ids):
    """What `ids` spell, and the exact sum of their scores up to the end of each token."""
    spelled, total, totals = [], Fraction(0), {}
    for index in ids:
        is_piece = index < len(model.pieces)  # An added token has no score, and spells only itself.
        spelled += model.pieces[index] if is_piece else [index]
        total += Fraction(model.scores[index] if is_piece else 0)
        totals[len(spelled)] = total
    return spelled, totals


def differing_ids(tokenizer, family, texts):
    """The texts whose ids differ, and those that differ by a tie alone."""
    wrong, ties = [], []
    for text, ours, theirs in zip(
        texts, tokenizer(texts).to_list(), family.ids(texts), strict=True
    ):
        if ours != theirs:
            (ties if is_tie(tokenizer.spec.model, ours, theirs) else wrong).append(text)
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


def differing_starts(tokenizer, family, texts):
    """The texts in which a token starts at another character than tiktoken says."""
    starts = tokenizer.tokenize_with_offsets(texts, unit="char")[1].to_list()
    expected = (family.reference.decode_with_offsets(ids)[1] for ids in family.ids(texts))
    rows = zip(texts, starts, expected, strict=True)
    return [text for text, ours, theirs in rows if ours != theirs]


def differing_decodings(tokenizer, family, texts):
    """The texts whose reference ids decode differently."""
    ids = family.ids(texts)
    expected = family.decodings(ids)
    decoded = tokenizer.detokenize(ids).numpy()
    rows = zip(texts, decoded, expected, strict=True)
    return [text for text, ours, theirs in rows if ours.decode() != theirs]


def load(family):
    """Some families have no pad token, and any will do here."""
    source = formats_load(family.source)
    can_pad = source.roles.pad is not None or source.roles.end is not None
    return kt.Tokenizer(source, pad_token=None if can_pad else source.tokens[0])


def count_differences(family, material):
    """How many rows differ, by the name of the comparison."""
    tokenizer, counts = load(family), {}
    for name, texts in material.items():
        wrong, ties = differing_ids(tokenizer, family, texts)
        counts |= {f"{name}: ids": len(wrong), f"{name}: ties": len(ties)}
    texts = [text for name in material if name != _CODE_POINTS for text in material[name]]
    if isinstance(family.reference, tokenizers.Tokenizer):
        counts["Offsets"] = len(differing_offsets(tokenizer, family, texts))
    if isinstance(family.reference, tiktoken.Encoding):
        counts["Offsets"] = len(differing_starts(tokenizer, family, texts))
    return counts | {"Decoding": len(differing_decodings(tokenizer, family, texts))}


def page(counts, sizes):
    """`counts` has each family's `count_differences`, and `sizes` the rows of each material."""
    differences = [
        f"| {name} | {comparison} | {count:,} |"
        for name in counts
        for comparison, count in counts[name].items()
        if count
    ]
    table = "\n".join(["| Family | Comparison | Rows that differ |", "|---|---|---|", *differences])
    real, ranked, built = [], [], []
    for name in counts:
        note = FAMILIES[name]().note
        rows = ranked if name in WITH_TIKTOKEN else real if _REPOSITORY.fullmatch(note) else built
        rows.append(f"| {name} | {note} |")
    return _PAGE.format(
        tokenizers=tokenizers.__version__,
        sentencepiece=sentencepiece.__version__,
        tiktoken=tiktoken.__version__,
        transformers=transformers.__version__,
        result=table if differences else "**No row differs**, and there are no ties.",
        material="\n".join(f"| {name} | {size:,} |" for name, size in sizes.items()),
        real_count=len(real),
        ranked_count=len(ranked),
        built_count=len(built),
        real="\n".join(real),
        ranked="\n".join(ranked),
        built="\n".join(built),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--texts", nargs="*", default=[], help="folders of .txt and .inp files")
    parser.add_argument("--families", nargs="*", default=list(FAMILIES))
    arguments = parser.parse_args()
    material = {
        "Hard texts": HARD_TEXTS,
        "Files": file_texts(arguments.texts),
        "Texts drawn by Hypothesis": drawn_texts(3000),
        _CODE_POINTS: code_point_texts(),
    }
    counts = {name: count_differences(FAMILIES[name](), material) for name in arguments.families}
    print(page(counts, {name: len(texts) for name, texts in material.items()}))


if __name__ == "__main__":
    main()
