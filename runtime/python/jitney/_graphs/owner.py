"""What the executor and its presets share. It imports no torch."""

from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from jitney._graphs.gpu import Graphs

_Self = TypeVar("_Self")


class GraphOwner:
    _graphs: "Graphs | None" = None

    def close(self) -> None:
        """Frees the graphs before it returns. Call it before destroying an NCCL communicator."""
        if self._graphs is not None:
            self._graphs.close()
        self._graphs = None

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
