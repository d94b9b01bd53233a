"""What the scheduler and the decode runner share. It imports no torch."""

import warnings
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from jitney._errors import Error
from jitney._graphs.executor import Executor
from jitney._types import Json

_Self = TypeVar("_Self")
_Executor = TypeVar("_Executor", bound=Executor)


class Preset(Generic[_Executor]):
    """Holds an executor, from a warm-up that succeeds until `close`."""

    def __init__(self) -> None:
        self._executor: _Executor | None = None

    def statistics(self) -> Json:
        """Steps and padded rows for each bucket, fallbacks, and the histogram of sizes."""
        return self._warm().statistics()

    def close(self) -> None:
        """Frees the graphs before it returns. Call it before destroying an NCCL communicator."""
        if self._executor is not None:
            self._executor.close()
        self._executor = None

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _warm_up(self, executor: _Executor, generators: Iterable[Any]) -> None:
        try:
            executor.warmup(generators=generators)
        except BaseException:
            executor.close()
            self.close()
            raise
        self._executor = executor

    def _warm(self) -> _Executor:
        if self._executor is None:
            raise Error(f"{type(self).__name__} has no graphs: call warmup() first, on a GPU")
        return self._executor


def cuda_is_available() -> bool:
    """Warns the caller's caller if it is not."""
    try:
        import torch
    except ModuleNotFoundError:
        available = False
    else:
        available = torch.cuda.is_available()
    if not available:
        warnings.warn("PyTorch with CUDA is not available, so no graph is captured", stacklevel=3)
    return available
