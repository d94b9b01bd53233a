"""The plugin for SGLang. Its modules hold jitney's ops under SGLang's names and signatures."""

import pkgutil
from collections.abc import Callable
from typing import Any

from jitney.engines._hook import Expected, Hook
from jitney.engines._plugin import Plugin
from jitney.engines._source import same_signature
from jitney.engines.sglang import back_up, stores, swap_in

_OPS = "sglang.kernels.ops.kvcache"


def _hook(
    owner: str,
    serve: Callable[..., Any],
    *expects: Expected,
    state: Callable[..., object] | None = None,
) -> Hook:
    target = f"{owner}.{serve.__name__}"
    return Hook(target, serve, [same_signature(target, serve), *expects], state)


def _install(hook: Hook) -> None:
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType

    pkgutil.resolve_name(hook.target)  # SGLang does so later, and would only log a failure
    HookRegistry.register(hook.target, hook, HookType.AROUND)


PLUGIN = Plugin(
    engine="sglang",
    tested_version="1.0.1",
    install=_install,
    hooks=[
        _hook(f"{_OPS}.hisparse", swap_in.load_cache_to_device_buffer_mla),
        _hook(f"{_OPS}.hisparse", swap_in.load_cache_to_device_buffer_dsv4_mla),
        _hook(f"{_OPS}.hisparse", swap_in.copy_cache_planned_mla),
        _hook(f"{_OPS}.hisparse", back_up.transfer_cache_dsv4_mla),
        _hook(f"{_OPS}.hicache", back_up.transfer_hicache_all_layer_mla),
        _hook(f"{_OPS}.dsa_fused_store_index_cache", stores.fused_store_index_k_cache),
    ],
)
