"""The fields that go from a record into its example, such as a label or an id.

`tf.io.parse_example` needs a feature to have one type in every example, while JSON may write a
score as 1 in one record and as 0.5 in the next. So each field gets its type before the run.
"""

import json
import math
import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, get_args

import numpy as np

from keras_tokenize.errors import shown

FieldType = Literal["int", "float", "string"]
# Only a user who states the type `float` has agreed to have large integers rounded.
KeptType = FieldType | Literal["inferred float"]

IDS, RECORD_STARTS = "input_ids", "record_starts"
_MAX_FLOAT32 = 3.4028235e38


class JsonNumber(str):
    """A number as the file spells it, so that the id 1.10 is not kept as the string "1.1"."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(self)

    def parsed(self) -> int | float:
        # `int` refuses thousands of digits, which no feature could hold anyway.
        if len(self) < 600 and self.removeprefix("-").isdigit():
            return int(self)
        # 1e999 is too large for a feature, and must not pass for infinity, which a float32 holds.
        return max(-sys.float_info.max, min(float(self), sys.float_info.max))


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


def type_of(values: Sequence[Any]) -> KeptType:
    """The type that fits most of `values`. One float among integers makes them all floats.

    The exception is large whole numbers: pandas writes ids as floats once one of them is missing.
    """
    counts = Counter(map(type, values))
    if counts[str] + counts[bytes] >= counts.total() / 2:
        return "string"
    numbers = [value for value in values if isinstance(value, int | float)]
    are_ids = any(map(_is_rounded_integer, numbers)) and not any(value % 1 > 0 for value in numbers)
    return "inferred float" if counts[float] and not are_ids else "int"


def converted(name: str, value: Any, wanted: KeptType | None) -> Any:
    """`value` as a `tf.train.Feature` of the type `wanted` takes it."""
    if not isinstance(value, int | float | str | bytes):
        found = "null" if value is None else shown(value)
        raise ValueError(f"the field {shown(name)} is {found}, not an integer, float or string.")
    if wanted == "string":
        if isinstance(value, bytes):
            return value
        return (value if isinstance(value, str) else json.dumps(value)).encode()
    parsed = value.parsed() if isinstance(value, JsonNumber) else value
    if wanted is None:
        return parsed
    if (misfit := _misfit(parsed, wanted)) is None:
        return int(parsed) if wanted == "int" else float(parsed)
    problem, better = misfit
    advice = " or ".join(shown(f"{name}:{field_type}") for field_type in better)
    raise ValueError(
        f"the field {shown(name)} is {shown(value)}, which is {problem}. Keep it as {advice}."
    )


def _misfit(value: Any, wanted: KeptType) -> tuple[str, list[FieldType]] | None:
    """Why a feature of numbers cannot take `value`, and the types to state instead."""
    if isinstance(value, str | bytes):
        return "not a number like the others", ["string"]
    if wanted != "int":
        if _MAX_FLOAT32 < abs(value) < math.inf:
            return "too large for a float32", ["string"]
        if wanted == "inferred float" and _is_rounded_integer(value):
            return "an integer that a float32 would round", ["int", "float"]
    elif isinstance(value, float) and not value.is_integer():
        return "not an integer like the others", ["float"]
    elif not -(1 << 63) <= value < 1 << 63:
        return "too large for an int64", ["string"]
    elif isinstance(value, float) and abs(value) >= 1 << 53:
        return "a float too large to tell one integer from the next", ["string", "float"]
    return None


def _is_rounded_integer(value: float) -> bool:
    """Whether `value` could be an id or a count, and a float32 would make it another one."""
    return 1 << 24 < abs(value) < 1 << 64 and value % 1 == 0 and float(np.float32(value)) != value
