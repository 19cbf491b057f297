"""A parser that prints no raw control character, and never lets a second value replace a first in silence."""

import argparse
from typing import Any, NoReturn

from blindpress.files import printable


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


class _StoreOnce(argparse.Action):
    def __call__(self, _: Any, namespace: argparse.Namespace, values: Any, option_string: str | None = None) -> None:
        _store_once(self, namespace, values)


class Switch(argparse.BooleanOptionalAction):
    """A flag and its ``--no-`` form."""

    def __call__(self, _: Any, namespace: argparse.Namespace, values: Any, option_string: str | None = None) -> None:
        _store_once(self, namespace, not str(option_string).startswith("--no-"))


def _store_once(action: argparse.Action, namespace: argparse.Namespace, value: object) -> None:
    given = vars(namespace).setdefault("flags_given", {})
    if action.option_strings and given.setdefault(action.dest, value) != value:
        raise argparse.ArgumentError(action, "may be given only once")
    setattr(namespace, action.dest, value)
