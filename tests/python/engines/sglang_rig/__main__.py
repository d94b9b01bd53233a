import json
import sys

import torch

import jitney
from sglang_rig import scenarios, stand_ins


def start(device):
    stand_ins.install()
    from sglang.srt.managers import hisparse_coordinator  # noqa: F401  (the scheduler has it by now)
    from sglang.srt.plugins import load_plugins
    from sglang.srt.runtime_context import get_context, get_parallel

    load_plugins()
    torch.distributed.init_process_group(
        "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
    )
    get_context().override_server_args().install()
    get_parallel().override_permanently(
        attn_dcp_size=1, attn_dcp_rank=0, dcp_enabled=False, launch_world_size=1
    )
    if device == "cpu":
        from sglang_rig import without_gpu

        without_gpu.install()


def decode(scenario, device):
    """Two generations of requests, of which the second finds the first one's leavings."""
    from sglang_rig import caches, server

    kind, slots = getattr(caches, scenario.cache), scenario.slots
    # Short, about to outgrow the slots, and long. With padding, the batch can use a workspace.
    # None is a whole number of pages, which DeepSeek-V4 would back up with sgl_kernel.
    rows = [slots - 2, slots + scenario.top_k // 2 + 1, 100]
    if device == "cuda":
        rows += [300, slots + 1, 3 * slots + 1, 5 * slots + 7]
    lengths = [count * kind.tokens_per_row + kind.tokens_per_row - 1 for count in rows]
    steps = (12 if device == "cuda" else 3) * kind.tokens_per_row

    shared = [layer == "S" for layer in scenario.layers]
    cache = kind(32 * slots, len(shared), device, getattr(torch, scenario.dtype))
    free_rows = cache.allocator.hisparse_attn_allocator.available_size
    capacity = free_rows()
    context = (max(rows) // 128 + 2) * 128 * kind.tokens_per_row
    engine = server.Server(
        cache, device, len(lengths), context, scenario.top_k, slots, shared, scenario.drafts
    )
    if scenario.in_graph:
        engine.capture()
    for is_direct in lambda _: False, lambda length: kind is caches.Latents and length > slots:
        engine.admit(lengths, is_direct)
        for _ in range(steps):
            engine.step()
        engine.release()
        lengths.reverse()
    engine.coordinator.destroy()
    return {
        "rows_checked": engine.rows_checked,
        "rows_wrong": engine.rows_wrong,
        "rows_leaked": capacity - free_rows(),
        "state": engine.state.hexdigest(),
        "stored": engine.stored.hexdigest(),
    }


def report(name, device):
    from sglang_rig import stores

    plugin = sys.modules.get("jitney.engines.sglang")
    hooks = plugin.PLUGIN.hooks if plugin else []
    for hook in hooks:
        hook.served = 0
        hook.declined.clear()
    jitney.configure()  # which starts a new recording
    torch.manual_seed(0)
    decoding = (scenarios.DECODING if device == "cuda" else scenarios.EMULATED).get(name)
    return {
        "results": decode(decoding, device) if decoding else getattr(stores, name)(device),
        "served": [hook.name for hook in hooks if hook.served],
        "declined": [hook.name for hook in hooks if hook.declined],
        "kernels": jitney.recording()["kernels"],
    }


device, *names = sys.argv[1:]
start(device)
print(json.dumps({name: report(name, device) for name in names}))
