"""The ops that write and read caches, most of them in FP8. docs/ops.md defines their bytes.

Like all ops, they run on the current stream of their tensors' framework, and can be captured in a
graph. An input whose strides a kernel cannot take is copied; such an output raises ValueError.
"""

from typing import Literal

from jitney import _hooks, _native
from jitney._convert import to_json
from jitney._ops.docstrings import takes_arguments_of
from jitney._types import Tensor

_usable_stores: dict[str, bool] = {}


@takes_arguments_of("store_index_k")
def fused_store_index_k_cache(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    page_size: int = 64,
    *,
    scale_format: Literal["fp32", "ue8m0", "mxfp8"] = "fp32",
    rounding: Literal["reciprocal", "divide"] = "reciprocal",
    num_shards: int = 1,
    shard: int = 0,
    saturate_nan: bool = False,
) -> None:
    """Quantises indexer keys to FP8 and stores them, with their scales, in a paged cache."""
    _native.store_index_k(
        key,
        index_k_with_scale,
        out_cache_loc,
        page_size,
        scale_format,
        rounding,
        num_shards,
        shard,
        saturate_nan,
    )


def can_use_nsa_fused_store(key_dtype: object, indices_dtype: object, page_size: int) -> bool:
    """Loads the kernel of `fused_store_index_k_cache`, and remembers whether that worked.

    It never raises: a failure is logged as a warning.
    """
    request = f"{key_dtype}, {indices_dtype}, {page_size}"
    if request not in _usable_stores:
        try:
            _load_store(key_dtype, indices_dtype, page_size)
        except Exception as error:
            _hooks.logger().warning("cannot use the fused store for %s: %s", request, error)
            _usable_stores[request] = False
        else:
            _usable_stores[request] = True
    return _usable_stores[request]


can_use_dsa_fused_store = can_use_nsa_fused_store


def _load_store(key_dtype: object, indices_dtype: object, page_size: int) -> None:
    params = {"dtype": key_dtype, "index_dtype": indices_dtype, "page_size": page_size}
    _native.kernel_wait(_native.kernel_create_op("store_index_k", to_json(params)))


@takes_arguments_of("gather_index_k")
def gather_index_k(
    index_k_with_scale: Tensor,
    block_table: Tensor,
    cu_seq_lens: Tensor,
    key_out: Tensor,
    scale_out: Tensor,
    *,
    page_size: int = 64,
) -> None:
    """Copies sequences out of the indexer's paged cache into dense rows."""
    _native.gather_index_k(
        index_k_with_scale, block_table, cu_seq_lens, key_out, scale_out, page_size
    )


@takes_arguments_of("store_mla_fp8")
def store_mla_fp8(
    k_nope: Tensor,
    k_rope: Tensor,
    kv_cache: Tensor,
    out_cache_loc: Tensor,
    *,
    layout: Literal["linear", "dsv4"] = "linear",
    scale_format: Literal["fp32", "ue8m0"] = "fp32",
    pool_page_size: int | None = None,
    item_size_bytes: int = 656,
    location_map: Tensor | None = None,
    num_shards: int = 1,
    shard: int = 0,
    skip_location_zero: bool = False,
    scale_by_reciprocal: bool = False,
    saturate_nan: bool = False,
) -> None:
    """Quantises MLA latents to FP8 and stores them, with scales and RoPE values, as KV rows."""
    _native.store_mla_fp8(
        k_nope,
        k_rope,
        kv_cache,
        out_cache_loc,
        layout,
        scale_format,
        pool_page_size,
        item_size_bytes,
        location_map,
        num_shards,
        shard,
        skip_location_zero,
        scale_by_reciprocal,
        saturate_nan,
    )


@takes_arguments_of("store_mla_bf16")
def store_mla_bf16(
    k_nope: Tensor,
    k_rope: Tensor,
    kv_cache: Tensor,
    out_cache_loc: Tensor,
    *,
    location_map: Tensor | None = None,
    num_shards: int = 1,
    shard: int = 0,
    skip_location_zero: bool = False,
) -> None:
    """Stores MLA latents and their RoPE values, unchanged, as KV rows."""
    _native.store_mla_bf16(
        k_nope, k_rope, kv_cache, out_cache_loc, location_map, num_shards, shard, skip_location_zero
    )
