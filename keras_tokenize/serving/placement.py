"""Puts the tokenizers' tables on the CPU in a saved graph.

Saving turns each table into a constant that names no device. A server with a GPU could place it
there, and would then copy it back for every request.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

_CPU = "/device:CPU:0"
# Tables are filled on the CPU, wherever their initializer runs.
_FILLS_A_TABLE = ("LookupTableImportV2", "InitializeTableV2")


def pin_constants(graph: Any) -> None:
    """Sets the device of each constant in the `GraphDef` that an op on the CPU reads."""
    functions = {function.signature.name: function for function in graph.library.function}
    readers = {name: _readers(function.node_def) for name, function in functions.items()}
    readers[""] = _readers(graph.node)

    def is_read_on_cpu(scope: str, tensor: str) -> bool:
        for node, position in readers[scope][tensor]:
            if node.op in _FILLS_A_TABLE or (node.device.endswith("CPU:0") and node.op != "SaveV2"):
                return True
            # The first input of an `If` is its condition, and its branches get the rest.
            position -= node.op in ("If", "StatelessIf")
            for name in (attribute.func.name for attribute in node.attr.values()):
                arguments = functions[name].signature.input_arg if name in functions else ()
                if 0 <= position < len(arguments) and is_read_on_cpu(
                    name, arguments[position].name
                ):
                    return True
        return False

    for node in graph.node:
        if node.op == "Const" and not node.device and is_read_on_cpu("", node.name):
            node.device = _CPU


def _readers(nodes: Iterable[Any]) -> dict[str, list[tuple[Any, int]]]:
    readers = defaultdict(list)
    for node in nodes:
        for position, name in enumerate(node.input):
            readers[name.partition(":")[0]].append((node, position))
    return readers
