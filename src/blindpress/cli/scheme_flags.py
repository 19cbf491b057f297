"""Flags made from the settings of the schemes."""

import argparse
from typing import Any

from msgspec import inspect

from blindpress.cli.parsing import Switch
from blindpress.schemes.registry import SCHEMES, Role

_PREFIX = "scheme_option_"


def add_scheme_flags(parser: argparse.ArgumentParser, role: Role) -> None:
    """Add a flag for each setting of this role. Schemes may share one; the scheme in use checks its value."""
    uses: dict[str, dict[str, inspect.Field]] = {}
    for scheme in SCHEMES.values():
        settings = inspect.type_info(scheme.options_type(role))
        assert isinstance(settings, inspect.StructType)
        for field in settings.fields:
            uses.setdefault(field.name, {})[scheme.name] = field
    group = parser.add_argument_group("settings of the schemes")
    for name, fields in uses.items():
        kinds = [part for field in fields.values() for part in _parts(field.type)]
        description = " ".join(f"[{scheme}] {_describe(field)}" for scheme, field in fields.items())
        shape: dict[str, Any] = {"metavar": _metavar(name, kinds)}
        if any(isinstance(kind, inspect.BoolType) for kind in kinds):
            shape = {"action": Switch}
        flag = f"--{name.replace('_', '-')}"
        group.add_argument(
            flag, dest=_PREFIX + name, default=argparse.SUPPRESS, help=description.replace("%", "%%"), **shape
        )


def scheme_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the settings that the user gave, as keyword arguments."""
    return {name.removeprefix(_PREFIX): value for name, value in vars(arguments).items() if name.startswith(_PREFIX)}


def _parts(kind: inspect.Type) -> list[inspect.Type]:
    """List a type and all that it is made of."""
    if isinstance(kind, inspect.Metadata):
        return [kind, *_parts(kind.type)]
    if isinstance(kind, inspect.UnionType):
        return [part for member in kind.types for part in _parts(member)]
    return [kind]


def _describe(field: inspect.Field) -> str:
    notes = [kind.extra_json_schema or {} for kind in _parts(field.type) if isinstance(kind, inspect.Metadata)]
    description = " ".join(note.get("description", "") for note in notes).rstrip(".")
    is_off = field.default is None or field.default is False
    return description if is_off else f"{description} (default: {field.default})"


def _metavar(name: str, kinds: list[inspect.Type]) -> str:
    choices = [str(value) for kind in kinds if isinstance(kind, inspect.LiteralType) for value in kind.values]
    if choices:
        return f"{{{','.join(dict.fromkeys(choices))}}}"
    names = {inspect.IntType: "N", inspect.FloatType: "X", inspect.CustomType: "PATH"}
    return next((names[type(kind)] for kind in kinds if type(kind) in names), name.upper())
