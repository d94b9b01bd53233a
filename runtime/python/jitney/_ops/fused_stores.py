"""The stores that first normalise and rotate their input. docs/stores.md defines their bytes."""

from typing import Literal

from jitney import _native
from jitney._ops.docstrings import takes_arguments_of
from jitney._types import Tensor


@takes_arguments_of("norm_rope_store_index_k")
def norm_rope_store_index_k(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    *,
    weight: Tensor,
    bias: Tensor,
    eps: float,
    cos_sin_cache: Tensor,
    positions: Tensor,
    page_size: int = 64,
    rope_pairs: Literal["adjacent", "halves"] = "adjacent",
    hadamard: bool = False,
) -> None:
    """Applies LayerNorm and RoPE to indexer keys, and stores them as FP8 in a paged cache."""
    _native.norm_rope_store_index_k(
        key,
        index_k_with_scale,
        out_cache_loc,
        weight,
        bias,
        eps,
        cos_sin_cache,
        positions,
        page_size,
        rope_pairs,
        hadamard,
    )


@takes_arguments_of("norm_rope_store_mla")
def norm_rope_store_mla(
    kv: Tensor,
    kv_cache: Tensor,
    out_cache_loc: Tensor,
    *,
    weight: Tensor,
    eps: float,
    freqs_cis: Tensor,
    positions: Tensor,
    pool_page_size: int | None = None,
) -> None:
    """Applies RMSNorm and RoPE to tokens, and stores them as KV rows in the dsv4 layout."""
    _native.norm_rope_store_mla(
        kv, kv_cache, out_cache_loc, weight, eps, freqs_cis, positions, pool_page_size
    )
