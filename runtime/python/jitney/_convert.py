"""Conversions between users' values and names, and the library's."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from jitney._types import Json, Path


def optional_path(path: Path | None) -> str | None:
    return None if path is None else os.fsdecode(path)


def several(values: Any) -> list[Any]:
    """A list of the values, where one string, path or number stands for a list of one."""
    is_many = isinstance(values, Iterable) and not isinstance(values, str | bytes)
    return list(values) if is_many else [values]


def to_json(value: object) -> str:
    """JSON in which a path is its text, and a dtype its name."""

    def plain(item: Any) -> object:
        if isinstance(item, Mapping):
            return dict(item)
        if isinstance(item, os.PathLike | bytes):
            return os.fsdecode(item)
        if isinstance(item, type):  # NumPy's and CuPy's dtypes
            return item.__name__
        return item.__index__() if hasattr(item, "__index__") else str(item)

    return json.dumps(value, default=plain)


def from_json(text: str) -> Json:
    report: Json = json.loads(text)
    return report


def rename_argument(error: Exception, **names: str) -> None:
    """Makes an error call its argument by the name that the user knows.

    An element keeps its index: with can_replay="flags", "votes[1].can_replay" becomes "flags[1]".
    """
    details = vars(error)
    path = re.fullmatch(r"(\w+)(\[\d+\])?(?:\.(\w+))?", details.get("argument", ""))
    if path and (name := names.get(path[3] or path[1])):
        details["argument"] = name + (path[2] or "")
        error.args = ("{argument}: {problem}".format_map(details),)
