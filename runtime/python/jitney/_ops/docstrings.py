"""Completes the ops' docstrings from their descriptions."""

from collections.abc import Callable
from typing import Any, TypeVar

from jitney._ops.table import ARGUMENTS

Function = TypeVar("Function", bound=Callable[..., Any])


def takes_arguments_of(op: str) -> Callable[[Function], Function]:
    """Appends to a function's docstring what each of the parameters that it shares with `op` is."""

    def document(function: Function) -> Function:
        names = [name for name in function.__code__.co_varnames if name in ARGUMENTS[op]]
        lines = "".join(f"\n        {name}: {ARGUMENTS[op][name][2]}" for name in names)
        function.__doc__ = f"{(function.__doc__ or '').rstrip()}\n\n    Args:{lines}\n    "
        return function

    return document
