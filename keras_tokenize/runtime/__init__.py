"""Everything that leans on TensorFlow's internals. `docs/architecture.md` explains each trick."""

from typing import Any

Tensor = Any  # TensorFlow ships no type annotations.
