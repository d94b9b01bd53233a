"""SGLang's own kernels, from its installed wheel."""

import functools
import importlib
import importlib.metadata
import importlib.util
import sys
from pathlib import Path
from types import ModuleType, SimpleNamespace

import torch

VERSION = "1.0.1"
INSTALL = f"pip install --no-deps sglang=={VERSION} apache-tvm-ffi==0.1.11 msgspec ninja"

# Importing these for real would need all of SGLang's dependencies. The kernels need none of them.
_SKIPPED_PACKAGES = [
    "",
    ".srt",
    ".kernels",
    ".kernels.ops",
    ".kernels.ops.attention",
    ".kernels.ops.attention.dsa",
    ".kernels.ops.attention.dsv4",
    ".kernels.ops.kvcache",
    ".kernels.ops.quantization",
]

_FUNCTIONS = {
    "kvcache.dsa_fused_store_index_cache": ["fused_store_index_k_cache"],
    "kvcache.hisparse": [
        "load_cache_to_device_buffer_mla",
        "load_cache_to_device_buffer_dsv4_mla",
        "load_cache_to_device_buffer_spec_mla",
        "HiSparseSpecState",
        "load_blocks_to_device_buffer_mha",
        "copy_cache_planned_mla",
        "transfer_cache_dsv4_mla",
    ],
    "kvcache.hicache": ["transfer_hicache_all_layer_mla"],
    "quantization.dsa_quant_k_cache": ["quantize_k_cache", "quantize_k_cache_separate"],
    "kvcache.hisparse_slot_mapping": ["translate_padded_hisparse_locations"],
    "kvcache.mla_buffer": ["set_mla_kv_buffer_triton"],
    "attention.dsa.indexer_k": ["fused_k_indexer_norm_rope_store"],
    "attention.dsv4.norm_rope": ["fused_k_norm_rope_flashmla"],
    "attention.dsv4.topk": ["plan_topk_v2", "topk_transform_paged_v2"],
    "attention.dsv4.attn": ["fused_store_cache"],
}


def _stand_in(name: str, **attributes: object) -> None:
    sys.modules[name] = ModuleType(name)
    vars(sys.modules[name]).update(attributes)


@functools.cache
def load() -> SimpleNamespace:
    """Returns SGLang's functions by name. Each compiles with nvcc when first called."""
    spec = importlib.util.find_spec("sglang")
    if spec is None or spec.origin is None or importlib.metadata.version("sglang") != VERSION:
        sys.exit(f"The comparison needs SGLang {VERSION}:\n  {INSTALL}")

    root = Path(spec.origin).parent
    for package in _SKIPPED_PACKAGES:
        _stand_in(f"sglang{package}", __path__=[str(root.joinpath(*package.split(".")))])
    _stand_in("sglang.srt.utils", is_gfx95_supported=bool, is_hip=bool, is_xpu=bool)  # all False
    _stand_in("sglang.srt.runtime_context", get_parallel=None)
    platform = SimpleNamespace(capabilities=SimpleNamespace(supports_triton=True))
    _stand_in("sglang.srt.platforms", current_platform=platform)
    cuda_version = tuple(map(int, str(torch.version.cuda).split(".")))
    _stand_in(
        "sglang.srt.utils.device", is_cuda=lambda: True, get_cuda_version=lambda: cuda_version
    )

    return SimpleNamespace(
        **{
            name: getattr(importlib.import_module(f"sglang.kernels.ops.{module}"), name)
            for module, names in _FUNCTIONS.items()
            for name in names
        }
    )
