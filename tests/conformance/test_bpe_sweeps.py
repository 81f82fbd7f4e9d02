"""The native BPE model against a naive BPE, on many made-up merge lists."""

import pytest
from hypothesis import given, settings

from tests.support.made_up_merges import (
    NAIVE_CASES,
    check_against_naive_bpe,
)


@settings(max_examples=settings().max_examples * 3)
@given(*NAIVE_CASES)
def test_ids_are_those_of_naive_bpe(vocab_and_merges, copies, data):
    check_against_naive_bpe(vocab_and_merges, copies, data)


@pytest.mark.exhaustive
@settings(max_examples=settings().max_examples * 5)
@given(*NAIVE_CASES)
def test_many_merge_lists(vocab_and_merges, copies, data):
    check_against_naive_bpe(vocab_and_merges, copies, data)
