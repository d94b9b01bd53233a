"""SGLang's pool and allocator for each kind of model, and how a layer of that model uses them."""

from types import SimpleNamespace

import torch
from sglang.srt.mem_cache import deepseek_v4_memory_pool as v4
from sglang.srt.mem_cache.allocator import hisparse as allocators
from sglang.srt.mem_cache.hisparse_memory_pool import HiSparseDSATokenToKVPool
from sglang.srt.mem_cache.memory_pool import MiniMaxSparseKVPool

PAGE = 64


def activations(like, *shape):
    return torch.randn(len(like), *shape, dtype=torch.bfloat16, device=like.device)


def as_bytes(rows):
    return rows.flatten(1).contiguous().view(torch.uint8)


class Latents:
    """DeepSeek-V3.2 and GLM. `write` returns the bytes with which each stored row must end."""

    tokens_per_row = 1
    rows_per_entry = 1  # of a selection

    def __init__(self, rows, layers, device, dtype):
        width = 656 if dtype == torch.float8_e4m3fn else 576
        self.pool = HiSparseDSATokenToKVPool(
            rows, PAGE, 512, dtype, 64, layers, device, 128, False, width
        )
        self.allocator = allocators.HiSparseTokenToKVPoolAllocator(
            rows, PAGE, dtype, device, self.pool, need_sort=False
        )

    def write(self, layer, locations):
        latent, rope = activations(locations, 1, 576).split(512, -1)
        self.pool.set_mla_kv_buffer(SimpleNamespace(layer_id=layer), locations, latent, rope)
        return as_bytes(rope)

    def read(self, layer, rows):
        return as_bytes(self.pool.kv_buffer[layer][rows])

    def swap_in(self, coordinator, requests, lengths, selection, layer):
        return coordinator.swap_in_selected_pages(requests, lengths, selection, layer)


class CompressedLatents(Latents):
    """DeepSeek-V4's layers of ratio 4. The pool of its other layers is an empty shell."""

    tokens_per_row = 4

    def __init__(self, rows, layers, device, dtype):
        self.pool = v4.HiSparseC4DevicePool(
            rows, PAGE, dtype, 448, 64, layers, device, False, global_page_size=4 * PAGE
        )
        members = {"c4_kv_pool": self.pool, "c4_logical_size": rows, "__init__": lambda _: None}
        whole = type("Pools", (v4.DeepSeekV4TokenToKVPool,), members)()
        self.allocator = allocators.DeepSeekV4HiSparseTokenToKVPoolAllocator(
            allocators.PagedTokenToKVPoolAllocator(4 * rows, 4 * PAGE, dtype, device, whole, False)
        )

    def write(self, layer, locations):
        latent = activations(locations, 512)
        self.pool.set_key_buffer_fused(layer, locations, latent)
        return as_bytes(latent[:, 448:])

    def read(self, layer, rows):
        pages = self.pool.kv_buffer[layer]
        values = pages[:, : PAGE * 576].unflatten(1, (PAGE, 576))
        scales = pages[:, PAGE * 576 : PAGE * 584].unflatten(1, (PAGE, 8))[..., :7]
        return torch.cat([part[rows // PAGE, rows % PAGE] for part in (scales, values)], 1)


class KeysAndValues:
    """MiniMax-M3, which selects blocks. Its store stays with SGLang, so an assignment will do."""

    tokens_per_row = 1
    rows_per_entry = 128

    def __init__(self, rows, layers, device, dtype):
        whole = MiniMaxSparseKVPool(
            rows, PAGE, dtype, 1, 128, 128, [], list(range(layers)), device,
            start_layer=0, end_layer=layers, enable_hisparse=True,
        )  # fmt: skip
        self.pool = whole.main_pool
        self.allocator = allocators.HiSparseTokenToKVPoolAllocator(
            rows, PAGE, dtype, device, whole, need_sort=False
        )

    def halves(self, layer):
        return self.pool.get_key_buffer(layer), self.pool.get_value_buffer(layer)

    def write(self, layer, locations):
        rows = self.allocator.full_to_hisparse_device_index_mapping[locations]
        for half in self.halves(layer):
            half[rows] = activations(rows, 1, 128)
        return self.read(layer, rows)

    def read(self, layer, rows):
        return torch.cat([as_bytes(half[rows]) for half in self.halves(layer)], 1)

    def swap_in(self, coordinator, requests, lengths, selection, layer):
        return coordinator.swap_in_selected_blocks(
            requests, lengths, selection, layer, self.rows_per_entry
        )
