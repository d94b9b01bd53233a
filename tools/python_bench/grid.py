"""The method and the cells of the swap-in figures, which `jitney bench` is built with too."""

import json
from pathlib import Path
from typing import Any

GRID: dict[str, Any] = json.loads(
    (Path(__file__).parents[1] / "bench/swap_in_grid.json").read_text()
)
METHOD: dict[str, int] = GRID["method"]

LAYERS = METHOD["layers"]
LAYERS_IN_A_GROUP = METHOD["layers_in_a_group"]
CONTEXT = METHOD["context"]
TYPICAL_MISSES = METHOD["typical_misses"]
POOL_BYTES = METHOD["pool_bytes"]
