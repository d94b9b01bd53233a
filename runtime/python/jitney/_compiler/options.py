"""What kernels and their families share."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from jitney._convert import optional_path, several
from jitney._types import Path


def native_options(
    code: str | None,
    source: Path | None,
    entry: str | None,
    defines: Mapping[str, object] | None,
    options: str | Iterable[str],
    include_paths: Path | Iterable[Path],
    headers: Mapping[str, str] | None,
    *rest: object,
) -> tuple[object, ...]:
    return (
        code,
        optional_path(source),
        entry,
        [_define(name, value) for name, value in (defines or {}).items()],
        several(options),
        [os.fsdecode(path) for path in several(include_paths)],
        list((headers or {}).items()),
        *rest,
    )


def _define(name: str, value: Any) -> str:
    if value is None:
        return name
    if getattr(value, "shape", None) == () and isinstance(plain := value.item(), bool):
        value = plain  # NumPy's, say, whose text True would be false in #if
    return f"{name}={int(value) if isinstance(value, bool) else value}"
