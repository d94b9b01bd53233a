"""Two models' real attention and indexer, in bf16, with a small dense MLP for the experts."""

from typing import Any

TOP_K = 2048
PAGE = 64
VOCABULARY = 16384

_COMMON = {
    "dtype": "bfloat16",
    "vocab_size": VOCABULARY,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": None,
    "tie_word_embeddings": False,
    "max_position_embeddings": 163840,
    "attention_bias": False,
    "kv_lora_rank": 512,
    "qk_rope_head_dim": 64,
    "index_head_dim": 128,
    "index_topk": TOP_K,
    "hidden_act": "silu",
    "intermediate_size": 2048,
    "num_nextn_predict_layers": 1,
    # No layer has experts, but the engines read their settings.
    "n_routed_experts": 256,
    "n_shared_experts": 1,
    "num_experts_per_tok": 8,
    "moe_intermediate_size": 2048,
    "moe_layer_freq": 1,
    "n_group": 1,
    "topk_group": 1,
    "topk_method": "noaux_tc",
    "scoring_func": "sigmoid",
    "norm_topk_prob": True,
    "routed_scaling_factor": 2.5,
}

MODELS: dict[str, dict[str, Any]] = {
    "GLM-5.2": {
        "architectures": ["GlmMoeDsaForCausalLM"],
        "model_type": "glm_moe_dsa",
        "num_hidden_layers": 78,
        "hidden_size": 6144,
        "num_attention_heads": 64,
        "num_key_value_heads": 64,
        "q_lora_rank": 2048,
        "head_dim": 192,
        "qk_head_dim": 256,
        "qk_nope_head_dim": 192,
        "v_head_dim": 256,
        "index_n_heads": 32,
        "index_topk_freq": 4,
        "index_skip_topk_offset": 3,
        "index_share_for_mtp_iteration": True,
        "indexer_rope_interleave": True,
        "rope_interleave": True,
        "rope_parameters": {"rope_type": "default", "rope_theta": 8_000_000},
        "rms_norm_eps": 1e-5,
    },
    "DeepSeek-V3.2": {
        "architectures": ["DeepseekV32ForCausalLM"],
        "model_type": "deepseek_v32",
        "num_hidden_layers": 61,
        "hidden_size": 7168,
        "num_attention_heads": 128,
        "num_key_value_heads": 128,
        "q_lora_rank": 1536,
        "qk_nope_head_dim": 128,
        "v_head_dim": 128,
        "index_n_heads": 64,
        "rope_theta": 10_000,
        "rope_scaling": {
            "type": "yarn",
            "factor": 40,
            "original_max_position_embeddings": 4096,
            "beta_fast": 32,
            "beta_slow": 1,
            "mscale": 1.0,
            "mscale_all_dim": 1.0,
        },
        "rms_norm_eps": 1e-6,
    },
}


def selecting_layers(model: str, layers: int) -> list[bool]:
    """Whether each layer has an indexer. The others reuse the selection before them."""
    period = MODELS[model].get("index_topk_freq", 1)
    first = MODELS[model].get("index_skip_topk_offset", 1) - 1
    return [layer <= first or (layer - first) % period == 0 for layer in range(layers)]


def config_of(model: str, layers: int) -> dict[str, Any]:
    """The config.json of the model's first layers."""
    config = _COMMON | MODELS[model]
    config |= {"num_hidden_layers": layers, "first_k_dense_replace": layers + 1}
    if "index_topk_freq" in config:
        selects = selecting_layers(model, layers)
        config["indexer_types"] = ["full" if each else "shared" for each in selects]
        config["mlp_layer_types"] = ["dense"] * layers
    return config
