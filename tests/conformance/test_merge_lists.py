"""The merge lists of real vocabularies."""

import numpy as np
import pytest

from keras_tokenize.formats.load import load
from keras_tokenize.spelling import Spelling
from keras_tokenize.stages.models.bpe.merge_order import order_merges
from keras_tokenize.stages.models.bpe.merges import firing_merges
from tests.support.families import FAMILIES


@pytest.mark.parametrize("name", ["Llama 3", "Qwen", "Mistral", "CLIP"])
def test_real_merge_lists_have_no_level_that_fires_one_at_a_time(name):
    """On such a level, a run of one token would take time that grows with its square."""
    merges = firing_merges(load(FAMILIES[name]().source).model, Spelling())
    assert order_merges(merges, np.append(merges.lefts, merges.rights)).priorities is None
