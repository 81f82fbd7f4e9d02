"""The settings under which TF Serving's batching gives right answers for an export.

The server merges requests along their first axis. Two of its options go further, and are unsafe:

- `enable_large_batch_splitting` joins the parts of an answer without comparing their shapes. If
  their widths differ, it answers with wrong values and uninitialised memory, or aborts.
- `pad_variable_length_inputs` pads each input with its own first element, which extends a mask.
"""

from pathlib import Path
from typing import Any

from keras_tokenize import limits

SERVER_FLAGS = ("--enable_batching", "--enable_per_model_batching_parameters")
# With no more rows than this, no client's long text makes the padding out of proportion.
_ROWS_AT_ONCE = limits.PADDED_CELLS_PER_TOKEN
_ROWS_IN_A_SPLIT_REQUEST = 4096


def write_batching_parameters(folder: Path, meta_graph: Any) -> None:
    shapes = [
        output.tensor_shape
        for name, signature in meta_graph.signature_def.items()
        if not name.startswith("__")
        for output in signature.outputs.values()
    ]
    can_split = all(not s.unknown_rank and all(d.size >= 0 for d in s.dim[1:]) for s in shapes)
    values = {
        "max_batch_size": _ROWS_IN_A_SPLIT_REQUEST if can_split else _ROWS_AT_ONCE,
        "batch_timeout_micros": 1000,
        "max_enqueued_batches": 256,
        "enable_large_batch_splitting": str(can_split).lower(),
        **({"max_execution_batch_size": _ROWS_AT_ONCE} if can_split else {}),
    }
    lines = [f"{name} {{ value: {value} }}\n" for name, value in values.items()]
    (folder / "batching_params.pbtxt").write_text(
        "".join(lines) + "pad_variable_length_inputs: false\n"
    )
