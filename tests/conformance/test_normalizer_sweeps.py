"""Every normalizer against `tokenizers`, on many texts and in many sequences."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.material import CODE_POINTS, HARD_TEXTS
from tests.support.normalizing import (
    STEPS,
    assert_same,
    every_case,
    in_rows,
    mixtures,
    reference,
    traced,
)


@every_case
def test_hard_texts_and_mixtures(steps):
    texts = [*HARD_TEXTS, *mixtures(3000)]
    assert_same(steps, texts)
    # Alone, a text takes the shortcuts that other rows would rule out.
    for text in texts[:400]:
        assert_same(steps, [text])


@every_case
def test_the_text_of_every_code_point(steps):
    texts, normalizer = in_rows(CODE_POINTS), reference(steps).normalizer
    assert traced(steps)(texts)[0].tolist() == [normalizer.normalize_str(t).encode() for t in texts]


@settings(max_examples=5)
@given(st.lists(STEPS, min_size=2, max_size=4).map(tuple))
def test_sequences(steps):
    assert_same(steps, [*HARD_TEXTS, *mixtures(500)])


@pytest.mark.exhaustive
@every_case
def test_every_code_point_among_marks(steps):
    assigned = [c for c in CODE_POINTS if c < "\U00020000" or "\U000e0000" <= c < "\U000e1000"]
    assert_same(steps, in_rows([f"e{c}\u0323 {c}\u0301" for c in assigned]))


@pytest.mark.exhaustive
@every_case
def test_many_mixtures(steps):
    assert_same(steps, list(mixtures(60_000, seed=1)))


@pytest.mark.exhaustive
@settings(max_examples=50)
@given(st.lists(STEPS, min_size=2, max_size=5).map(tuple))
def test_many_sequences(steps):
    assert_same(steps, [*HARD_TEXTS, *mixtures(2000)])
