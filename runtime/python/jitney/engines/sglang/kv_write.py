"""A layer's KV write in one launch, where SGLang maps, quantises and scatters in three.

Only the methods of SGLang's pools see all three steps, so these stand in for methods. They import
SGLang when they are called, since the doctor loads this module too.
"""

from typing import Any

import torch
from torch import Tensor

import jitney
from jitney.engines._hook import require
from jitney.engines._rows import row_bytes_of


def set_mla_kv_buffer(
    self: Any,
    layer: Any,
    loc_info: Any,
    cache_k_nope: Tensor,
    cache_k_rope: Tensor,
    layer_id_override: int | None = None,
) -> None:
    """Of HiSparse's pool, whose locations are mapped to rows first."""
    from sglang.srt.mem_cache.memory_pool import unwrap_write_loc

    require(not self.requires_physical_write_loc, "the pool checks its locations")
    layer_id = layer.layer_id if layer_id_override is None else layer_id_override
    rows = self.kv_buffer[layer_id - self.start_layer]
    mapping = self.full_to_hisparse_device_index_mapping.detach()  # the tensor behind a weak proxy
    _write(self, rows, unwrap_write_loc(loc_info)[0], cache_k_nope, cache_k_rope, mapping)


def _write_mla_kv_buffer(
    self: Any, dst_buffer: Tensor, loc: Tensor, cache_k_nope: Tensor, cache_k_rope: Tensor
) -> None:
    """Of every MLA pool."""
    _write(self, dst_buffer, loc, cache_k_nope, cache_k_rope, mapping=None)


def _write(
    pool: Any,
    rows: Tensor,
    locations: Tensor,
    latent: Tensor,
    rope: Tensor | None,
    mapping: Tensor | None,
) -> None:
    from sglang.srt.mem_cache.memory_pool import MLATokenToKVPool
    from sglang.srt.runtime_context import get_parallel

    require(pool.use_dsa, "the model has no sparse attention")
    require(not pool.write_loc_is_dcp_resolved, "the pool has resolved its locations")
    for step in "_write_mla_kv_buffer", "_scatter_mla_rows":
        is_inherited = getattr(type(pool), step) is getattr(MLATokenToKVPool, step)
        require(is_inherited, "the pool's class writes in its own way")

    if rope is None or rope.numel() == 0:
        rope = latent[..., :0]
    shards = pool._write_loc_dcp_span
    # SGLang's scatter of such rows takes no notice of the ranks.
    require(shards == 1 or rope.shape[-1], "its rows have no RoPE values and are split over ranks")
    route: dict[str, Any] = {
        "location_map": mapping,
        "num_shards": shards,
        "shard": get_parallel().attn_dcp_rank if shards > 1 else 0,
        "skip_location_zero": True,
    }
    row_bytes = row_bytes_of(rows)
    if pool.dsa_kv_cache_store_fp8:
        require(row_bytes == 528 + 2 * rope.shape[-1], "its values do not fill the pool's rows")
        jitney.store_mla_fp8(
            latent,
            rope,
            rows,
            locations,
            scale_format="ue8m0" if pool.kv_scale_ue8m0 else "fp32",
            item_size_bytes=row_bytes,
            scale_by_reciprocal=True,
            saturate_nan=True,
            **route,
        )
    else:
        require(pool.dtype == torch.bfloat16, "its rows are neither bf16 nor FP8 with scales")
        require(row_bytes == 1024 + 2 * rope.shape[-1], "its values do not fill the pool's rows")
        jitney.store_mla_bf16(latent, rope, rows, locations, **route)
