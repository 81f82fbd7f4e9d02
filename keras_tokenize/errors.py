"""How a tokenizer that cannot be run exactly is refused."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager

_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 200


class Refusal(ValueError):
    """A field whose value cannot be run exactly. `naming` adds the file that holds it."""

    def __init__(self, field: str, value: object, reason: str) -> None:
        """`reason` says what is wrong with the value and what to do about it."""
        super().__init__(f"{field} is {shown(value)}: {reason}")


def shown(value: object) -> str:
    """A value from a user's file, short and with control characters escaped."""
    return _SHORT.repr(value)


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Turns a `Refusal` raised inside into a `ValueError` that starts with `source`."""
    try:
        yield
    except Refusal as refusal:
        raise ValueError(f"{source}: {refusal}") from None


@contextmanager
def calling(scratch: str, name: str) -> Iterator[None]:
    """Puts `name` in place of a temporary folder in errors, since that folder will be gone."""
    try:
        yield
    except ValueError as error:
        raise ValueError(str(error).replace(scratch, name)) from None


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {shown(value)}: choose one of {', '.join(choices)}.")
