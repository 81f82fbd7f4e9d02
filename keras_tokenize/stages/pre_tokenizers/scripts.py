"""Finds where the script changes. Spaces, and characters of no known script, join any script.

text       ␣  a  ␣  b  ␣  中 !
script     0  1  0  1  0  2  3
cuts       1  1  0  0  0  1  1
matched    1  0  0  0  0  0  0      the reference drops what comes before a piece's first script
"""

import json
from importlib import resources

import numpy as np
import tensorflow as tf

from keras_tokenize.arrays import Tensor, before, mask_at, place, positions, take
from keras_tokenize.arrays.filters import keep_any
from keras_tokenize.regex.finder import Finder, Segments, classes_of_chars
from keras_tokenize.regex.runs import flood
from keras_tokenize.text.char_masks import MaskReader, whole_chars
from keras_tokenize.text.char_sets import CODE_POINT_COUNT, CharSet, dense_table

_NO_SCRIPT = 0


def _script_runs() -> tuple[np.ndarray, np.ndarray]:
    """Where each run of code points starts, and its script."""
    runs = json.loads((resources.files("keras_tokenize") / "data/scripts.json").read_bytes())
    return np.cumsum(runs["steps"]), np.array(runs["scripts"], np.uint8)


def script_sets() -> list[CharSet]:
    """The characters of each script. Those that have none come first."""
    starts, scripts = _script_runs()
    spans = np.stack([starts, np.append(starts[1:], CODE_POINT_COUNT)], 1)
    return [CharSet.from_ranges(spans[scripts == each].tolist()) for each in np.unique(scripts)]


class ScriptChanges(Finder):
    def __init__(self) -> None:
        super().__init__()
        self._scripts = tf.constant(dense_table(*_script_runs()))

    def __call__(self, reader: MaskReader, starts: Tensor) -> Segments:
        size = reader.text.size
        at, scripts, inside = classes_of_chars(reader.text, self._scripts)
        is_neutral = tf.equal(scripts, _NO_SCRIPT)
        neutral = whole_chars(place(is_neutral, at, size, False), inside)
        at, scripts = keep_any(~is_neutral | take(starts, at), at, scripts)
        changes = take(at, positions(tf.not_equal(scripts, before(scripts))))
        return Segments(starts | mask_at(changes, size), flood(starts & neutral, neutral & ~starts))
