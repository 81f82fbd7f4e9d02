"""Checks a graph against the ops that TF Serving 2.18 and later link.

`scripts/make_serving_ops.py` derives the list from the server's source.
"""

import json
from importlib import resources
from typing import Any

_NEEDS_XLA = "_XlaMustCompile"


def linked_ops() -> dict[str, list[str]]:
    """The ops' names, under `tensorflow` and `tensorflow_text`."""
    return json.loads((resources.files("keras_tokenize") / "data/serving_ops.json").read_bytes())


def ops_of(graph: Any) -> set[str]:
    """The ops in a `GraphDef` and its functions."""
    defined = {function.signature.name for function in graph.library.function}
    return {node.op for node in _nodes(graph)} - defined


def check_ops(graph: Any) -> None:
    """Refuses a `GraphDef` that the server would fail to load or to run."""
    if missing := ops_of(graph).difference(*linked_ops().values()):
        ops = [op + _made_by(graph, op) for op in sorted(missing)]
        raise ValueError(
            f"Stock TF Serving 2.18 cannot run these ops: {', '.join(ops)}. "
            "Rewrite the layers that make them with core TensorFlow ops."
        )
    parts = [*_nodes(graph), *graph.library.function]
    if any(_NEEDS_XLA in part.attr and part.attr[_NEEDS_XLA].b for part in parts):
        raise ValueError(
            "The model calls a function with jit_compile=True, and TF Serving has XLA off by "
            "default. Remove jit_compile."
        )


def _made_by(graph: Any, op: str) -> str:
    """Keras starts the name of each node with the names of the layers that it was made in."""
    functions = graph.library.function
    callers = {
        attribute.func.name: (function, node)
        for function in functions
        for node in function.node_def
        for attribute in node.attr.values()
    }
    place = next(((f, node) for f in functions for node in f.node_def if node.op == op), None)
    while place and "/" not in place[1].name:
        place = callers.get(place[0].signature.name)
    return f" (in {place[1].name.rpartition('/')[0]})" if place else ""


def _nodes(graph: Any) -> list[Any]:
    return [*graph.node, *(node for f in graph.library.function for node in f.node_def)]
