"""Puts a wrapper around a function of an engine that has no way of its own to do so."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any


def wrap(target: str, wrapper: Callable[..., Any]) -> None:
    """Has the function with that dotted name call wrapper(the function, its arguments)."""
    path, _, name = target.rpartition(".")
    owner = pkgutil.resolve_name(path)
    own = getattr(owner, name)
    setattr(
        owner, name, functools.wraps(own)(lambda *args, **kwargs: wrapper(own, *args, **kwargs))
    )
