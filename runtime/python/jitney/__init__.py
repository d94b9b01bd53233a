"""A JIT kernel runtime for LLM inference engines. docs/guide is the manual.

Importing it imports no framework and touches no GPU. Import `jitney.torch` for `torch.compile`.
"""

import os as _os

from jitney import _native
from jitney._compiler.family import KernelFamily
from jitney._compiler.kernel import Kernel
from jitney._compiler.runtime import (
    cache_entries,
    cache_export,
    cache_import,
    cache_prune,
    cache_stats,
    cache_verify,
    configure,
    diagnose,
    list_ops,
    prewarm,
    read_model,
    recording,
    statistics,
)
from jitney._compiler.tensor_map import TensorMap
from jitney._compiler.tuning import TunedFamily
from jitney._errors import CompileError, Error, NotCachedError, UnavailableError
from jitney._graphs.buffers import (
    ForwardInputBuffers,
    release_input_buffers,
    set_input_buffer_sharing,
    share_input_buffer,
)
from jitney._graphs.declarations import SEQUENCES, TOKENS, Frame, Input, count_up, ragged
from jitney._graphs.distributed import gather_dp_counts, gather_votes
from jitney._graphs.executor import Executor
from jitney._graphs.ladders import decode_ladder, explicit_ladder, fitted_ladder, linear_ladder
from jitney._graphs.presets.paged_inputs import StaticAttentionMetadata
from jitney._graphs.presets.runner import DecodeGraphRunner
from jitney._graphs.presets.scheduler import SparsityScheduler, make_scheduler
from jitney._kv_cache.cache import SparseKVCache
from jitney._ops.faults import check_faults, ignore_faults
from jitney._ops.functions import (
    admit_requests,
    back_up_new_tokens,
    copy_cache_planned_mla,
    fused_store_index_k_cache,
    gather_index_k,
    invalidate_host_blocks,
    load_blocks_to_device_buffer_mha,
    load_cache_to_device_buffer_dsv4_mla,
    load_cache_to_device_buffer_mla,
    load_paged,
    load_with_drafts,
    norm_rope_store_index_k,
    norm_rope_store_mla,
    release_requests,
    store_mla_bf16,
    store_mla_fp8,
    transfer_cache_dsv4_mla,
)
from jitney._ops.probe import can_use_nsa_fused_store

__version__ = _native.version()

__all__ = [
    "SEQUENCES",
    "TOKENS",
    "CompileError",
    "DecodeGraphRunner",
    "Error",
    "Executor",
    "ForwardInputBuffers",
    "Frame",
    "Input",
    "Kernel",
    "KernelFamily",
    "NotCachedError",
    "SparseKVCache",
    "SparsityScheduler",
    "StaticAttentionMetadata",
    "TensorMap",
    "TunedFamily",
    "UnavailableError",
    "admit_requests",
    "back_up_new_tokens",
    "cache_entries",
    "cache_export",
    "cache_import",
    "cache_prune",
    "cache_stats",
    "cache_verify",
    "can_use_nsa_fused_store",
    "check_faults",
    "configure",
    "copy_cache_planned_mla",
    "count_up",
    "decode_ladder",
    "diagnose",
    "explicit_ladder",
    "fitted_ladder",
    "fused_store_index_k_cache",
    "gather_dp_counts",
    "gather_index_k",
    "gather_votes",
    "get_prefix",
    "ignore_faults",
    "invalidate_host_blocks",
    "linear_ladder",
    "list_ops",
    "load_blocks_to_device_buffer_mha",
    "load_cache_to_device_buffer_dsv4_mla",
    "load_cache_to_device_buffer_mla",
    "load_paged",
    "load_with_drafts",
    "make_scheduler",
    "norm_rope_store_index_k",
    "norm_rope_store_mla",
    "prewarm",
    "ragged",
    "read_model",
    "recording",
    "release_input_buffers",
    "release_requests",
    "set_input_buffer_sharing",
    "share_input_buffer",
    "statistics",
    "store_mla_bf16",
    "store_mla_fp8",
    "transfer_cache_dsv4_mla",
]


def get_prefix() -> str:
    """The folder that holds the package's bin/, include/ and lib/, for CMAKE_PREFIX_PATH."""
    return _os.path.dirname(__file__)
