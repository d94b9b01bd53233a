from kernels.host import shared_arguments as shared
from tools.opgen.description import ANY, Access, Function, Op, Tensor

OP = Op(
    "norm_rope_store_mla",
    "Applies RMSNorm and RoPE to tokens, and stores them as KV rows in the dsv4 layout.",
    [
        Tensor("kv", "bf16", "[N, 512]", "RoPE turns the last 64 values, in adjacent pairs"),
        Tensor("kv_cache", ANY, "", access=Access.OUT),
        shared.LOCATIONS,
        Tensor("weight", "bf16", "[512]"),
        shared.EPS,
        Tensor(
            "freqs_cis",
            "fp32",
            "[n, 32, 2]",
            "each angle's cosine and sine",
            access=Access.IN_PLACE,
        ),
        shared.POSITIONS,
        shared.POOL_PAGE_SIZE,
    ],
    number=31,
    python=[Function("norm_rope_store_mla", "kv kv_cache out_cache_loc")],
)
