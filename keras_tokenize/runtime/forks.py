"""Notices a fork of a process in which TensorFlow had started.

The child inherits TensorFlow's thread pools but not their threads, so any graph that it ran would
wait for ever.
"""

import os

from tensorflow.python.eager import context

_has_lost_threads = False


def refuse_forked() -> None:
    if _has_lost_threads:
        raise RuntimeError(
            "This process was forked after TensorFlow had started, so a tokenizer would hang in "
            'it. Start workers with "spawn": DataLoader(..., multiprocessing_context="spawn"), or '
            'multiprocessing.get_context("spawn").'
        )


def _after_fork() -> None:
    global _has_lost_threads
    # Importing TensorFlow starts no thread. The first tensor does.
    _has_lost_threads = getattr(context.context_safe(), "_initialized", False)


if hasattr(os, "register_at_fork"):  # Windows cannot fork.
    os.register_at_fork(after_in_child=_after_fork)
