"""What the scheduler and the decode runner share. It imports no torch."""

import contextlib
import warnings
from collections.abc import Iterator
from typing import TYPE_CHECKING

from jitney import _native
from jitney._convert import from_json
from jitney._errors import Error
from jitney._graphs.owner import GraphOwner
from jitney._types import Json

if TYPE_CHECKING:
    from jitney._graphs.gpu import Graphs


class Preset(GraphOwner):
    """Holds graphs, from a warm-up that succeeds until `close`."""

    def statistics(self) -> Json:
        """Steps and padded rows for each bucket, fallbacks, and the histogram of sizes."""
        return from_json(_native.executor_statistics(self._warm().handle))

    @contextlib.contextmanager
    def _warming_up(self, graphs: "Graphs") -> Iterator[None]:
        try:
            yield
        except BaseException:
            graphs.close()
            self.close()
            raise
        self._graphs = graphs

    def _warm(self) -> "Graphs":
        if self._graphs is None:
            raise Error(f"{type(self).__name__} has no graphs: call warmup() first, on a GPU")
        return self._graphs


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
