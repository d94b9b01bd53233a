"""SGLang's writes that no decoding scenario reaches. Each returns digests of what it stored."""

import hashlib
from types import SimpleNamespace

import torch
from sglang.kernels.ops.attention.dsa import indexer_k
from sglang.kernels.ops.attention.dsv4 import attn, norm_rope
from sglang.kernels.ops.kvcache import dsa_fused_store_index_cache, hicache
from sglang.srt.mem_cache.memory_pool import DSATokenToKVPool
from sglang.srt.runtime_context import get_parallel

TOKENS, ROWS = 37, 512


def values(width, device):
    """Of many magnitudes, with one token of zeros, as a slice of wider rows."""
    wider = torch.randn(TOKENS, width + 32, device=device)
    wider *= torch.logspace(-6, 4, TOKENS, device=device)[:, None]
    wider[5] = 0
    return wider.bfloat16()[:, :width]


def locations(device):
    """The first is 0, which marks padding in a KV pool."""
    chosen = torch.randperm(ROWS - 1, device=device)[:TOKENS] + 1
    chosen[0] = 0
    return chosen


def pages(page_size, page_bytes, device):
    return torch.zeros(ROWS // page_size, page_bytes, dtype=torch.uint8, device=device)


def digest(stored):
    stored = stored.view(torch.uint8).cpu()
    assert stored.any()
    return hashlib.sha256(stored.numpy()).hexdigest()


def kv_rows(device, rope=64):
    """Pools without HiSparse, whole and as the second of two ranks."""
    found = {}
    for dtype, width, ue8m0, ranks in [
        (torch.float8_e4m3fn, 528 + 2 * rope, False, 2 if rope else 1),
        (torch.float8_e4m3fn, 528 + 2 * rope, True, 1),
        (torch.bfloat16, 512 + rope, False, 2 if rope else 1),
    ]:
        pool = DSATokenToKVPool(
            ROWS, 64, 512, dtype, rope, 1, device, 128, False, width, kv_scale_ue8m0=ue8m0
        )
        parts = values(512 + rope, device)[:, None].split([512, rope], -1)
        with get_parallel().override(attn_dcp_size=ranks, attn_dcp_rank=ranks - 1):
            pool.set_mla_kv_buffer(SimpleNamespace(layer_id=0), locations(device), *parts)
        found[f"{width} {ue8m0} {ranks}"] = digest(pool.kv_buffer[0])
    return found


def kv_rows_without_rope(device):
    return kv_rows(device, rope=0)


def kv_rows_with_ties(device):
    """Each bf16 value as a tile's largest, beside each one below it that may not round to 0."""
    largest = torch.arange(0, 0x7F81, 1 if device == "cuda" else 0x3FF0, device=device)[
        :, None, None
    ]
    below = (largest - torch.arange(24 * 127, device=device).view(24, 127)).clamp(min=0)
    tiles = torch.cat([largest.expand(-1, 24, 1), below], 2).short().view(torch.bfloat16)
    latent = tiles.view(-1, 1, 512)
    latent[::2] *= -1
    rows = torch.arange(1, 1 + len(latent), device=device)
    found = {}
    for ue8m0 in False, True:
        size, dtype = len(rows) // 64 * 64 + 64, torch.float8_e4m3fn
        pool = DSATokenToKVPool(
            size, 64, 512, dtype, 64, 1, device, 128, False, 656, kv_scale_ue8m0=ue8m0
        )
        pool.set_mla_kv_buffer(SimpleNamespace(layer_id=0), rows, latent, latent[..., :64])
        found[ue8m0] = digest(pool.kv_buffer[0])
    return found


def index_keys(device):
    found = {}
    for ranks in 1, 2:
        cache, keys = pages(64, 64 * 132, device), values(128, device)
        keys[7, 3] = torch.nan
        dsa_fused_store_index_cache.fused_store_index_k_cache(
            keys, cache, locations(device), dcp_size=ranks, dcp_rank=ranks - 1
        )
        found[ranks] = digest(cache)
    return found


def dsv4_index_keys(device):
    cache, keys = pages(64, 64 * 132, device), values(128, device).contiguous()
    attn.fused_store_cache(keys, cache, locations(device), page_size=64, type="indexer")
    return {"keys": digest(cache)}


def rotated_index_keys(device):
    found = {}
    weight, bias = torch.randn(2, 128, device=device)
    angles = 7 * torch.rand(ROWS, 32, device=device)
    table = torch.cat([angles.cos(), angles.sin()], 1)
    for neox in False, True:
        cache = pages(64, 64 * 132, device)
        indexer_k.fused_k_indexer_norm_rope_store(
            values(128, device), cache, locations(device), weight, bias, 1e-6, table,
            locations(device), 64, hadamard=neox, neox_style=neox,
        )  # fmt: skip
        found[neox] = digest(cache)
    return found


def window_rows(device):
    """DeepSeek-V4's window, which every layer writes."""
    fused, plain = pages(256, 149760, device), pages(256, 149760, device)
    weight = torch.randn(512, device=device).bfloat16()
    angles = torch.exp(7j * torch.rand(ROWS, 32, device=device))
    norm_rope.fused_k_norm_rope_flashmla(
        values(512, device), weight, 1e-6, angles, locations(device),
        locations(device).int() - 1, fused, 256,
    )  # fmt: skip
    latents = values(512, device).contiguous()
    latents[7, 3] = torch.nan
    attn.fused_store_cache(latents, plain, locations(device).int(), page_size=256, type="flashmla")
    return {"fused": digest(fused), "plain": digest(plain)}


def strided_back_up(device):
    """To a pool that has all layers of a token side by side, as HiCache's may."""
    source = torch.randint(256, (3, ROWS, 656), dtype=torch.uint8, device=device)
    copy = source.new_zeros(ROWS, 3, 656).transpose(0, 1)
    sources, copies = (
        torch.tensor([layer.data_ptr() for layer in pool], dtype=torch.uint64, device=device)
        for pool in (source, copy)
    )
    to, start = locations(device), locations(device)
    hicache.transfer_hicache_all_layer_mla(
        copies, to, sources, start,
        cache_src_stride_bytes=656, cache_dst_stride_bytes=3 * 656, element_size=656,
    )  # fmt: skip
    assert torch.equal(copy[:, to], source[:, start])
    return {"copy": digest(copy.contiguous())}
