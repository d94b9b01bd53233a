"""The plugin for SGLang. Its modules hold jitney's ops under SGLang's names and signatures."""

import contextlib
import pkgutil
from collections.abc import Callable
from typing import Any

import torch

from jitney.engines._hook import Expected, Hook
from jitney.engines._plugin import Plugin, then
from jitney.engines._source import parameters_are, same_code, same_signature
from jitney.engines.sglang import back_up, drafts, kv_write, stores, swap_in, top_k

_OPS = "sglang.kernels.ops.kvcache"
_ATTENTION = "sglang.kernels.ops.attention"
_POOL = "sglang.srt.mem_cache.memory_pool.MLATokenToKVPool"
_HISPARSE_POOL = "sglang.srt.mem_cache.hisparse_memory_pool.HiSparseDSATokenToKVPool"
_SPECULATION = "sglang.srt.managers.hisparse_coordinator.HiSparseSpecSwapManager"
_QUANTISATION = "sglang.kernels.ops.quantization.dsa_quant_k_cache"
_TOP_K = "sglang.srt.layers.attention.dsa.dsa_topk_backend"
_BACKEND = "sglang.srt.layers.attention.dsa_backend.DeepseekSparseAttnBackend"
_HISPARSE_IS_ON = "sglang.srt.managers.hisparse_coordinator.HiSparseCoordinator.__init__"
_WARMED_UP = "sglang.srt.managers.scheduler.Scheduler.get_init_info"


def _hook(
    owner: str,
    serve: Callable[..., Any],
    *expects: Expected,
    applies: Callable[..., bool] | None = None,
    state: Callable[..., object] | None = None,
) -> Hook:
    target = f"{owner}.{serve.__name__}"
    return Hook(target, serve, [same_signature(target, serve), *expects], applies, state)


def _wrap(target: str, wrapper: Callable[..., Any]) -> None:
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    pkgutil.resolve_name(target)  # SGLang does so later, and would only log a failure
    HookRegistry.register(target, wrapper, HookType.AROUND)


def _attach() -> None:
    PLUGIN.take_over()
    for target, action in (_HISPARSE_IS_ON, PLUGIN.announce), (_WARMED_UP, PLUGIN.report):
        with contextlib.suppress(ImportError, AttributeError):  # a line is no reason to stop
            _wrap(target, then(action))


def _install(hook: Hook) -> None:
    _wrap(hook.target, _outside_compiled_code(hook))


def _outside_compiled_code(hook: Hook) -> Callable[..., Any]:
    """torch.compile sees SGLang's own function, unless the state may be jitney's."""
    if hook.state:
        untraced: Callable[..., Any] = torch.compiler.disable(hook.__call__)
        return untraced

    def call(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(*args, **kwargs)
        return hook(original, *args, **kwargs)

    return call


_KV_WRITE = [
    same_code(f"{_POOL}._write_mla_kv_buffer", "1fcb699f4783"),
    same_code(f"{_POOL}._scatter_mla_rows", "37466da1c20b"),
    same_code(f"{_QUANTISATION}._quantize_k_cache_fast_kernel", "033b14814e27"),
]

PLUGIN = Plugin(
    engine="sglang",
    tested_versions=["1.0.1"],
    attach=_attach,
    install=_install,
    hooks=[
        _hook(f"{_OPS}.hisparse", swap_in.load_cache_to_device_buffer_mla),
        _hook(f"{_OPS}.hisparse", swap_in.load_cache_to_device_buffer_dsv4_mla),
        _hook(f"{_OPS}.hisparse", swap_in.load_blocks_to_device_buffer_mha),
        _hook(
            f"{_OPS}.hisparse",
            drafts.load_cache_to_device_buffer_spec_mla,
            same_code(f"{_SPECULATION}.reset", "5eff3d106c53"),
            same_code(f"{_SPECULATION}.prepare_verify", "2a1385674a53"),
            same_code(f"{_SPECULATION}.commit_accept_tokens", "f5ed070c25f3"),
            state=drafts.state_of,
        ),
        _hook(f"{_OPS}.hisparse", swap_in.copy_cache_planned_mla),
        _hook(f"{_OPS}.hisparse", back_up.transfer_cache_dsv4_mla),
        _hook(f"{_OPS}.hicache", back_up.transfer_hicache_all_layer_mla),
        _hook(f"{_OPS}.dsa_fused_store_index_cache", stores.fused_store_index_k_cache),
        _hook(f"{_ATTENTION}.dsa.indexer_k", stores.fused_k_indexer_norm_rope_store),
        _hook(f"{_ATTENTION}.dsv4.norm_rope", stores.fused_k_norm_rope_flashmla),
        _hook(f"{_ATTENTION}.dsv4.attn", stores.fused_store_cache),
        _hook(_POOL, kv_write._write_mla_kv_buffer, *_KV_WRITE),
        _hook(
            _HISPARSE_POOL,
            kv_write.set_mla_kv_buffer,
            same_code(f"{_HISPARSE_POOL}.set_mla_kv_buffer", "f23c154856c4"),
            same_code(f"{_HISPARSE_POOL}.translate_loc_to_hisparse_device", "b78985818e72"),
            same_code(f"{_POOL}.set_mla_kv_buffer", "5fb599cff0a6"),
            *_KV_WRITE,
        ),
        _hook(
            f"{_TOP_K}.DSATopKBackend",
            top_k.topk_transform,
            same_code(f"{_TOP_K}.DSATopKBackend.topk_transform", "013aaf18b8f6"),
            same_code(f"{_TOP_K}._topk_transform_v2_paged", "113fa02dc7c3"),
            same_code(f"{_ATTENTION}.dsv4.topk.topk_transform_paged_v2", "132c5c0c72c5"),
            # Stock HiSparse never reads the top-k's plan, so a release might stop refreshing it.
            same_code(f"{_BACKEND}._build_topk_v2_plan", "9485ff502289"),
            same_code(f"{_BACKEND}._refresh_topk_v2_plan", "508ff4caa8c5"),
            same_code(f"{_BACKEND}._apply_cuda_graph_metadata", "31ba6219bc7d"),
            same_code(
                f"{_BACKEND}.init_forward_metadata_replay_cuda_graph_from_precomputed",
                "568f5426c516",
            ),
            parameters_are("sglang.srt.runtime_context.get_memory", ""),
            applies=top_k.is_hisparses_decode,
        ),
    ],
)
