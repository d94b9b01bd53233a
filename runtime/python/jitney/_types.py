"""Types that the package's signatures share, and their conversion for the library."""

import os
from typing import Any, Protocol, TypeAlias


class Tensor(Protocol):
    """A tensor of any framework that supports DLPack, such as PyTorch, CuPy or NumPy."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


Path: TypeAlias = str | os.PathLike[str]
Json: TypeAlias = dict[str, Any]


def optional_path(path: Path | None) -> str | None:
    return None if path is None else os.fsdecode(path)


def several(values: Any) -> list[Any]:
    """A list of the values, where one string, path or number stands for a list of one."""
    return [values] if isinstance(values, str | os.PathLike | int) else list(values)
