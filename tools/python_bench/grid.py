"""The sizes and the cells of the swap-in's figures."""

from typing import NamedTuple

LAYERS = 8
LAYERS_IN_A_GROUP = 4
CONTEXT = 32_768
TYPICAL_MISSES = 274
POOL_BYTES = 5 << 29  # of each layer


class Line(NamedTuple):
    step: str  # "own" if every layer selects, and "shared" if one in a group does
    row_bytes: int = 656
    extent: int = 64  # the tokens that are adjacent on the host
    batches: tuple[int, ...] = (1, 4, 16, 64)
    misses: tuple[int, ...] = (TYPICAL_MISSES,)

    @property
    def forms(self) -> list[str]:
        return ["plain", "workspace", *["side_by_side"] * (self.step == "shared")]


PAGED = [
    Line("own", misses=(2, TYPICAL_MISSES)),
    Line("shared"),
    Line("own", row_bytes=1152, batches=(1, 16, 64)),
]
ONE_EXTENT = [Line(step, extent=CONTEXT, batches=(16, 64)) for step in ("own", "shared")]
