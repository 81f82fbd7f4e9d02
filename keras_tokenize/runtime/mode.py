"""The switch between the fast tricks and plain, documented TensorFlow."""

import os

from keras_tokenize.errors import check_choice

VARIABLE = "KERAS_TOKENIZE_RUNTIME"


def is_plain() -> bool:
    """Whether graphs that are traced now must do without the tricks.

    A graph keeps the mode that it was traced in, so an export needs no setting where it is served.
    """
    mode = os.environ.get(VARIABLE) or "fast"
    check_choice(VARIABLE, mode, ("fast", "plain"))
    return mode == "plain"
