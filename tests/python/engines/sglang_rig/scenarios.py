"""What the rig can run. This module imports neither SGLang nor PyTorch."""

from typing import NamedTuple

GLM = {"index_topk": 2048, "kv_lora_rank": 512, "qk_rope_head_dim": 64, "num_hidden_layers": 6}
V4 = {"index_topk": 512, "head_dim": 512, "num_hidden_layers": 2}


def minimax(blocks):
    sizes = {
        "sparse_topk_blocks": blocks,
        "sparse_block_size": 128,
        "sparse_attention_freq": [1, 1],
    }
    return {"head_dim": 128, "num_hidden_layers": 2, "sparse_attention_config": sizes}


class Decoding(NamedTuple):
    model: dict  # the config.json whose kernels it may use
    cache: str = "Latents"
    dtype: str = "float8_e4m3fn"
    top_k: int = 2048
    slots: int = 4096
    layers: str = "FF"  # an S reuses the selection before it
    drafts: int = 0
    in_graph: bool = False


# On a GPU, for the models that tools/engine_check lacks.
DECODING = {
    "dsv4": Decoding(V4, "CompressedLatents", top_k=512, slots=1024),
    "blocks": Decoding(minimax(16), "KeysAndValues", "bfloat16", in_graph=True),
}

# The sizes that the emulator is built for.
EMULATED = {
    "shared": Decoding(GLM | {"index_topk": 128}, top_k=128, slots=256, layers="FSF"),
    "dsv4": Decoding(V4 | {"index_topk": 128}, "CompressedLatents", top_k=128, slots=256),
    "blocks": Decoding(minimax(3), "KeysAndValues", "bfloat16", top_k=384, slots=512),
    "speculative": Decoding(
        GLM | {"index_topk": 1024}, top_k=1024, slots=2048, layers="FS", drafts=4
    ),
}

# The functions of stores.py, each with a model that calls it.
STORES = {
    "kv_rows": GLM,
    "kv_rows_without_rope": GLM | {"qk_rope_head_dim": 0},
    "kv_rows_with_ties": GLM,
    "index_keys": GLM,
    "rotated_index_keys": GLM,
    "dsv4_index_keys": V4,
    "window_rows": V4,
    "strided_back_up": GLM,
}

_MLA = {"set_mla_kv_buffer", "transfer_hicache_all_layer_mla"}
TAKEN_OVER = {
    "shared": {*_MLA, "load_cache_to_device_buffer_mla", "copy_cache_planned_mla"},
    "dsv4": {
        "fused_store_cache",
        "transfer_cache_dsv4_mla",
        "load_cache_to_device_buffer_dsv4_mla",
    },
    "blocks": {"load_blocks_to_device_buffer_mha"},
    "speculative": {*_MLA, "load_cache_to_device_buffer_spec_mla", "copy_cache_planned_mla"},
    "kv_rows": {"_write_mla_kv_buffer"},
    "kv_rows_without_rope": {"_write_mla_kv_buffer"},
    "kv_rows_with_ties": {"_write_mla_kv_buffer"},
    "index_keys": {"fused_store_index_k_cache"},
    "rotated_index_keys": {"fused_k_indexer_norm_rope_store"},
    "dsv4_index_keys": {"fused_store_cache"},
    "window_rows": {"fused_k_norm_rope_flashmla", "fused_store_cache"},
    "strided_back_up": {"transfer_hicache_all_layer_mla"},
}


def model_of(name, decoding=DECODING):
    return decoding[name].model if name in decoding else STORES[name]
