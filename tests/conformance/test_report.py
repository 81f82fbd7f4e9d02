"""The comparison with the references forgives ties, and nothing else."""

import pytest

from keras_tokenize import spec
from tests.conformance import report

MODEL = spec.Unigram(("0", "00", "a", "b", "ab"), (-3.0, -4.0, -2.0, -2.0, -1.0))
START = len(MODEL.pieces)  # An added token, which has no score.


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        pytest.param([START, 0, 1, 2], [START, 1, 0, 2], True, id="000 is split either way"),
        pytest.param([2, 3], [3, 2], False, id="another text"),
        pytest.param([START, 0], [0, START], False, id="a moved added token"),
        pytest.param([4, 2, 3], [2, 3, 4], False, id="a worse split beside a better one"),
        pytest.param([2, 3], [4], False, id="other pieces"),
    ],
)
def test_a_tie_spells_the_same_text_with_the_same_score(ours, theirs, expected):
    assert report.is_tie(MODEL, ours, theirs) == expected


def test_the_page_lists_each_difference():
    counts = {"GPT-2": {"Files": 0, "Offsets": 2}, "Trained BPE": {"Files": 0}}
    assert "| GPT-2 | Offsets | 2 |" in report.page(counts, {"Files": 10})
    assert "No row differs" in report.page({"GPT-2": {"Files": 0}}, {"Files": 10})
