"""Checking the arguments of public functions."""

from typing import Any

from blindpress.errors import UsageError


def check_types(**arguments: tuple[object, Any]) -> None:
    """Raise a `UsageError` unless each value is of its type.

    Examples
    --------
    >>> check_types(name=(7, str | None))
    Traceback (most recent call last):
    blindpress.errors.UsageError: name cannot be of type int; give str or None
    """
    for name, (value, kind) in arguments.items():
        if not isinstance(value, kind):
            kinds = (each.__name__.removesuffix("Type") for each in getattr(kind, "__args__", [kind]))
            raise UsageError(f"{name} cannot be of type {type(value).__name__}", f"give {' or '.join(kinds)}")
