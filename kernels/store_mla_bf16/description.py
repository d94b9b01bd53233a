from kernels.host import shared_arguments as shared
from tools.opgen.description import ANY, Access, Function, Op, Tensor

DETAILS = """\
A token's location is mapped, skipped and sharded as in store_mla_fp8.
"""

OP = Op(
    "store_mla_bf16",
    "Stores MLA latents and their RoPE values, unchanged, as KV rows.",
    [
        Tensor("k_nope", "bf16", "[N, 512]"),
        Tensor("k_rope", "bf16", "[N, 64]", "or [N, 0]"),
        Tensor("kv_cache", ANY, "", "rows of 1152 bytes, or 1024 without RoPE", access=Access.OUT),
        shared.LOCATIONS,
        *shared.ROUTING,
    ],
    number=30,
    details=DETAILS,
    python=[Function("store_mla_bf16", "k_nope k_rope kv_cache out_cache_loc")],
)
