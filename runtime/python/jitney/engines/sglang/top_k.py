"""Gives HiSparse the top-k kernel that SGLang decodes with when HiSparse is off.

HiSparse needs tokens' positions and not their rows, so SGLang falls back to an older, slower
kernel. But the newer one gives positions too, if it is passed no page table.
"""

from typing import Any

import torch
from torch import Tensor

from jitney.engines._hook import require

_MOST_TOKENS = 2048  # that the newer kernel selects


def is_hisparses_decode(
    self: Any,
    *_: object,
    force_unfused_topk: bool = False,
    row_starts: Tensor | None = None,
    **__: object,
) -> bool:
    """Of one token or of drafts. An operator who has chosen another kernel keeps it."""
    from sglang.srt.environ import envs
    from sglang.srt.runtime_context import get_memory

    return bool(
        force_unfused_topk
        and row_starts is None
        and get_memory().enable_hisparse
        and envs.SGLANG_DSA_FUSE_TOPK.get()
        and self.should_use_topk_v2()
    )


def topk_transform(
    self: Any,
    logits: Tensor,
    lengths: Tensor,
    topk: int,
    topk_transform_method: Any,
    attn_metadata: Any,
    cu_seqlens_q_topk: Tensor | None = None,
    topk_indices_offset: Tensor | None = None,
    row_starts: Tensor | None = None,
    batch_idx_list: list[int] | None = None,
    force_unfused_topk: bool = False,
    packed_extend_topk: bool = False,
) -> Tensor:
    from sglang.kernels.ops.attention.dsv4.topk import topk_transform_paged_v2

    rows, plan = len(logits), attn_metadata.topk_v2_plan
    require(batch_idx_list is None, "its rows are parts of a prompt")
    require(0 < topk <= _MOST_TOKENS, f"it selects more than {_MOST_TOKENS} tokens")
    require(
        plan is not None
        and lengths is attn_metadata.dsa_seqlens_expanded
        and len(lengths) == len(attn_metadata.real_page_table) == len(plan) - 1 == rows,
        "SGLang has made no plan for its lengths",
    )
    require(
        logits.dtype == torch.float32 and logits.stride(1) == 1 and logits.stride(0) % 4 == 0,
        "its scores are not aligned rows of fp32",
    )
    positions = logits.new_empty((rows, topk), dtype=torch.int32)
    topk_transform_paged_v2(logits, lengths, None, positions, attn_metadata.page_size, plan)
    return positions
