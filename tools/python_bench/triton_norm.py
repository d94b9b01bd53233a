"""tuning.py's kernel and candidates, for Triton's autotuner."""

import triton
import triton.language as tl
from torch import Tensor


def _rms_norm(
    out: tl.tensor, x: tl.tensor, weight: tl.tensor, width: tl.constexpr, tile: tl.constexpr
) -> None:
    row = tl.program_id(0).to(tl.int64) * width
    squares = tl.zeros([tile], tl.float32)
    for start in range(0, width, tile):
        i = start + tl.arange(0, tile)
        values = tl.load(x + row + i, mask=i < width, other=0.0).to(tl.float32)
        squares += values * values
    scale = tl.rsqrt(tl.sum(squares) / width + 1e-6)
    for start in range(0, width, tile):
        i = start + tl.arange(0, tile)
        values = tl.load(x + row + i, mask=i < width).to(tl.float32)
        weights = tl.load(weight + i, mask=i < width).to(tl.float32)
        tl.store(out + row + i, values * scale * weights, mask=i < width)


def tune_and_launch(
    candidates: list[tuple[int, int]], out: Tensor, x: Tensor, weight: Tensor
) -> None:
    configs = [
        triton.Config({"tile": threads * items}, num_warps=threads // 32)
        for threads, items in candidates
    ]
    tuned = triton.autotune(configs, key=["width"])(triton.jit(_rms_norm))
    tuned[(len(x),)](out, x, weight, width=x.shape[1])
