"""SGLang's functions that write index keys, and DeepSeek-V4's rows."""

import enum
from typing import Literal

import torch
from torch import Tensor

import jitney
from jitney.engines._hook import require


class KVLayout(str, enum.Enum):
    """The one of SGLang's layouts that jitney writes."""

    V4 = "v4"


def fused_store_index_k_cache(
    key: Tensor,
    index_k_with_scale: Tensor,
    out_cache_loc: Tensor,
    page_size: int = 64,
    dcp_size: int = 1,
    dcp_rank: int = 0,
) -> None:
    jitney.fused_store_index_k_cache(
        key,
        index_k_with_scale,
        out_cache_loc,
        page_size,
        num_shards=dcp_size,
        shard=dcp_rank,
        saturate_nan=True,
    )


def fused_k_indexer_norm_rope_store(
    k_input: Tensor,
    cache: Tensor,
    out_cache_loc: Tensor,
    weight: Tensor,
    bias: Tensor,
    eps: float,
    cos_sin_cache: Tensor,
    positions: Tensor,
    page_size: int,
    *,
    hadamard: bool = False,
    neox_style: bool = False,
) -> None:
    jitney.norm_rope_store_index_k(
        k_input,
        cache,
        out_cache_loc,
        weight=weight,
        bias=bias,
        eps=eps,
        cos_sin_cache=cos_sin_cache,
        positions=positions,
        page_size=page_size,
        rope_pairs="halves" if neox_style else "adjacent",
        hadamard=hadamard,
    )


def fused_k_norm_rope_flashmla(
    kv: Tensor,
    kv_weight: Tensor,
    eps: float,
    freqs_cis: Tensor,
    positions: Tensor,
    out_loc: Tensor,
    kvcache: Tensor,
    page_size: int,
    layout: str = KVLayout.V4,
    q: Tensor | None = None,
) -> None:
    require(layout == KVLayout.V4 and q is None, "its layout is not v4, or it rotates queries too")
    jitney.norm_rope_store_mla(
        kv,
        kvcache,
        out_loc,
        weight=kv_weight,
        eps=eps,
        freqs_cis=torch.view_as_real(freqs_cis),
        positions=positions,
        pool_page_size=page_size,
    )


def fused_store_cache(
    input: Tensor,
    cache: Tensor,
    indices: Tensor,
    *,
    page_size: int,
    type: Literal["flashmla", "indexer"],
    layout: str = KVLayout.V4,
    freqs_cis: Tensor | None = None,
) -> None:
    require(layout == KVLayout.V4 and freqs_cis is None, "its layout is not v4")
    require(type in ("flashmla", "indexer"), "its type of cache is unknown")
    if type == "indexer":
        fused_store_index_k_cache(input, cache, indices, page_size)
    else:
        jitney.store_mla_fp8(
            input[..., :448],
            input[..., 448:],
            cache,
            indices,
            layout="dsv4",
            pool_page_size=page_size,
            saturate_nan=True,
        )
