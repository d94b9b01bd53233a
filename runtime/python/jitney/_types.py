"""Types that the package's signatures share."""

import os
from typing import Any, Protocol, TypeAlias


class Tensor(Protocol):
    """A tensor of any framework that supports DLPack, such as PyTorch, CuPy or NumPy."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


Path: TypeAlias = str | os.PathLike[str]
Json: TypeAlias = dict[str, Any]
