"""What the scheduler and the decode runner share. It imports no torch."""

import warnings
from typing import Any, TypeVar

from jitney import _native
from jitney._convert import from_json
from jitney._errors import Error
from jitney._types import Json

_Self = TypeVar("_Self")


class GraphOwner:
    """Holds an executor, and each bucket's static output once the graphs are captured."""

    def __init__(self) -> None:
        self._executor: object = None
        self._outputs: dict[int, Any] = {}
        self._captured: object = None  # keeps alive the weights and constants that graphs read

    def statistics(self) -> Json:
        """Steps and padded rows for each bucket, fallbacks, and the histogram of sizes."""
        self._expect_warm()
        return from_json(_native.executor_statistics(self._executor))

    def close(self) -> None:
        """Frees the graphs before it returns. Call it before destroying an NCCL communicator."""
        if self._executor is not None:
            _native.executor_close(self._executor)
        self._executor = None
        self._outputs = {}
        self._captured = None

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _capture(self, buckets: Any, device: Any, warmup_runs: int) -> None:
        """Keeps no graph if one fails, so that warm-up can be tried again."""
        from jitney._capture import capture

        self._captured = buckets
        try:
            self._outputs = capture(self._executor, buckets, device, warmup_runs)
        except BaseException:
            self.close()
            raise

    def _expect_warm(self) -> None:
        if not self._outputs:
            raise Error(f"{type(self).__name__} has no graphs: call warmup() first, on a GPU")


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
