"""The fields that go from a record into its example, such as a label or an id.

`tf.io.parse_example` needs a feature to have one type in every example, while JSON may write a
score as 1 in one record and as 0.5 in the next. So each field gets its type before the run.
"""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, get_args

from keras_tokenize.errors import shown

FieldType = Literal["int", "float", "string"]

IDS, RECORD_STARTS = "input_ids", "record_starts"
_MAX_FLOAT32 = 3.4028235e38


def parse_keep(keep: str | Iterable[str]) -> dict[str, FieldType | None]:
    """Each `NAME` or `NAME:TYPE`, as a name and its type or `None`."""
    fields: dict[str, Any] = {}
    for given in [keep] if isinstance(keep, str) else keep:
        name, _, stated = given.rpartition(":")
        fields |= {name: stated} if name and stated in get_args(FieldType) else {given: None}
    if taken := fields.keys() & {IDS, RECORD_STARTS}:
        raise ValueError(
            f"{shown(min(taken))} cannot be kept: the output has a feature of that name."
        )
    return fields


def type_of(values: Iterable[Any]) -> FieldType:
    """The type that fits most of `values`. One float among integers makes them all floats."""
    counts = Counter(map(type, values))
    if counts[str] + counts[bytes] >= counts.total() / 2:
        return "string"
    return "float" if counts[float] else "int"


def converted(name: str, value: Any, wanted: FieldType | None) -> Any:
    """`value` as a `tf.train.Feature` of the type `wanted` takes it. True and false are 1 and 0."""
    if not isinstance(value, int | float | str | bytes):
        found = "null" if value is None else shown(value)
        raise ValueError(f"the field {shown(name)} is {found}, not an integer, float or string.")
    if wanted is None:
        return value
    if wanted == "string":
        return value if isinstance(value, bytes) else str(value).encode()
    if isinstance(value, str | bytes):
        problem, better = "not a number like the others", "string"
    elif wanted == "float":
        if not _MAX_FLOAT32 < abs(value) < math.inf:
            return float(value)
        problem, better = "too large for a float32", "string"
    elif isinstance(value, float) and not value.is_integer():
        problem, better = "not an integer like the others", "float"
    elif -(1 << 63) <= value < 1 << 63:
        return int(value)
    else:
        problem, better = "too large for an int64", "string"
    raise ValueError(
        f"the field {shown(name)} is {shown(value)}, which is {problem}. "
        f"Keep it as {shown(f'{name}:{better}')}."
    )
