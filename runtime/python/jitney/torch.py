"""The ops as PyTorch custom ops, `torch.ops.jitney.*`, which declare what they mutate.

Once this module is imported, `torch.compile` traces jitney's functions into those ops. Outside a
compiled region they still bypass PyTorch's dispatcher.
"""

from typing import Any

import torch

from jitney import _native
from jitney._fp8 import can_use_nsa_fused_store

__all__: list[str] = []

# Each has the fields of its struct in ops.h, in order.
_SCHEMAS = {
    "store_index_k": """
        Tensor key, Tensor(a!) index_k_with_scale, Tensor out_cache_loc,
        SymInt page_size, str scale_format, str rounding""",
    "gather_index_k": """
        Tensor index_k_with_scale, Tensor block_table, Tensor cu_seq_lens,
        Tensor(a!) key_out, Tensor(b!) scale_out, SymInt page_size""",
    "store_mla_fp8": """
        Tensor k_nope, Tensor k_rope, Tensor(a!) kv_cache, Tensor out_cache_loc,
        str layout, str scale_format""",
    "hisparse_load": """
        Tensor top_k_tokens, Tensor(a!) top_k_device_locs, Tensor req_pool_indices, Tensor seq_lens,
        Tensor(b!) device_buffer_tokens, Tensor device_buffer_locs, Tensor(c!) lru_slots,
        Tensor host_cache_locs, Tensor host_cache, Tensor(d!) device_buffer, Tensor? num_real_reqs,
        Tensor? host_cache_v, Tensor(e!)? device_buffer_v,
        Tensor(f!)? miss_src, Tensor(g!)? miss_dst, Tensor(h!)? miss_count, Tensor(i!)? counters,
        SymInt item_size_bytes, SymInt num_top_k, SymInt hot_buffer_size,
        str layout, bool skip_io""",
    "hisparse_copy": """
        Tensor miss_src, Tensor miss_dst, Tensor miss_count, Tensor? num_real_reqs,
        Tensor host_cache, Tensor(a!) device_buffer, Tensor? host_cache_v,
        Tensor(b!)? device_buffer_v, SymInt item_size_bytes, str layout, SymInt num_blocks""",
    # The pools are only addresses here, so their table stands in for them.
    "hisparse_transfer": """
        Tensor src_ptrs, Tensor(a!) dst_ptrs, Tensor src_indices, Tensor dst_indices,
        SymInt? item_size_bytes, SymInt? src_rows, SymInt? dst_rows, str layout,
        SymInt? num_blocks""",
    "hisparse_reset": """
        Tensor req_pool_indices, Tensor? seq_lens, Tensor(a!) device_buffer_tokens,
        Tensor(b!) lru_slots, SymInt? hot_buffer_size""",
}


def _register(name: str, parameters: str) -> None:
    native = getattr(_native, name)
    op = torch.library.custom_op(
        f"jitney::{name}",
        native,
        mutates_args=[p.split()[-1] for p in parameters.split(",") if "!" in p],
        schema=f"({' '.join(parameters.split())}) -> ()",
    )
    op.register_fake(lambda *args: None)
    overload = getattr(torch.ops.jitney, name).default

    @torch.compiler.substitute_in_graph(native, skip_signature_check=True)
    def traced(*args: Any) -> None:
        overload(*args)


for _name, _parameters in _SCHEMAS.items():
    _register(_name, _parameters)

torch.compiler.assume_constant_result(can_use_nsa_fused_store)
